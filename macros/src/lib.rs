//! Typed OpenCL queries and driver entry points.
