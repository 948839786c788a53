//! A safe API for any OpenCL driver, with a CPU device built in.
