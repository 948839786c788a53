//! Turns the code of one work-item into a function that runs whole work-groups, many work-items at a time.
//!
//! | Folder | Job |
//! |---|---|
//! | `analysis` | How values, jumps and addresses differ among work-items |
//! | `regions` | Cuts a kernel at its barriers, and gives its ids and its memory their places |
//! | `components` | Packs the components of vector types, for a work-item that runs alone |
//! | `plan` | Prices the tiles that it could run on, and chooses one |
//! | `widen` | Emits the vector code, and the loops around it |
//!
//! Each uses only those above it.

#![forbid(unsafe_code)]

pub mod analysis;
pub mod components;
pub mod plan;
pub mod regions;
pub mod widen;
