//! Drops what a work-group of one has no use for: barriers, and stores to local memory that nothing reads.
//!
//! Libraries run their kernels for GPUs that way on a CPU. Without those, the loops around them can run in vectors.

use clforge_ir::{Function, Op, Space};

/// Returns whether it dropped anything.
pub fn lone_work_item(f: &mut Function) -> bool {
    let may_read_local = |op: &Op| match *op {
        Op::Load(access) => matches!(access.space, Space::Local | Space::Generic),
        Op::Atomic(_, space) => space != Space::Global,
        Op::Store(_) | Op::Barrier | Op::Fence(_) => false,
        _ => op.has_effect(),
    };
    let (is_read, before) = (f.contains(may_read_local), f.size());
    // A barrier also orders what other work-groups can see: atomics, and the loads of a loop that waits for those groups.
    let orders = f.contains(|op| matches!(op, Op::Atomic(..) | Op::Support { pure: false, .. } | Op::Call(_)));
    for block in f.block_ids() {
        let mut insts = std::mem::take(&mut f[block].insts);
        insts.retain(|&inst| match f[inst].op {
            Op::Store(access) => is_read || access.space != Space::Local,
            ref op => orders || *op != Op::Barrier,
        });
        f[block].insts = insts;
    }
    f.size() < before
}
