//! The loops of a reducible function.

use super::Cfg;
use crate::code::{Analysis, Block, Function, Input, Table};

/// An index into [`Loops::all`].
pub type LoopId = usize;

pub struct Loop {
    pub header: Block,
    pub parent: Option<LoopId>,
    /// 1 for an outermost loop.
    pub depth: u32,
    /// Its blocks and those of its inner loops, in reverse postorder.
    pub blocks: Vec<Block>,
    pub is_innermost: bool,
}

pub struct Loops {
    /// A loop comes before the loop that holds it.
    pub all: Vec<Loop>,
    innermost: Table<Block, Option<LoopId>>,
}

impl Analysis for Loops {
    const INPUT: Input = Input::Edges;

    fn compute(f: &Function) -> Self {
        let cfg = &*f.cfg();
        let mut loops = Self { all: Vec::new(), innermost: f.per_block(None) };
        for &header in cfg.order.iter().rev() {
            loops.discover(cfg, header);
        }
        for id in (0..loops.all.len()).rev() {
            loops.all[id].depth = 1 + loops.all[id].parent.map_or(0, |parent| loops.all[parent].depth);
        }
        for &block in &cfg.order {
            let mut current = loops.of(block);
            while let Some(id) = current {
                loops.all[id].blocks.push(block);
                current = loops.all[id].parent;
            }
        }
        loops
    }
}

impl Loops {
    fn discover(&mut self, cfg: &Cfg, header: Block) {
        let mut pending: Vec<Block> =
            cfg.predecessors(header).iter().copied().filter(|&from| cfg.dominates(header, from)).collect();
        if pending.is_empty() {
            return;
        }
        let id = self.all.len();
        self.all.push(Loop { header, parent: None, depth: 0, blocks: Vec::new(), is_innermost: true });
        self.innermost[header] = Some(id);
        while let Some(block) = pending.pop() {
            match self.around(block).last() {
                None => {
                    self.innermost[block] = Some(id);
                    pending.extend(cfg.predecessors(block));
                }
                Some(inner) if inner != id => {
                    self.all[inner].parent = Some(id);
                    self.all[id].is_innermost = false;
                    pending.extend(cfg.predecessors(self.all[inner].header));
                }
                Some(_) => {}
            }
        }
    }

    /// The innermost loop that holds a block.
    pub fn of(&self, block: Block) -> Option<LoopId> {
        self.innermost.get(block).copied().flatten()
    }

    /// The loops that hold a block, from the inside out.
    pub fn around(&self, block: Block) -> impl Iterator<Item = LoopId> + '_ {
        std::iter::successors(self.of(block), |&id| self.all[id].parent)
    }

    /// The loop that a block heads.
    pub fn headed_by(&self, block: Block) -> Option<LoopId> {
        self.of(block).filter(|&id| self.all[id].header == block)
    }

    pub fn contains(&self, id: LoopId, block: Block) -> bool {
        self.around(block).any(|around| around == id)
    }

    pub fn depth(&self, block: Block) -> u32 {
        self.of(block).map_or(0, |id| self.all[id].depth)
    }
}
