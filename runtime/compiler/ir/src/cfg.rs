//! The order of a function's reachable blocks, their predecessors and their dominators.

use super::{Block, Function};

pub struct Cfg {
    /// The reachable blocks in reverse postorder.
    pub order: Vec<Block>,
    position: Vec<u32>,
    predecessors: Vec<Vec<Block>>,
    dominator: Vec<Block>,
    children: Vec<Vec<Block>>,
    /// Each block's number in a preorder walk of the dominator tree, and one past its last descendant's.
    span: Vec<(u32, u32)>,
}

const UNREACHABLE: u32 = u32::MAX;

impl Cfg {
    pub fn new(f: &Function) -> Self {
        crate::limits::check_passes(f.values.len());
        let (order, count) = (reverse_postorder(f), f.blocks.len());
        let mut cfg = Self {
            position: vec![UNREACHABLE; count],
            predecessors: vec![Vec::new(); count],
            dominator: vec![Block::ENTRY; count],
            children: vec![Vec::new(); count],
            span: vec![(0, 1); count],
            order,
        };
        for (position, &block) in cfg.order.iter().enumerate() {
            cfg.position[block.index()] = position as u32;
            for edge in f[block].terminator.edges() {
                cfg.predecessors[edge.target.index()].push(block);
            }
        }
        cfg.find_dominators();
        cfg.number_tree();
        cfg
    }

    /// Cooper, Harvey and Kennedy's iteration.
    fn find_dominators(&mut self) {
        for round in 0.. {
            let mut changed = false;
            for n in 1..self.order.len() {
                let block = self.order[n];
                let seen = self.predecessors(block).iter().rev().filter(|&&from| round > 0 || self.position(from) < n);
                let dominator = seen.copied().reduce(|a, b| self.common_dominator(a, b)).unwrap_or(Block::ENTRY);
                changed |= std::mem::replace(&mut self.dominator[block.index()], dominator) != dominator;
            }
            if round > 0 && !changed {
                break;
            }
        }
    }

    fn number_tree(&mut self) {
        for &block in self.order[1..].iter().rev() {
            self.span[self.dominator[block.index()].index()].1 += self.span[block.index()].1;
        }
        let mut next = vec![1; self.span.len()];
        for &block in &self.order[1..] {
            let (parent, size) = (self.dominator[block.index()].index(), self.span[block.index()].1);
            self.children[parent].push(block);
            self.span[block.index()] = (next[parent], next[parent] + size);
            next[block.index()] = next[parent] + 1;
            next[parent] += size;
        }
    }

    pub fn is_reachable(&self, block: Block) -> bool {
        self.position[block.index()] != UNREACHABLE
    }

    /// Its place in [`order`](Self::order).
    pub fn position(&self, block: Block) -> usize {
        self.position[block.index()] as usize
    }

    /// The source of each edge into a block, in order. Both edges of a branch may lead to it.
    pub fn predecessors(&self, block: Block) -> &[Block] {
        &self.predecessors[block.index()]
    }

    /// The immediate dominator. The entry is its own.
    pub fn dominator(&self, block: Block) -> Block {
        self.dominator[block.index()]
    }

    /// The blocks that it immediately dominates, in order.
    pub fn children(&self, block: Block) -> &[Block] {
        &self.children[block.index()]
    }

    /// A block dominates itself.
    pub fn dominates(&self, a: Block, b: Block) -> bool {
        let (start, end) = self.span[a.index()];
        (start..end).contains(&self.span[b.index()].0)
    }

    pub fn common_dominator(&self, mut a: Block, mut b: Block) -> Block {
        while a != b {
            if self.position(a) > self.position(b) { a = self.dominator(a) } else { b = self.dominator(b) }
        }
        a
    }

    /// The reachable blocks, each directly followed by all that it dominates.
    pub fn preorder(&self) -> Vec<Block> {
        let mut blocks = self.order.clone();
        blocks.sort_unstable_by_key(|block| self.span[block.index()].0);
        blocks
    }

    /// Whether an edge goes back in the order. In a reducible function, these are the loops' back edges.
    pub fn retreats(&self, from: Block, to: Block) -> bool {
        self.position(to) <= self.position(from)
    }
}

fn reverse_postorder(f: &Function) -> Vec<Block> {
    let mut seen = vec![false; f.blocks.len()];
    let mut order = Vec::with_capacity(f.blocks.len());
    let mut stack = vec![(Block::ENTRY, f[Block::ENTRY].terminator.edges().iter())];
    while let Some((block, edges)) = stack.last_mut() {
        // From the back, so that a branch's first target comes first in the end.
        match edges.next_back() {
            Some(edge) if std::mem::replace(&mut seen[edge.target.index()], true) => {}
            Some(edge) => stack.push((edge.target, f[edge.target].terminator.edges().iter())),
            None => {
                order.push(*block);
                stack.pop();
            }
        }
    }
    order.reverse();
    order
}
