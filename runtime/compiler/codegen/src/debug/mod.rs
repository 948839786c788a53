//! The metadata from which `llc` writes DWARF: source lines for any version of a kernel, and scopes and variables too for
//! the one that a debugger steps through.

mod bodies;
mod lines;
mod metadata;
mod steps;

use std::path::PathBuf;

use clforge_ir::debug::{Descriptions, Steps};
use clforge_ir::{Block, Function, Value};
use lines::LineTable;
use steps::StepTable;

/// What tools are to be told of the code.
#[derive(Clone, Copy)]
pub enum DebugInfo<'d> {
    None,
    /// The line of each instruction. It changes no instruction.
    Lines {
        kernel: &'d str,
        /// Where each of the module's files is.
        files: &'d [PathBuf],
    },
    /// For a single function with [`Marker::Step`](clforge_ir::debug::Marker::Step)s.
    Steps(&'d Descriptions, &'d Steps),
}

/// Follows the printer, and gives it the text to add.
pub(crate) trait Annotator {
    /// What follows the attributes in a function's first line.
    fn function(&mut self, f: &Function) -> String;

    /// Gives the instructions that are to come first in the block.
    fn block(&mut self, f: &Function, block: Block) -> String;

    /// `name` spells a value. Gives the instructions that take this one's place, if it is a marker.
    fn instruction(&mut self, f: &Function, inst: Value, name: &mut dyn FnMut(Value) -> String) -> Option<String>;

    /// What ends the line of an instruction that is printed now.
    fn attachment(&self) -> &str;

    /// What follows the module's functions.
    fn finish(self: Box<Self>) -> String;
}

impl<'d> DebugInfo<'d> {
    pub(crate) fn annotator(self) -> Option<Box<dyn Annotator + 'd>> {
        match self {
            Self::None => None,
            Self::Lines { kernel, files } => Some(Box::new(LineTable::new(kernel, files))),
            Self::Steps(descriptions, steps) => Some(Box::new(StepTable::new(descriptions, steps))),
        }
    }
}
