"""The bases of the exceptions."""

from __future__ import annotations

from typing import Any, ClassVar


class Error(Exception):
    """A call failed. Each error code that the headers name has a subclass."""

    _by_code: ClassVar[dict[int, type[Error]]] = {}
    _name: ClassVar[str] = ""
    #: The error code, if the driver gave one.
    code: int | None = None
    #: The object that the call returned in spite of failing, as `link_program` does so that its log can be read.
    result: Any = None

    def __init__(self, function: str, message: str) -> None:
        super().__init__(function, message)
        #: The C name of the function.
        self.function = function

    def __init_subclass__(cls) -> None:
        if cls.code is not None:
            cls._by_code.setdefault(cls.code, cls)

    def __str__(self) -> str:
        return str(self.args[1])


class MissingFunction(Error):
    """The library or the platform lacks a function, or no OpenCL library is installed."""


def failure(function: str, code: int) -> Error:
    """The exception for an error code."""
    known = Error._by_code.get(code)
    if known is None:
        error = Error(function, f"{function} failed with code {code}")
        error.code = code
        return error
    return known(function, f"{function} failed with {known._name} ({code}). {known.__doc__ or ''}".rstrip())


def check(function: str, code: int) -> None:
    if code != 0:
        raise failure(function, code)
