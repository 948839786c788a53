//! Makes the local variables of a work-group of one private, and its barriers mere fences.
//!
//! Libraries such as hashcat give a CPU groups of one, and keep each work-item's tables in local memory. With those private,
//! nothing ties the kernel to its groups, so work-items of several can share a vector.

use clforge_ir::alias::Origin;
use clforge_ir::{Access, Function, Op, Space, Value, rewrite};

/// Does nothing if an access may reach a local argument, or if anything might ask for an address's space.
pub fn privatize_locals(f: &mut Function) {
    let (old, origins) = (&*f, f.origins());
    let is_variable = |value: Value| matches!(old[value].op, Op::Alloca { space: Space::Local, .. });
    let allows = |inst: Value| match old[inst].op {
        Op::Load(Access { space, .. }) | Op::Store(Access { space, .. }) | Op::Atomic(_, space) => match space {
            Space::Local => matches!(origins[old[inst].args[0]], Origin::Object(object) if is_variable(object)),
            _ => space != Space::Generic,
        },
        Op::SubGroup(_) => false,
        ref op => matches!(op, Op::Fence(_) | Op::Barrier) || !op.has_effect(),
    };
    let has_work = old.contains(|op| *op == Op::Barrier) || old.uses().any(|(_, value)| is_variable(value));
    if !has_work || !old.insts().all(allows) {
        return;
    }
    let private = |access: Access| Access { space: Space::Private, ..access };
    *f = rewrite(old, |copier, b, value| {
        let mut op = match old[value].op {
            Op::Load(access) if access.space == Space::Local => Op::Load(private(access)),
            Op::Store(access) if access.space == Space::Local => Op::Store(private(access)),
            Op::Atomic(operation, Space::Local) => Op::Atomic(operation, Space::Private),
            Op::Barrier => Op::Fence(false),
            ref op => Some(op.clone()).filter(|_| is_variable(value))?,
        };
        if let Op::Alloca { space, .. } = &mut op {
            *space = Space::Private;
        }
        let args = copier.args(b, value);
        Some(b.push(op, old[value].ty, &args))
    });
}
