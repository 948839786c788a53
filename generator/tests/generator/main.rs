//! The generator as its users meet it. One binary, so that the pinned headers are read once.

mod against_c;
mod audit;
mod bad_input;
mod calls;
mod classification;
mod commands;
mod existing_bindings;
mod generated_crate;
mod json;
mod outputs;
mod setting;
mod untidy_input;
