//! Finds uses of values that nothing wrote.
//!
//! Each value has a *mask*, with a one for each bit that is uninitialised, and each byte of memory has a *mark*, with a
//! one for each bit that is not. Such bits may be copied and computed with. They are a fault only where they decide a
//! branch of the source or an address, or are stored as a result.
//!
//! 1. [`prepare`] fills each private variable with an [`UNWRITTEN`] byte, at the start and at its declaration, and
//!    [`require`]s each branch's condition. Built-ins are inlined afterwards, so their own branches do not count.
//! 2. [`Marks`] makes loads and stores carry masks, and turns each requirement into a test of [`mask_of`] its value.
//! 3. [`compute_masks`] computes the masks beside the values, and so removes the stand-ins of the first two steps.
//!
//! Only the values that [`spread`] finds a way to get any code. In most kernels that is none.

mod marks;
mod masks;

use clforge_abi::check::{CheckSet, Test, Use, hint};
use clforge_ir::mangling::Prototype;
use clforge_ir::{
    Binary, Block, Builder, Cast, Compare, Function, Module, Op, Space, Table, Terminator, Type, Value, rewrite,
};
pub use marks::Marks;
pub use masks::compute_masks;

use super::is;
use super::objects::describe;
use super::sites::Sites;

/// `(description)`: a byte of the private variable that this text describes, before anything has written it. Like the
/// next three it is a stand-in, and no function of the run time has its name.
const UNWRITTEN: &str = "unwritten byte";
/// `(value, mask)`: the value, with this mask.
const TAINTED: &str = "tainted value";
/// `(value)`: its mask.
const MASK_OF: &str = "mask of";
/// `(value, site: I32)`: fails that test if the value's mask is not zero.
const REQUIRE: &str = "require initialised";

fn tainted(b: &mut Builder<'_>, value: Value, mask: Value) -> Value {
    b.push(Op::Support { name: TAINTED.into(), pure: true }, b.ty(value), &[value, mask])
}

fn mask_of(b: &mut Builder<'_>, value: Value) -> Value {
    b.push(Op::Support { name: MASK_OF.into(), pure: true }, b.ty(value).as_integer(), &[value])
}

fn is_initialised(b: &mut Builder<'_>, value: Value) -> Value {
    let mask = mask_of(b, value);
    b.compare_with(Compare::Eq, mask, 0)
}

/// A test's failure, unless that comes from uninitialised bits: what happens to a vector's unused component is no fault.
pub fn if_meant(b: &mut Builder<'_>, fails: Value, checks: CheckSet) -> Value {
    let is_meant = if checks.uninitialised { is_initialised(b, fails) } else { b.boolean(true) };
    b.binary(Binary::And, fails, is_meant)
}

/// Makes it a fault, at the builder's location, if any bit of the value is uninitialised.
pub fn require(b: &mut Builder<'_>, sites: &mut Sites<'_>, value: Value, purpose: Use) {
    let site = b.bits(Type::I32, sites.add(b.location, Test::Initialised(purpose)) as u64);
    b.push(Op::Support { name: REQUIRE.into(), pure: false }, Type::VOID, &[value, site]);
}

/// Takes a function as the reader made it.
pub fn prepare(f: &mut Function, module: &Module, sites: &mut Sites<'_>) {
    let old = &*f;
    *f = rewrite(old, |copier, b, value| {
        let variable = is(&old[value].op, hint::DECLARED).then(|| copier.value(b, old[value].args[0]))?;
        unwrite(b, module, variable);
        None
    });
    let first_insts = std::mem::take(&mut f[Block::ENTRY].insts);
    let b = &mut Builder::new(f, Block::ENTRY);
    for alloca in b.f.value_ids().filter(|&value| matches!(b.f[value].op, Op::Alloca { .. })).collect::<Vec<_>>() {
        unwrite(b, module, alloca);
    }
    first_insts.into_iter().for_each(|inst| b.append(inst));
    let cfg = b.f.cfg();
    for &block in &cfg.order {
        if let Terminator::Branch(condition, _) = b.f[block].terminator {
            b.switch_to(block);
            // The condition of `while (x && y)` has no line of its own, but the blocks that compute it do.
            let before = cfg.predecessors(block).iter().flat_map(|&from| b.f[from].insts.last());
            let placed = [&condition].into_iter().chain(before).find(|&&value| b.f[value].location.line > 0);
            b.location = b.f[*placed.unwrap_or(&condition)].location;
            require(b, sites, condition, Use::Branch);
        }
    }
}

/// Takes the value from a private variable.
fn unwrite(b: &mut Builder<'_>, module: &Module, variable: Value) {
    let Some((Space::Private, size @ 1.., mut description)) = describe(b.f, module, variable) else { return };
    // This is where clang keeps what a function is to return.
    if matches!(&b.f[variable].op, Op::Alloca { name: Some(name), .. } if **name == *"retval")
        && !b.f.returns.is_empty()
    {
        let name = Prototype::parse(&b.f.name).map_or(&*b.f.name, |prototype| prototype.name);
        description = format!("the result of `{name}`");
    }
    let (text, size) = (b.push(Op::Data(description.into_bytes().into()), Type::PTR, &[]), b.bits(Type::I64, size));
    let garbage = b.push(Op::Support { name: UNWRITTEN.into(), pure: true }, Type::I8, &[text]);
    b.push(Op::Fill(Space::Private), Type::VOID, &[variable, garbage, size]);
}

/// Makes each pointer that nothing wrote a null one with an unwritten offset. As a pointer from an integer it would
/// cost the variable that it is the first value of its object.
pub fn point_nowhere(f: &mut Function) {
    let old = &*f;
    *f = rewrite(old, |copier, b, value| {
        (old[value].op == Op::Cast(Cast::Bits) && old[value].ty == Type::PTR).then_some(())?;
        let bits = old[value].args[0];
        let byte =
            (old[bits].op == Op::Binary(Binary::Mul)).then(|| old.before_casts(old[bits].args[0], |_, _| true))?;
        is(&old[byte].op, UNWRITTEN).then(|| {
            let (null, offset) = (b.bits(Type::PTR, 0), copier.value(b, bits));
            b.index(null, offset, 1)
        })
    });
}

/// For each value, the union of what `seed` gives for it and for all that it is computed from.
fn spread(f: &Function, mut seed: impl FnMut(Value) -> u64) -> Table<Value, u64> {
    let (cfg, incoming, mut found) = (f.cfg(), f.incoming(), f.per_value(0));
    let values = || cfg.order.iter().flat_map(|&block| f[block].params.iter().chain(&f[block].insts)).copied();
    values().for_each(|value| found[value] = seed(value));
    let mut changed = true;
    while std::mem::take(&mut changed) {
        for value in values() {
            let inputs = match &f[value].op {
                Op::Param => &incoming[value][..],
                op if (op.is_pure() && !is(op, MASK_OF)) || matches!(op, Op::SubGroup(_)) => &f[value].args,
                _ => continue,
            };
            let all = inputs.iter().fold(found[value], |all, &input| all | found[input]);
            changed |= std::mem::replace(&mut found[value], all) != all;
        }
    }
    found
}
