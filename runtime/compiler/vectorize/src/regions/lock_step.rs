//! Makes each write to shared memory visible to the whole sub-group before any of its work-items goes on, as on a GPU.
//!
//! ```c
//! if (id < 16) sums[id] += sums[id + 16];
//! if (id < 8) sums[id] += sums[id + 8];    // reads what another work-item has just written
//! ```
//!
//! A sub-group is one vector, so its work-items already run each instruction together. What remains is to keep later passes
//! from moving accesses that they can tell apart for one work-item. A sub-group's barrier does that, and costs nothing.

use clforge_ir::alias::Origin;
use clforge_ir::{Block, Function, Op, Space, SubGroup, Type, Value};

/// The function also starts with a barrier, so that a kernel runs in sub-groups even if only its callees write.
pub fn lock_step(f: &mut Function) {
    let origins = f.origins();
    let is_private = |f: &Function, address: Value| match origins[address] {
        Origin::Object(object) => matches!(f[object].op, Op::Alloca { space: Space::Private, .. }),
        _ => false,
    };
    for &block in &f.cfg().order {
        let mut insts = Vec::new();
        let barrier = |f: &mut Function| f.create(Op::SubGroup(SubGroup::Barrier), Type::VOID, &[]);
        insts.extend((block == Block::ENTRY).then(|| barrier(f)));
        for inst in std::mem::take(&mut f[block].insts) {
            insts.push(inst);
            if is_plain_write(&f[inst].op) && !is_private(f, f[inst].args[0]) {
                insts.push(barrier(f));
            }
        }
        f[block].insts = insts;
    }
}

/// Whether it is a plain store, or becomes some. No access moves across any other kind of write.
fn is_plain_write(op: &Op) -> bool {
    match op {
        Op::Store(access) => !access.volatile,
        Op::Copy { .. } | Op::Fill(_) => true,
        _ => false,
    }
}
