"""What the generated enums, structs, objects, queries and properties have in common."""

from __future__ import annotations

import ctypes
import enum
from ctypes import c_int32, c_void_p
from typing import Any, Callable, ClassVar, Generic, NamedTuple, TypeVar

from ._exceptions import check
from ._library import Table
from ._table import MINOR_BITS, PATCH_BITS

Owner = TypeVar("Owner")
Value = TypeVar("Value")
AnyHandle = TypeVar("AnyHandle", bound="Handle")


class Enum(enum.IntEnum):
    """An enum that keeps the values that the headers do not name."""

    @classmethod
    def _missing_(cls, value: object) -> Any:
        if not isinstance(value, int):
            return None
        unnamed = int.__new__(cls, value)
        unnamed._name_, unnamed._value_ = hex(value), value
        return unnamed


class Version(NamedTuple):
    """A `cl_version`, taken apart."""

    major: int
    minor: int
    patch: int

    @staticmethod
    def unpack(packed: int) -> Version:
        rest, patch = divmod(packed, 1 << PATCH_BITS)
        return Version(*divmod(rest, 1 << MINOR_BITS), patch)


class Struct(ctypes.Structure):
    """A C struct. Fields that are not given are 0."""

    def __setattr__(self, name: str, value: object) -> None:
        # ctypes would take a misspelled field for a new attribute.
        if not hasattr(type(self), name):
            raise AttributeError(f"{type(self).__name__} has no field {name!r}")
        super().__setattr__(name, value)

    def __repr__(self) -> str:
        fields = ", ".join(f"{field[0]}={getattr(self, field[0])!r}" for field in self._fields_)
        return f"{type(self).__name__}({fields})"


class Handle:
    """A reference to an OpenCL object. It is released when it is collected, at the end of a `with`, or by `release`."""

    _retain: ClassVar[str | None] = None
    _release: ClassVar[str | None] = None
    _is_exiting: ClassVar[bool] = False

    def __init__(self, address: int, table: Table, is_owned: bool) -> None:
        self._address = address
        self._table = table
        self._is_released = False
        #: The objects that a kernel's arguments are set to, which OpenCL does not keep alive.
        self._arguments: dict[int, Handle] = {}
        #: The function that drops the reference. Popping it from a list is atomic, so it is called once.
        self._drop: list[Callable[..., Any]] = []
        if is_owned and self._release is not None:
            self._drop.append(table.function(self._release, c_int32, c_void_p))

    @classmethod
    def _share(cls: type[AnyHandle], address: int, table: Table) -> AnyHandle:
        """A new reference to an object. Before OpenCL 1.2, devices have no count of references."""
        if cls._retain is None or cls._retain not in table.addresses:
            return cls(address, table, False)
        check(cls._retain, table.call(cls._retain, c_int32, c_void_p(address)))
        return cls(address, table, True)

    @property
    def address(self) -> int:
        """The C handle."""
        if self._is_released:
            raise ValueError(f"this {type(self).__name__} has been released")
        return self._address

    def release(self) -> None:
        """Drops the reference now. A second call does nothing."""
        self._is_released = True
        try:
            drop = self._drop.pop()
        except IndexError:
            return
        drop(self._address)
        self._arguments = {}

    def __del__(self) -> None:
        if not self._is_exiting:
            self.release()

    def __enter__(self: AnyHandle) -> AnyHandle:
        return self

    def __exit__(self, *exception: object) -> None:
        self.release()

    def __copy__(self: AnyHandle) -> AnyHandle:
        return self

    def __deepcopy__(self: AnyHandle, memo: object) -> AnyHandle:
        return self

    def __eq__(self, other: object) -> bool:
        return isinstance(other, type(self)) and other._address == self._address

    def __hash__(self) -> int:
        return self._address

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self._address:#x}>"


class Named:
    """A constant that knows the class that it stands in."""

    def __init__(self, name: str, value: int) -> None:
        self.name = name
        self.value = value

    def __set_name__(self, owner: type, attribute: str) -> None:
        self.owner = owner

    def __repr__(self) -> str:
        return self.name


class Query(Named, Generic[Owner, Value]):
    """A query of the family `Owner`, whose result is a `Value`.

    The result has `count` elements of `c_type`, or as many as the driver says, and each becomes a `kind`. The kinds
    `str` and `bytes` take all the elements together where those are characters.
    """

    def __init__(self, name: str, value: int, c_type: Any, kind: type, count: int | None, sizes: int = 0) -> None:
        super().__init__(name, value)
        self.c_type = c_type
        self.kind = kind
        self.count = count
        #: For a result that is pointers to the caller's memory, the query that gives the size of each.
        self.sizes = sizes


class Key(Named, Generic[Owner, Value]):
    """A key of the property list `Owner`. Call it with a value to get an entry of such a list."""

    def __init__(self, name: str, value: int, c_type: Any, kind: type, end: int | None = None) -> None:
        super().__init__(name, value)
        self.c_type = c_type
        self.kind = kind
        #: For a key that takes any number of values, what follows the last.
        self.end = end

    def __call__(self, value: Value) -> Property[Owner]:
        return Property(self, value)


class Property(Generic[Owner]):
    """A key with its value."""

    def __init__(self, key: Key[Owner, Any], value: object) -> None:
        self.key = key
        self.value = value

    def __repr__(self) -> str:
        return f"{self.key}({self.value!r})"
