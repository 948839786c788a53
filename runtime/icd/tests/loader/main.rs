//! The driver as a host program meets it: `libclforge_icd.so` behind the system's ICD loader.

#![cfg(target_os = "linux")]

#[macro_use]
mod host;
mod process;

mod bindings;
mod buffers;
mod checked;
mod devices;
mod errors;
mod events;
mod failures;
mod guest;
mod hardening;
mod images;
mod kernels;
mod language;
mod limits;
mod programs;
mod soak;
mod svm;
mod tools;
mod unified;
