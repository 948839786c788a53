//! The order of a function's reachable blocks, their predecessors and their dominators.

use crate::Sorting;
use crate::code::{Analysis, Block, Function, Input, Table};

pub struct Cfg {
    /// The reachable blocks in reverse postorder.
    pub order: Vec<Block>,
    position: Table<Block, u32>,
    predecessors: Table<Block, Vec<Block>>,
    dominator: Table<Block, Block>,
    children: Table<Block, Vec<Block>>,
    /// Each block's number in a preorder walk of the dominator tree, and one past its last descendant's.
    span: Table<Block, (u32, u32)>,
}

const UNREACHABLE: u32 = u32::MAX;

impl Analysis for Cfg {
    const INPUT: Input = Input::Edges;

    fn compute(f: &Function) -> Self {
        let order = reverse_postorder(f);
        let mut cfg = Self {
            position: f.per_block(UNREACHABLE),
            predecessors: f.per_block(Vec::new()),
            dominator: f.per_block(Block::ENTRY),
            children: f.per_block(Vec::new()),
            span: f.per_block((0, 1)),
            order,
        };
        for (position, &block) in cfg.order.iter().enumerate() {
            cfg.position[block] = position as u32;
            for edge in f[block].terminator.edges() {
                cfg.predecessors[edge.target].push(block);
            }
        }
        cfg.find_dominators();
        cfg.number_tree();
        cfg
    }
}

impl Cfg {
    /// Cooper, Harvey and Kennedy's iteration.
    fn find_dominators(&mut self) {
        for round in 0.. {
            let mut changed = false;
            for n in 1..self.order.len() {
                let block = self.order[n];
                let seen = self.predecessors(block).iter().rev().filter(|&&from| round > 0 || self.position(from) < n);
                let dominator = seen.copied().reduce(|a, b| self.common_dominator(a, b)).unwrap_or(Block::ENTRY);
                changed |= std::mem::replace(&mut self.dominator[block], dominator) != dominator;
            }
            if round > 0 && !changed {
                break;
            }
        }
    }

    fn number_tree(&mut self) {
        for &block in self.order[1..].iter().rev() {
            self.span[self.dominator[block]].1 += self.span[block].1;
        }
        let mut next: Table<Block, u32> = vec![1; self.span.len()].into();
        for &block in &self.order[1..] {
            let (parent, size) = (self.dominator[block], self.span[block].1);
            self.children[parent].push(block);
            self.span[block] = (next[parent], next[parent] + size);
            next[block] = next[parent] + 1;
            next[parent] += size;
        }
    }

    pub fn is_reachable(&self, block: Block) -> bool {
        self.position[block] != UNREACHABLE
    }

    /// Its place in [`order`](Self::order).
    pub fn position(&self, block: Block) -> usize {
        self.position[block] as usize
    }

    /// The source of each edge into a block, in order. Both edges of a branch may lead to it.
    pub fn predecessors(&self, block: Block) -> &[Block] {
        &self.predecessors[block]
    }

    /// The immediate dominator. The entry is its own.
    pub fn dominator(&self, block: Block) -> Block {
        self.dominator[block]
    }

    /// The blocks that it immediately dominates, in order.
    pub fn children(&self, block: Block) -> &[Block] {
        &self.children[block]
    }

    /// A block dominates itself.
    pub fn dominates(&self, a: Block, b: Block) -> bool {
        let (start, end) = self.span[a];
        (start..end).contains(&self.span[b].0)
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
        blocks.order_by_key(|&block| self.span[block].0);
        blocks
    }

    /// Whether an edge goes back in the order. In a reducible function, these are the loops' back edges.
    pub fn retreats(&self, from: Block, to: Block) -> bool {
        self.position(to) <= self.position(from)
    }

    /// The source of each back edge to a loop's header.
    pub fn latches(&self, header: Block) -> impl Iterator<Item = Block> + '_ {
        self.predecessors(header).iter().copied().filter(move |&from| self.retreats(from, header))
    }
}

fn reverse_postorder(f: &Function) -> Vec<Block> {
    let mut seen = f.per_block(false);
    let mut order = Vec::with_capacity(f.block_count());
    let mut stack = vec![(Block::ENTRY, f[Block::ENTRY].terminator.edges().iter())];
    while let Some((block, edges)) = stack.last_mut() {
        // From the back, so that a branch's first target comes first in the end.
        match edges.next_back() {
            Some(edge) if std::mem::replace(&mut seen[edge.target], true) => {}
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
