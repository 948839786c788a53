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
use clforge_ir::{Block, Function, Op, Set, Space, SubGroup, Type, Value};

/// Puts a barrier after each plain write to shared memory, and at the start of two kinds of block:
///
/// - The entry, so that a kernel runs in sub-groups even if only its callees write.
/// - The exits of a loop that writes. What a work-item last read there is stale if others have gone on without it.
pub fn lock_step(f: &mut Function) {
    let origins = f.origins();
    let is_private = |f: &Function, write: Value| match origins[f[write].args[0]] {
        Origin::Object(object) => matches!(f[object].op, Op::Alloca { space: Space::Private, .. }),
        _ => false,
    };
    let writes = |&inst: &Value| f[inst].op.has_effect() && !(is_plain_write(&f[inst].op) && is_private(f, inst));
    let (loops, mut starts) = (f.loops(), Set::from_iter([Block::ENTRY]));
    for (id, body) in loops.all.iter().map(|it| &it.blocks).enumerate() {
        if body.iter().any(|&block| f[block].insts.iter().any(writes)) {
            let targets = body.iter().flat_map(|&block| f[block].terminator.edges()).map(|edge| edge.target);
            starts.extend(targets.filter(|&target| !loops.contains(id, target)));
        }
    }
    for &block in &f.cfg().order {
        let mut insts = Vec::new();
        let barrier = |f: &mut Function| f.create(Op::SubGroup(SubGroup::Barrier), Type::VOID, &[]);
        insts.extend(starts.contains(&block).then(|| barrier(f)));
        for inst in std::mem::take(&mut f[block].insts) {
            insts.push(inst);
            if is_plain_write(&f[inst].op) && !is_private(f, inst) {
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
