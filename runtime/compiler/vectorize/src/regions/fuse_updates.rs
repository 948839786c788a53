//! Makes one update of a load, an operation and a store at a private address that differs among lanes.
//!
//! `counts[n] += 1` would take a gather and a scatter. An update is made for one lane after another, like an atomic but
//! with no lock, in a third of the time.
//!
//! ```text
//! old = Load(Private) p
//! new = Add old, 1              =>     Atomic(Update(Add), Private) p, 1
//! Store(Private) p, new
//! ```

use clforge_ir::{Access, Atomic, Binary, Function, Map, Op, Space, Type, Value, rewrite};

use crate::analysis::{Divergence, Structured};

/// The most instructions from the load to the store.
const REACH: usize = 32;

/// A store that is to become an update.
pub struct Update {
    operation: Binary,
    operand: Value,
}

/// The stores that put back an integer which has been changed by one operation, and is of no other use.
pub fn private_updates(f: &Function) -> Map<Value, Update> {
    let mut uses = f.per_value(0u32);
    f.uses().for_each(|(_, value)| uses[value] += 1);
    let is_plain = |access: Access| access.space == Space::Private && !access.volatile;
    let update = |store: Value, earlier: &[Value]| {
        use Binary::*;
        let &[address, new] = &f[store].args[..] else { return None };
        let (&Op::Binary(operation @ (Add | Sub | And | Or | Xor | SMin | SMax | UMin | UMax)), &[x, y]) =
            (&f[new].op, &f[new].args[..])
        else {
            return None;
        };
        (matches!(f[store].op, Op::Store(access) if is_plain(access)) && uses[new] == 1 && f[new].ty != Type::BOOL)
            .then_some(())?;
        let mut unchanged = earlier.iter().rev().take(REACH).take_while(|&&inst| !f[inst].op.has_effect());
        let is_old = |&&inst: &&Value| {
            matches!(f[inst].op, Op::Load(access) if is_plain(access)) && f[inst].args[0] == address && uses[inst] == 1
        };
        let &old = unchanged.find(is_old)?;
        let operand = if x == old { y } else { Some(x).filter(|_| y == old && operation.commutes())? };
        Some((store, Update { operation, operand }))
    };
    let in_block = |insts: &[Value]| (0..insts.len()).filter_map(|n| update(insts[n], &insts[..n])).collect::<Vec<_>>();
    f.blocks().flat_map(|block| in_block(&block.insts)).collect()
}

/// The region's code with those of the `updates` fused that would be scattered, if there are any. Their loads are left dead.
pub fn fuse_updates(code: &Structured, mut updates: Map<Value, Update>, divergence: &Divergence) -> Option<Function> {
    let old = &code.f;
    let is_scattered =
        |address: Value| divergence.shape_if_reached(address).is_some_and(|shape| shape.stride.is_none());
    updates.retain(|&store, _| is_scattered(old[store].args[0]));
    (!updates.is_empty()).then(|| {
        rewrite(old, |copier, b, value| {
            let &Update { operation, operand } = updates.get(&value)?;
            let args = [old[value].args[0], operand].map(|arg| copier.value(b, arg));
            b.push(Op::Atomic(Atomic::Update(operation), Space::Private), old[operand].ty, &args);
            Some(b.undefined(Type::VOID))
        })
    })
}
