"""Converts single values between Python and C."""

from __future__ import annotations

import operator
import struct
from ctypes import c_float, c_size_t, c_void_p
from typing import Any, Iterable

from ._bases import Handle, Property, Struct, Version
from ._library import Table, context_table, platform_table


def to_c(name: str, c_type: Any, kind: type, value: Any) -> Any:
    """What `c_type` takes for `value`, which should be a `kind`. ctypes alone would cut a number short in silence."""
    if issubclass(kind, (Handle, Struct)):
        if not isinstance(value, kind):
            raise TypeError(f"{name} must be a {kind.__name__}, not {type(value).__name__}")
        return value.address if isinstance(value, Handle) else value
    if kind is float:
        return float(value)
    try:
        number = operator.index(value)
    except TypeError:
        raise TypeError(f"{name} must be an integer, not {type(value).__name__}") from None
    if (c_size_t if c_type is c_void_p else c_type)(number).value != number:
        raise OverflowError(f"{name} is {number}, which is out of range")
    return number


def from_c(kind: type, raw: Any, table: Table, is_owned: bool = False) -> Any:
    """The Python value of what ctypes read. A handle that is not already the caller's is retained."""
    if issubclass(kind, Handle):
        if not raw:
            return None
        if kind.__name__ == "Platform":
            table = platform_table(raw)
        elif kind.__name__ == "Context" and not table.is_platform:
            table = context_table(raw)
        return kind(raw, table, True) if is_owned else kind._share(raw, table)
    if issubclass(kind, Struct):
        return kind.from_buffer_copy(raw)
    if kind is str:
        return decode(raw or b"")
    convert: Any = Version.unpack if kind is Version else kind
    return convert(0 if raw is None else raw)


def encode(name: str, text: object) -> bytes:
    if not isinstance(text, str):
        raise TypeError(f"{name} must be a str, not {type(text).__name__}")
    if "\0" in text:
        raise ValueError(f"{name} has a NUL, which would end it early")
    return text.encode(errors="surrogateescape")


def decode(text: bytes) -> str:
    return text.partition(b"\0")[0].decode(errors="replace")


def property_list(name: str, owner: type, entries: Iterable[object]) -> list[int]:
    """The elements of a property list, with the 0 that ends it."""
    elements: list[int] = []
    seen = set()
    for entry in entries:
        if not isinstance(entry, Property) or entry.key.owner is not owner:
            raise TypeError(f"{name} must hold entries of {owner.__name__}, not {entry!r}")
        key = entry.key
        given: Any = entry.value
        if key.value in seen:
            raise ValueError(f"{name} has {key} twice")
        seen.add(key.value)
        values = [to_c(key.name, key.c_type, key.kind, value) for value in ([given] if key.end is None else given)]
        if key.end in values:
            raise ValueError(f"a value of {key} is {key.end}, which marks the end of its values")
        if key.c_type is c_float:
            values = [struct.unpack("I", struct.pack("f", value))[0] for value in values]
        elements += [key.value, *values] if key.end is None else [key.value, *values, key.end]
    return [*elements, 0]
