//! Leads every way out of a kernel to one block, where work-items that end at different times can meet.

use clforge_ir::{Block, Function, Terminator};

/// Returns the new block.
pub fn unify_exits(f: &mut Function) -> Block {
    assert!(f.returns.is_empty(), "a kernel returns nothing");
    let end = f.add_block();
    for block in f.blocks_mut().filter(|block| block.terminator.edges().is_empty()) {
        block.terminator = Terminator::Jump(end.into());
    }
    f[end].terminator = Terminator::Return(Vec::new());
    end
}
