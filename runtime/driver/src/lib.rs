//! An OpenCL driver for the CPU.
