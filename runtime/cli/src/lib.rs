//! Lists OpenCL devices, and builds and runs kernels.
