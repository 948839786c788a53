"""OpenCL for Python, typed, with nothing but ctypes beneath.

Each C function has a function here: `clGetDeviceIDs` is `get_device_ids`. It takes lists where C takes a count and a
pointer, returns what C stores through pointers, and raises an `Error` for an error code. What may be null in C is a
keyword argument.
"""

from ._bases import Handle as Handle, Key as Key, Property as Property, Query as Query, Version as Version
from ._exceptions import Error as Error, MissingFunction as MissingFunction
from ._library import load as load
from ._memory import Address as Address, Buffer as Buffer, Size as Size, address as address
from .constants import *
from .enums import *
from .errors import *
from .functions import *
from .objects import *
from .properties import *
from .queries import *
from .structs import *
