"""One call of a C function. A generated function adds each argument in C's order, runs it, and takes the results."""

from __future__ import annotations

import ctypes
import weakref
from ctypes import c_char, c_char_p, c_int32, c_size_t, c_uint32, c_void_p
from typing import Any, Callable, Iterable, TypeVar

from . import _callbacks, _memory, _values, constants
from ._bases import Handle, Property, Query, Struct
from ._exceptions import Error, failure
from ._library import Table, library
from ._memory import Address, Size, pin
from ._values import from_c, to_c

T = TypeVar("T")


class Call:
    def __init__(self, function: str) -> None:
        self.function = function
        self.arguments: list[Any] = []
        #: The first object among the arguments, whose platform is the one to call.
        self.owner: Handle | None = None
        #: The arguments that are counts, and the length that each is to have, by the parameter's name.
        self.counts: dict[str, Any] = {}
        self.lengths: dict[str, int] = {}
        #: What the arguments point to, or stand for.
        self.alive: list[object] = []
        #: Memory that the command uses until it ends, and memory that the result uses until it is freed.
        self.lent: list[int] = []
        self.given: list[int] = []
        self.blocks = False
        self.code: Any = None
        self.sizes = c_void_p()
        self.callback_number = 0
        self.on_call: list[tuple[Callable[..., object], tuple[type, ...], bool]] = []

    @property
    def table(self) -> Table:
        return library() if self.owner is None else self.owner._table

    # Inputs.

    def value(self, name: str, c_type: Any, kind: type, value: object, nullable: bool = False) -> None:
        """A number or an object."""
        self.arguments.append(c_type() if value is None and nullable else c_type(self._convert(name, c_type, kind, value)))

    def blocking(self, name: str, value: bool) -> None:
        self.value(name, c_uint32, bool, value)
        self.blocks = bool(value)

    def count(self, name: str, c_type: Any) -> None:
        """The length of other arguments, which those fill in."""
        self.counts[name] = c_type()
        self.arguments.append(self.counts[name])

    def array(self, name: str, c_type: Any, kind: type, values: Iterable[Any] | None, length: str | int) -> None:
        if values is None:
            return self._point_to(None)
        items = [self._convert(name, c_type, kind, value) for value in self.listed(name, values)]
        self._measure(name, len(items), length)
        self._point_to((c_type * len(items))(*items) if items else None)

    def strings(self, name: str, kind: type, values: Iterable[Any] | None, length: str | int) -> None:
        """An array of pointers to text, or to bytes."""
        if values is None:
            return self._point_to(None)
        items = self.listed(name, values)
        items = [_values.encode(name, item) if kind is str else memoryview(item).tobytes() for item in items]
        self._measure(name, len(items), length)
        sizes = (c_size_t * len(items))(*map(len, items))
        self.alive.append(sizes)
        self.sizes.value = ctypes.addressof(sizes)
        self._point_to((c_char_p * len(items))(*items) if items else None)

    def string_sizes(self) -> None:
        self.arguments.append(self.sizes)

    def text(self, name: str, value: str | None, nullable: bool = False) -> None:
        self.arguments.append(c_char_p(None if value is None and nullable else _values.encode(name, value)))

    def struct(self, name: str, kind: type, value: Struct | None, nullable: bool = False) -> None:
        self._point_to(None if value is None and nullable else to_c(name, kind, kind, value))

    def properties(self, name: str, c_type: Any, owner: type, entries: Iterable[Property[Any]] | None) -> None:
        entries = [] if entries is None else self.listed(name, entries)
        elements = _values.property_list(name, owner, entries)
        for entry in entries:
            self._note(entry.value)
        self._point_to((c_type * len(elements))(*elements) if entries else None)

    def data(self, name: str, value: object, length: str | int, nullable: bool = False) -> None:
        """Bytes that the driver copies at once."""
        if nullable and (value is None or isinstance(value, Size)):
            self._measure(name, value.size if isinstance(value, Size) else 0, length)
            return self._point_to(None)
        self._note(value)
        place = pin(name, c_void_p(value.address) if isinstance(value, Handle) else value, writable=False)
        self._measure(name, place.size, length)
        self.address(name, place)

    def address(self, name: str, value: int | Struct | None, nullable: bool = False) -> None:
        if isinstance(value, Struct):
            return self._point_to(value)
        self.value(name, c_void_p, int, value, nullable)

    def memory(self, name: str, value: object, size: int | None, writable: bool) -> None:
        """Memory that the command uses until it ends."""
        self.lent += self._place(name, value, size, writable)

    def host_memory(self, name: str, value: object, size: int | None, flags: int) -> None:
        """Memory that a new object copies, or else goes on using."""
        if value is None:
            return self._point_to(None)
        is_used = bool(flags & constants.CL_MEM_USE_HOST_PTR)
        pinned = self._place(name, value, size, writable=is_used)
        self.given += pinned if is_used else []

    def callback(self, function: Callable[..., object] | None, once: bool, *parameters: tuple[Any, type]) -> None:
        """A callback, and the `user_data` after it. Each parameter is a C type and what it becomes."""
        if function is None:
            self.arguments += [c_void_p(), c_void_p()]
            return
        self.callback_number = next(_callbacks.numbers)
        self.on_call.append((function, tuple(kind for _, kind in parameters), once))
        self.arguments += [_callbacks.trampoline(*(c_type for c_type, _ in parameters)), c_void_p(self.callback_number)]

    def query(self, name: str, c_type: Any, owner: type, query: Query[Any, Any]) -> None:
        if not isinstance(query, Query) or query.owner is not owner:
            raise TypeError(f"{name} must be a query of {owner.__name__}, not {query!r}")
        self.asked = c_type(query.value)
        self.arguments.append(self.asked)

    # Outputs.

    def output(self, c_type: Any, length: str | int = 1, wanted: bool = True) -> Any:
        count = length if isinstance(length, int) else self.lengths.get(length, 0)
        place = (c_type * count)()
        self._point_to(place if wanted and count else None)
        return place

    def error_code(self) -> None:
        self.code = self.output(c_int32)

    def listing(self, capacity: str, found_type: Any) -> None:
        """An output whose length a first call tells, and the place for that length."""
        self.capacity, self.items, self.found = capacity, c_void_p(), found_type()
        self.arguments += [self.items, c_void_p(ctypes.addressof(self.found))]

    # Running.

    def run(self) -> None:
        """Calls a function that returns its error code."""
        code = self.invoke(c_int32)
        if code != 0:
            raise self._failure(code)

    def invoke(self, c_type: Any) -> Any:
        """Calls the function, and returns what it does."""
        for name, count in self.counts.items():
            count.value = to_c(name, type(count), int, self.lengths.get(name, 0))
        for function, kinds, once in self.on_call:
            is_of_end = "Destructor" in self.function or "Release" in self.function
            mortal = weakref.ref(self.owner) if is_of_end and self.owner is not None else None
            _callbacks.registered[self.callback_number] = _callbacks.Callback(function, kinds, self.table, once, mortal)
        result = self.table.call(self.function, c_type, *self.arguments)
        _memory.reclaim()
        return result

    def create(self, c_type: Any, kind: type[T], survives_failure: bool = False) -> T:
        """Calls a function that stores its error code, and returns its result."""
        raw = self.invoke(c_type)
        if self.code[0] != 0:
            error = self._failure(self.code[0])
            error.result = self.own(kind, raw) if survives_failure else None
            raise error
        return self.own(kind, raw)

    def fetch(self, c_type: Any, count: int | None = None, unit: int = 1) -> Any:
        """The elements of the listing, each of which counts as `unit`. Without `count`, a first call finds how many."""
        if count is None:
            self.lengths[self.capacity], self.items.value = 0, None
            self.run()
            count = self.found.value // unit
        return self._fill((c_type * count)(), unit)

    def answer(self, query: Query[Any, T]) -> T:
        """The result of the query."""
        result: Any
        if query.sizes:
            self.asked.value = query.sizes
            buffers = [(c_char * size)() for size in self.fetch(c_size_t, None, ctypes.sizeof(c_size_t))]
            self.asked.value = query.value
            places = [ctypes.addressof(buffer) if len(buffer) else None for buffer in buffers]
            self._fill((c_void_p * len(places))(*places), ctypes.sizeof(c_void_p))
            result = [buffer.raw for buffer in buffers]
        elif query.c_type is c_char:
            raw = self.fetch(c_char, query.count).raw
            result = _values.decode(raw) if query.kind is str else raw
        else:
            items = self.fetch(query.c_type, query.count, ctypes.sizeof(query.c_type))
            result = [self.share(query.kind, item) for item in items]
            result = result[0] if query.count == 1 else result
        typed: T = result
        return typed

    # Results.

    def share(self, kind: type[T], raw: object) -> T:
        """A result that is not the caller's to release."""
        result: T = from_c(kind, raw, self.table)
        return result

    def own(self, kind: type[T], raw: object) -> T:
        """A result that is the caller's to release."""
        result: T = from_c(kind, raw, self.table, is_owned=True)
        if isinstance(result, Handle):
            if isinstance(self.owner, type(result)):
                result._arguments = dict(self.owner._arguments)
            if self.lent and not self.blocks:
                _memory.lend(result, self.lent)
            if self.given:
                self._keep_until_freed(result, self.given)
        return result

    def keep_argument(self, index: int, value: object) -> None:
        """Keeps a kernel's argument alive for as long as it is set."""
        assert self.owner is not None
        if isinstance(value, Handle):
            self.owner._arguments[index] = value._share(value.address, value._table)
        else:
            self.owner._arguments.pop(index, None)

    @staticmethod
    def _keep_until_freed(handle: Handle, memory: list[int]) -> None:
        call = Call("clSetMemObjectDestructorCallback")
        call.value("memobj", c_void_p, type(handle), handle)
        call.callback(lambda _: memory.clear(), True, (c_void_p, int))
        call.run()

    def _failure(self, code: int) -> Error:
        # A call that fails has called its callback already, or never will.
        _callbacks.registered.pop(self.callback_number, None)
        return failure(self.function, code)

    def _fill(self, items: Any, unit: int) -> Any:
        if len(items):
            self.lengths[self.capacity], self.items.value = len(items) * unit, ctypes.addressof(items)
            self.run()
        return items

    def _place(self, name: str, value: Any, size: int | None, writable: bool) -> list[int]:
        """Adds the address of some memory, and returns what keeps it there."""
        if not isinstance(value, int):
            if size is None:
                raise TypeError(f"the size of {name} cannot be checked: see that it is enough, and pass address({name})")
            value = pin(name, value, writable)
        if isinstance(value, Address) and size is not None and value.size < size:
            raise ValueError(f"{name} has {value.size} bytes, but the size is {size}")
        self.address(name, value)
        return [value] if isinstance(value, Address) else []

    def _convert(self, name: str, c_type: Any, kind: type, value: object) -> Any:
        self._note(value)
        return to_c(name, c_type, kind, value)

    def _note(self, value: object) -> None:
        self.alive.append(value)
        if self.owner is None and isinstance(value, Handle):
            self.owner = value

    def _point_to(self, target: Any) -> None:
        self.alive.append(target)
        self.arguments.append(c_void_p(None if target is None else ctypes.addressof(target)))

    def _measure(self, name: str, actual: int, length: str | int) -> None:
        expected = length if isinstance(length, int) else self.lengths.setdefault(length, actual)
        if actual != expected:
            reason = "" if isinstance(length, int) else f", to agree with the other arguments that {length} counts"
            raise ValueError(f"{name} has a length of {actual}, but needs {expected}{reason}")

    @staticmethod
    def listed(name: str, values: Iterable[Any]) -> list[Any]:
        if isinstance(values, (str, bytes)) or not isinstance(values, Iterable):
            raise TypeError(f"{name} must be a list, not {type(values).__name__}")
        return list(values)
