//! Compiles OpenCL C to vectorised machine code.
