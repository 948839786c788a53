//! The objects, and the running of commands. Arguments arrive here already checked, as Rust types.

pub mod callbacks;
pub mod command;
pub mod context;
pub mod device;
pub mod event;
pub mod failures;
mod history;
pub mod image;
pub mod kernel;
pub mod memory;
mod outstanding;
pub mod platform;
pub mod profile;
pub mod program;
pub mod queue;
pub mod region;
pub mod sampler;
mod scheduler;
pub mod shared;
pub mod storage;
mod stream;
pub mod transfer;
