//! Typed launchers for OpenCL kernels, checked at compile time.
