"""What the loader needs to know of each function."""

from typing import NamedTuple


class Function(NamedTuple):
    #: The oldest version of OpenCL that can have it.
    since: tuple[int, int]
    is_core: bool
    #: Whether an ICD loader exports it.
    is_exported: bool
    #: If there are any, a platform has the function only if it lists one of these extensions.
    needs_listing: list[str]
