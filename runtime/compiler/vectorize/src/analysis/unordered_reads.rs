//! Finds out whether a kernel may read local memory with no barrier since it wrote there.
//!
//! ```c
//! sizes[id] = given[id];
//! if (id == 0) total = sizes[0] + sizes[1];    // right only if work-item 1 has kept in step
//! ```
//!
//! Addresses are not compared, so a work-item that reads back its own element counts too.

use clforge_ir::{Block, Function, Op, Set, Space, SubGroup};

/// Whether some path leads from a write of local memory to a read of it, and passes no barrier.
pub fn has_unordered_read(f: &Function) -> bool {
    // A block is visited at most twice: with a write behind it, and without.
    let mut pending = vec![(Block::ENTRY, false)];
    let mut seen = Set::from_iter(pending.clone());
    while let Some((block, mut has_written)) = pending.pop() {
        for op in f[block].insts.iter().map(|&inst| &f[inst].op) {
            if has_written && reads_local(op) {
                return true;
            }
            let is_barrier = matches!(op, Op::Barrier | Op::SubGroup(SubGroup::Barrier));
            has_written = (has_written && !is_barrier) || writes_local(op);
        }
        let next = f[block].terminator.edges().iter().map(|edge| (edge.target, has_written));
        pending.extend(next.filter(|&visit| seen.insert(visit)));
    }
    false
}

fn reads_local(op: &Op) -> bool {
    match *op {
        Op::Load(access) => access.space == Space::Local,
        _ => matches!(op, Op::Copy { from: Space::Local, .. }),
    }
}

fn writes_local(op: &Op) -> bool {
    match *op {
        Op::Store(access) => access.space == Space::Local,
        _ => matches!(op, Op::Copy { to: Space::Local, .. } | Op::Fill(Space::Local)),
    }
}
