//! Generates constants, names, typed queries and docs from the OpenCL headers.
