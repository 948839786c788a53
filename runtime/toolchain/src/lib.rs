//! Finds clang and LLVM's tools and runs them as capped child processes.
