//! Pins, obtains and caches Khronos' OpenCL headers.
