//! Where a private object is only ever a copy of memory that cannot change, reads that memory instead.
//!
//! This spares each work-item its own copy of a table with an initialiser, or of a struct that the kernel was passed.

use clforge_ir::{Block, Function, Map, Op, Space, Value, rewrite};

use super::private_uses::{PrivateUses, Use};

/// The memory that is known not to change.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Originals {
    Constants,
    /// Also the structs that the function is passed, if it is a kernel.
    ConstantsAndArguments,
}

/// Returns whether it changed any.
pub fn read_in_place(f: &mut Function, originals: Originals) -> bool {
    if !f.contains(|op| matches!(op, Op::Copy { .. })) {
        return false;
    }
    let (old, cfg) = (&*f, f.cfg());
    let (mut private, defining) = (PrivateUses::new(old), old.defining_blocks());
    let source_of = |size: u64, uses: &[Use]| {
        let (copy, reads) = uses.split_first()?;
        let (Op::Copy { from, .. }, place) = (&old[copy.inst].op, private.place(old, copy)) else { return None };
        let source = old[copy.inst].args[1];
        let base = old.split_offset(source).0;
        let is_parameter = old[base].op == Op::Param && defining[base] == Block::ENTRY;
        let is_constant = *from == Space::Constant
            || matches!(old[base].op, Op::Data(_))
            || (originals == Originals::ConstantsAndArguments && is_parameter && *from == Space::Private);
        let is_whole = copy.writes && place.indices.is_empty() && (place.offset, copy.bytes) == (0, size);
        let follows = |read: &Use| !read.writes && cfg.dominates(defining[copy.inst], defining[read.inst]);
        (is_constant && is_whole && reads.iter().all(follows)).then_some(source)
    };
    let sources: Map<Value, Value> =
        private.allocas.iter().filter_map(|(&alloca, (size, uses))| Some((alloca, source_of(*size, uses)?))).collect();
    if sources.is_empty() {
        return false;
    }
    private.retain(|alloca, _| sources.contains_key(&alloca));
    *f = rewrite(old, |copier, b, value| {
        let inst = &old[value];
        let (op, argument) = match inst.op {
            Op::Index(_) | Op::Copy { .. } if private.places.contains_key(&inst.args[0]) => {
                return Some(b.undefined(inst.ty));
            }
            Op::Load(_) => (Op::Load(Space::Constant.into()), 0),
            Op::Copy { to, .. } => (Op::Copy { to, from: Space::Constant }, 1),
            _ => return None,
        };
        let place = private.places.get(&inst.args[argument])?;
        let mut address = copier.value(b, sources[&place.root]);
        for &(index, scale) in &place.indices {
            let index = copier.value(b, index);
            address = b.index(address, index, scale);
        }
        let mut args = copier.args(b, value);
        args[argument] = b.offset(address, place.offset);
        Some(b.push(op, inst.ty, &args))
    });
    // What was a copy of a copy is now a copy of constant memory.
    read_in_place(f, Originals::Constants);
    true
}
