//! Passes over loops. They need a [reducible](crate::make_reducible) function.

mod form;
mod fuse_atomics;
mod licm;
mod rotate_loops;
mod split_inductions;
mod unroll;
mod unroll_partly;
mod work;

pub use form::{add_preheaders, lcssa};
pub use fuse_atomics::fuse_atomics;
pub use licm::{licm, licm_pure};
pub use rotate_loops::rotate_loops;
pub use split_inductions::split_inductions;
pub use unroll::{UnrollBudget, copy_iteration, unroll};
pub use unroll_partly::{Counted, unroll_partly};
pub use work::likely_work;
