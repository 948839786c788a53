"""Passes Python's buffers to C, and keeps them alive for as long as a driver uses them."""

from __future__ import annotations

import array
import collections
import ctypes
import mmap
import sys
from ctypes import c_char, c_char_p, c_void_p
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol, Union

from . import constants
from ._bases import Handle


class NumPyLike(Protocol):
    """A NumPy array or scalar."""

    @property
    def __array_interface__(self) -> Any: ...


class Size(NamedTuple):
    """A size without data. As a kernel's argument, it reserves that many bytes of local memory."""

    size: int


if TYPE_CHECKING:
    #: Anything contiguous with the buffer protocol.
    Buffer = Union[
        bytes, bytearray, memoryview, mmap.mmap, array.array[Any], NumPyLike,
        ctypes._SimpleCData[Any], ctypes.Array[Any], ctypes.Structure,
    ]
else:
    Buffer = object


class Address(int):
    """Where a buffer lies. The buffer stays there for as long as this object lives."""

    size: int
    _source: object


def pin(name: str, buffer: Any, writable: bool) -> Address:
    """`name` is the parameter to blame. A read-only buffer other than `bytes` is copied."""
    try:
        view = memoryview(buffer)
    except TypeError:
        advice = "; give a number its width, as in ctypes.c_int32(1)" if isinstance(buffer, (int, float)) else ""
        raise TypeError(f"{name} must be a buffer, not {type(buffer).__name__}{advice}") from None
    if not view.c_contiguous:
        raise ValueError(f"{name} must be contiguous, in C's order")
    if view.readonly and writable:
        raise TypeError(f"{name} must be writable, as a bytearray is")
    source: Any
    if view.readonly:
        source = c_char_p(buffer if isinstance(buffer, bytes) else view.tobytes())
        place = Address(ctypes.cast(source, c_void_p).value or 0)
    else:
        source = (c_char * view.nbytes).from_buffer(view)
        place = Address(ctypes.addressof(source))
    place.size, place._source = view.nbytes, source
    return place


def address(buffer: Buffer) -> Address:
    """Where a writable buffer lies, for a parameter whose size cannot be checked. That check is then yours."""
    return pin("buffer", buffer, writable=True)


def never_free(value: object) -> None:
    """A driver's threads outlive the interpreter, which frees what it can at its end."""
    if sys.implementation.name == "cpython":
        ctypes.pythonapi.Py_IncRef(ctypes.py_object(value))


#: Commands that may still be running, each with the memory that it uses.
_loans: collections.deque[tuple[Handle, list[int]]] = collections.deque()
never_free(_loans)


def lend(event: Handle, memory: list[int]) -> None:
    """Keeps `memory` alive until the command of `event` has ended."""
    _loans.append((event._share(event.address, event._table), memory))


def reclaim() -> None:
    """Lets go of the memory of commands that have ended. It stops at the first that has not, to stay quick."""
    while _loans:
        try:
            loan = _loans.popleft()
        except IndexError:
            return
        has_ended = False
        try:
            status = loan[0]._table.ask("clGetEventInfo", loan[0].address, constants.CL_EVENT_COMMAND_EXECUTION_STATUS)
            has_ended = int.from_bytes(status, sys.byteorder, signed=True) <= constants.CL_COMPLETE
        finally:
            if not has_ended:
                _loans.append(loan)
        if not has_ended:
            return
