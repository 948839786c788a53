"""Opens the system's OpenCL library, and finds each platform's functions."""

from __future__ import annotations

import ctypes
import re
import sys
from ctypes import byref, c_char_p, c_int32, c_size_t, c_uint32, c_uint64, c_void_p
from typing import Any, Callable

from . import constants
from ._exceptions import MissingFunction, check
from ._table import FUNCTIONS

if sys.platform == "win32":
    function_type: Callable[..., Any] = ctypes.WINFUNCTYPE
    _NAMES = ["OpenCL.dll"]
else:
    function_type: Callable[..., Any] = ctypes.CFUNCTYPE
    _NAMES = ["libOpenCL.so.1", "libOpenCL.so", "/System/Library/Frameworks/OpenCL.framework/OpenCL"]


class Table:
    """The addresses of the functions that a library, or one of its platforms, has."""

    def __init__(self, addresses: dict[str, int], owner: str, is_platform: bool = False) -> None:
        self.addresses = addresses
        self.owner = owner
        self.is_platform = is_platform

    def function(self, name: str, result: Any, *parameters: Any) -> Callable[..., Any]:
        if name not in self.addresses:
            raise MissingFunction(name, f"{name} is missing from {self.owner}")
        function: Callable[..., Any] = function_type(result, *parameters)(self.addresses[name])
        return function

    def call(self, name: str, result: Any, *arguments: Any) -> Any:
        """Calls a function with arguments that are all ctypes values."""
        return self.function(name, result, *map(type, arguments))(*arguments)

    def ask(self, name: str, handle: int, query: int) -> bytes:
        """The bytes of the answer to a query."""
        function = self.function(name, c_int32, c_void_p, c_uint32, c_size_t, c_void_p, c_void_p)
        size = c_size_t()
        check(name, function(handle, query, 0, None, byref(size)))
        answer = ctypes.create_string_buffer(size.value)
        check(name, function(handle, query, size, answer, None))
        return answer.raw


_library: Table | None = None
_platforms: dict[int, Table] = {}


def load(path: str) -> None:
    """Uses the OpenCL library at `path` from now on, rather than the system's. Raises OSError if it does not open."""
    global _library
    opened = ctypes.CDLL(path)
    exported = [name for name, known in FUNCTIONS.items() if known.is_exported and hasattr(opened, name)]
    _library = Table({name: ctypes.cast(opened[name], c_void_p).value or 0 for name in exported}, path)


def library() -> Table:
    """The functions that the library exports. Where none is installed, each is missing."""
    for name in _NAMES:
        if _library is None:
            try:
                load(name)
            except OSError:
                continue
    return _library or Table({}, f"this machine, which has no OpenCL library such as {_NAMES[0]}")


def platform_table(platform: int) -> Table:
    """The core functions of a platform's version, and the functions of its extensions."""
    if platform not in _platforms:
        _platforms[platform] = _load_platform(library(), platform)
    return _platforms[platform]


def context_table(context: int) -> Table:
    """The table of the platform that a context belongs to."""
    device = c_void_p.from_buffer_copy(library().ask("clGetContextInfo", context, constants.CL_CONTEXT_DEVICES))
    platform = library().ask("clGetDeviceInfo", device.value or 0, constants.CL_DEVICE_PLATFORM)
    return platform_table(int.from_bytes(platform, sys.byteorder))


def _load_platform(exported: Table, platform: int) -> Table:
    def text(function: str, handle: int, query: int) -> str:
        return exported.ask(function, handle, query).partition(b"\0")[0].decode(errors="replace")

    numbers = re.match(r"OpenCL (\d+)\.(\d+)", text("clGetPlatformInfo", platform, constants.CL_PLATFORM_VERSION))
    version = (int(numbers[1]), int(numbers[2])) if numbers else (1, 0)
    listed = set(text("clGetPlatformInfo", platform, constants.CL_PLATFORM_EXTENSIONS).split())
    for device in _devices(exported, platform):
        listed.update(text("clGetDeviceInfo", device, constants.CL_DEVICE_EXTENSIONS).split())
    finder = "clGetExtensionFunctionAddressForPlatform"
    addresses = {}
    for name, known in FUNCTIONS.items():
        if known.since > version or (known.needs_listing and listed.isdisjoint(known.needs_listing)):
            continue
        address = exported.addresses.get(name)
        if not address and not known.is_core and version >= (1, 2) and finder in exported.addresses:
            address = exported.call(finder, c_void_p, c_void_p(platform), c_char_p(name.encode()))
        if address:
            addresses[name] = address
    title = text("clGetPlatformInfo", platform, constants.CL_PLATFORM_NAME)
    return Table(addresses, f"the platform {title!r}", is_platform=True)


def _devices(exported: Table, platform: int) -> list[int]:
    function = exported.function("clGetDeviceIDs", c_int32, c_void_p, c_uint64, c_uint32, c_void_p, c_void_p)
    count = c_uint32()
    code = function(platform, constants.CL_DEVICE_TYPE_ALL, 0, None, byref(count))
    if code == constants.CL_DEVICE_NOT_FOUND:
        return []
    check("clGetDeviceIDs", code)
    devices = (c_void_p * count.value)()
    check("clGetDeviceIDs", function(platform, constants.CL_DEVICE_TYPE_ALL, count, devices, None))
    return list(devices)
