//! OpenCL constants, types and signatures, generated from the headers.
