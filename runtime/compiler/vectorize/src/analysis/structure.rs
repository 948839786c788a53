//! A reducible function as a tree of loops, conditionals and scopes that can be jumped out of.
//!
//! The tree fixes an order in which diverging work-items run their code, and the places where they meet again. It
//! follows Ramsey's "Beyond Relooper", with whatever leaves a loop placed after that loop.

use std::sync::Arc;

use clforge_ir::{Block, Cfg, Edge, Function, Loops, Table, Terminator, Value};

use super::shape::Shape;

pub enum Node {
    /// A block's instructions.
    Code(Block),
    /// The only edge into the code that follows.
    Pass(Edge),
    /// The branch that ends a block. The arms are in the order in which they run, each with its condition's value.
    If { block: Block, condition: Value, arms: [(bool, Vec<Node>); 2] },
    /// A `Go` to the label leaves the body. The label's code follows.
    Scope { label: Block, body: Vec<Node> },
    /// A `Go` to the entry's target starts the next iteration.
    Loop { entry: Edge, body: Vec<Node> },
    /// Each has a number of its own.
    Go { number: usize, edge: Edge },
}

/// A function and its tree. Every list of nodes but the outermost ends in a jump.
pub struct Structured {
    pub f: Function,
    pub cfg: Arc<Cfg>,
    pub loops: Arc<Loops>,
    pub tree: Vec<Node>,
    /// The label of the outermost scope, to which work-items go when they end.
    pub end: Block,
    pub jumps: usize,
    /// The shape of each of the function's parameters. A kernel's are uniform.
    pub arguments: Vec<Shape>,
}

impl Structured {
    /// The function must be reducible, with preheaders, in LCSSA form, and have `end` as its only way out.
    pub fn new(f: Function, end: Block) -> Self {
        let cfg = f.cfg();
        let loops = f.loops();

        assert!(
            cfg.order.iter().all(|&block| block == end || !f[block].terminator.edges().is_empty()),
            "a second exit"
        );
        let none = f.per_block(Vec::new());
        let mut maker = Maker {
            f: &f,
            cfg: &cfg,
            loops: &loops,
            merges: none.clone(),
            exits: none,
            labelled: f.per_block(false),
            jumps: 0,
        };
        maker.labelled[end] = true;
        cfg.order[1..].iter().filter(|&&block| block != end).for_each(|&block| maker.place(block));
        let tree = vec![Node::Scope { label: end, body: maker.sequence(Block::ENTRY, Vec::new()) }];
        let jumps = maker.jumps;
        Self { arguments: vec![Shape::UNIFORM; f.params().len()], f, cfg, loops, tree, end, jumps }
    }
}

struct Maker<'f> {
    f: &'f Function,
    cfg: &'f Cfg,
    loops: &'f Loops,
    /// The labels that follow each block's own code, and those that follow the loop that it heads.
    merges: Table<Block, Vec<Block>>,
    exits: Table<Block, Vec<Block>>,
    labelled: Table<Block, bool>,
    jumps: usize,
}

impl Maker<'_> {
    fn place(&mut self, block: Block) {
        let above = self.cfg.dominator(block);
        match self.loops.around(above).take_while(|&id| !self.loops.contains(id, block)).last() {
            Some(left) => self.exits[self.loops.all[left].header].push(block),
            None if self.cfg.predecessors(block).len() > 1 && self.loops.headed_by(block).is_none() => {
                self.merges[above].push(block)
            }
            None => return,
        }
        self.labelled[block] = true;
    }

    /// Appends a block's code and all that it dominates.
    fn sequence(&mut self, block: Block, mut nodes: Vec<Node>) -> Vec<Node> {
        nodes.push(Node::Code(block));
        let labels = std::mem::take(&mut self.merges[block]);
        self.within(&labels, nodes, |maker, mut nodes| match &maker.f[block].terminator {
            Terminator::Jump(edge) => maker.follow(edge, nodes),
            Terminator::Branch(condition, edges) => {
                let mut arms = [0, 1].map(|n| (n == 0, maker.follow(&edges[n], Vec::new())));
                // A bare jump runs first, as it needs no test for an empty mask. Of two, the one that goes further.
                let urgency = |arm: &[Node]| {
                    if let [Node::Go { edge, .. }] = arm { 1 + maker.cfg.position(edge.target) } else { 0 }
                };
                if urgency(&arms[1].1) > urgency(&arms[0].1) {
                    arms.swap(0, 1);
                }
                nodes.push(Node::If { block, condition: *condition, arms });
                nodes
            }
            Terminator::Return(_) | Terminator::Unreachable => nodes,
        })
    }

    /// Appends what `inner` makes, inside a scope for each label, and after each scope the label's code.
    fn within(
        &mut self,
        labels: &[Block],
        mut nodes: Vec<Node>,
        inner: impl FnOnce(&mut Self, Vec<Node>) -> Vec<Node>,
    ) -> Vec<Node> {
        let Some((&last, others)) = labels.split_last() else { return inner(self, nodes) };
        let mut body = inner(self, Vec::new());
        for &label in others {
            body = self.sequence(label, vec![Node::Scope { label, body }]);
        }
        nodes.push(Node::Scope { label: last, body });
        self.sequence(last, nodes)
    }

    fn follow(&mut self, edge: &Edge, mut nodes: Vec<Node>) -> Vec<Node> {
        let target = edge.target;
        if self.labelled[target] {
            self.jumps += 1;
            nodes.push(Node::Go { number: self.jumps - 1, edge: edge.clone() });
            nodes
        } else if self.loops.headed_by(target).is_some() {
            self.labelled[target] = true;
            let labels = std::mem::take(&mut self.exits[target]);
            self.within(&labels, nodes, |maker, mut nodes| {
                nodes.push(Node::Loop { entry: edge.clone(), body: maker.sequence(target, Vec::new()) });
                nodes
            })
        } else {
            nodes.push(Node::Pass(edge.clone()));
            self.sequence(target, nodes)
        }
    }
}
