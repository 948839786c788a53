"""Lets a driver call Python functions."""

from __future__ import annotations

import atexit
import ctypes
import functools
import itertools
import threading
import weakref
from ctypes import c_void_p
from typing import Any, Callable, NamedTuple

from ._bases import Handle
from ._library import Table, function_type
from ._memory import never_free
from ._values import from_c

#: How long the interpreter's exit waits for the next callback that is due, in seconds.
PATIENCE = 1.0


class Callback(NamedTuple):
    function: Callable[..., object]
    kinds: tuple[type, ...]
    table: Table
    once: bool
    #: For a callback that hears of an object's end, that object.
    mortal: weakref.ref[Handle] | None

    def is_due(self) -> bool:
        """Whether it is expected even if the program does nothing more."""
        mortal = None if self.mortal is None else self.mortal()
        return self.once and (mortal is None or mortal._is_released)


#: By the number that the driver is given as `user_data`.
registered: dict[int, Callback] = {}
numbers = itertools.count(1)
_delivered = threading.Event()
never_free(registered)


@functools.lru_cache(maxsize=None)
def trampoline(*c_types: Any) -> c_void_p:
    """A C function that takes these types and a number, and calls the callback of that number."""
    function = function_type(None, *c_types, c_void_p)(_call_back)
    never_free(function)
    return ctypes.cast(function, c_void_p)


def _call_back(*raw: Any) -> None:
    callback = registered.get(raw[-1])
    if callback is None:
        return
    # The object may be about to be freed, so it is not retained, and is not to be used afterwards.
    arguments = [
        kind(value, callback.table, False) if issubclass(kind, Handle) else from_c(kind, value, callback.table)
        for kind, value in zip(callback.kinds, raw)
    ]
    try:
        callback.function(*arguments)
    finally:
        for argument in arguments:
            if isinstance(argument, Handle):
                argument.release()
        if callback.once:
            registered.pop(raw[-1], None)
            _delivered.set()


@atexit.register
def _settle() -> None:
    """Python kills a thread that enters it while it shuts down, which a driver does not survive.

    So the callbacks that are due are awaited first, and from then on no release sets off another.
    """
    Handle._is_exiting = True
    for number in list(registered):
        while True:
            _delivered.clear()
            callback = registered.get(number)
            if callback is None or not callback.is_due():
                break
            if not _delivered.wait(PATIENCE):
                return
