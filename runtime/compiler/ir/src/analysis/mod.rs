//! What can be learnt of a function. An analysis never changes the code.
//!
//! Those of a whole function are methods, such as [`Function::cfg`], whose results the function keeps until a change
//! outdates them. A pass may hold one while it makes changes that do not affect what it asks.

mod affine;
pub mod alias;
mod cfg;
mod definitions;
mod liveness;
mod loops;

use std::sync::Arc;

pub use affine::{Address, Linear};
pub use cfg::Cfg;
pub use liveness::live_in;
pub use loops::{Loop, LoopId, Loops};

use crate::code::Function;

impl Function {
    pub fn cfg(&self) -> Arc<Cfg> {
        self.analysis()
    }

    /// Its loops. It must be reducible.
    pub fn loops(&self) -> Arc<Loops> {
        self.analysis()
    }

    pub fn origins(&self) -> Arc<alias::Origins> {
        self.analysis()
    }
}
