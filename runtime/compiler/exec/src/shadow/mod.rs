//! Checked mode's shadow of global memory: the marks that say what has been written, and the stamps that find races.

pub mod marks;
mod pages;
pub(crate) mod stamps;
