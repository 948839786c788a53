//! Where each value comes from.

use crate::code::{Block, Function, Table, Value};

impl Function {
    /// For each value the block that defines it. Unplaced values belong to the entry.
    pub fn defining_blocks(&self) -> Table<Value, Block> {
        let mut defining = self.per_value(Block::ENTRY);
        for block in self.block_ids() {
            self[block].params.iter().chain(&self[block].insts).for_each(|&value| defining[value] = block);
        }
        defining
    }

    /// For each block parameter, all that the edges of reachable blocks pass to it.
    pub fn incoming(&self) -> Table<Value, Vec<Value>> {
        let mut incoming = self.per_value(Vec::new());
        for edge in self.cfg().order.iter().flat_map(|&block| self[block].terminator.edges()) {
            self[edge.target].params.iter().zip(&edge.args).for_each(|(&param, &arg)| incoming[param].push(arg));
        }
        incoming
    }
}
