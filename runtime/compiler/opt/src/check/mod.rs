//! Checked mode: makes a kernel test what it is about to do, and report what is wrong.
//!
//! The tests are ordinary scalar code, so the widener makes them for a whole vector of work-items at once. Only a
//! work-item that fails one calls [`REPORT`](clforge_abi::support::REPORT).

mod barriers;
mod bounds;
mod calls;
mod extent;
mod finite;
mod objects;
mod operations;
mod races;
mod sites;
mod steering;
mod touch;
mod uninitialised;

use clforge_abi::Facts;
use clforge_abi::check::{CheckSet, Checks};
use clforge_abi::signature::KernelSignature;
use clforge_ir::{Binary, Builder, Function, Id, Module, Op, Target, Type, Value};

use self::sites::Sites;
use super::inline::bottom_up;
use crate::inline::inline;
use crate::memory::split_within_bounds;
use crate::ssa::{make_reducible, simplify};

/// Fills `kernel` as [`inline`] does, but with all of its calls inlined and the tests that the facts ask for added.
///
/// `barriers_agree` tells whether each barrier of a function is sure to be reached by all work-items or by none.
pub fn inline_checked(
    module: &Module,
    kernel: &mut Function,
    args: &[Value],
    signature: &KernelSignature,
    facts: &Facts,
    target: &Target,
    barriers_agree: impl Fn(&Function) -> bool,
) -> Result<Checks, String> {
    let (mut sites, checks) = (Sites { files: &module.files, checks: Checks::default() }, facts.checks);
    // The front end has run no pass. Built-ins must see which of their arguments are constants or parameters.
    let mut prepared = Module { globals: module.globals.clone(), ..Module::default() };
    for source in bottom_up(module, module.functions.get(&kernel.name).ok_or("it has no body")?) {
        let mut f = source.clone();
        if checks.uninitialised {
            uninitialised::prepare(&mut f, module, &mut sites);
        }
        operations::check_operations(&mut f, module, &mut sites, checks, target);
        to_registers(&mut f, checks);
        prepared.functions.insert(f.name.clone(), f);
    }
    let mut instrument = |f: &mut Function| {
        to_registers(f, checks);
        if checks.uninitialised {
            uninitialised::point_nowhere(f);
        }
        if checks.nan {
            finite::check_finite(f, &mut sites, checks);
        }
        let objects = objects::Objects::new(f, module, signature);
        if f.contains(|op| *op == Op::Barrier) && !barriers_agree(f) {
            barriers::check_barriers(f, &mut sites);
        }
        bounds::check_accesses(f, &objects, &mut sites, facts, target.sub_group_size);
        calls::name_callers(f, &mut sites);
        simplify(f);
        if checks.uninitialised {
            uninitialised::compute_masks(f);
            simplify(f);
        }
        sites.checks.objects = objects.described;
    };
    inline(&prepared, kernel, args, target, Some(&mut instrument))?;
    Ok(sites.checks)
}

fn to_registers(f: &mut Function, checks: CheckSet) {
    make_reducible(f);
    simplify(f);
    while split_within_bounds(f, checks.uninitialised) {
        simplify(f);
    }
}

/// Whether an operation is the stand-in or the hint with this name.
fn is(op: &Op, stand_in: &str) -> bool {
    matches!(op, Op::Support { name, .. } if **name == *stand_in)
}

/// Takes the stand-ins with these names out of a function.
fn remove(f: &mut Function, stand_ins: &[&str]) {
    for block in f.block_ids() {
        let is_kept = |&inst: &Value| !stand_ins.iter().any(|name| is(&f[inst].op, name));
        f[block].insts = f[block].insts.iter().copied().filter(is_kept).collect();
    }
}

/// The linear id that `id` gives along each dimension, and the product of the sizes that `size` gives.
fn linear_id(
    b: &mut Builder<'_>,
    ty: Type,
    id: impl Fn(&mut Builder<'_>, u8) -> Value,
    size: fn(u8) -> Id,
) -> (Value, Value) {
    let (mut linear, mut count) = (b.bits(ty, 0), b.bits(ty, 1));
    for dimension in 0..3 {
        let [id, size] = [id(b, dimension), b.id(size(dimension))].map(|wide| b.resize(wide, ty, false));
        let before = b.binary(Binary::Mul, id, count);
        (linear, count) = (b.binary(Binary::Add, linear, before), b.binary(Binary::Mul, count, size));
    }
    (linear, count)
}

/// The work-item's local linear id, and the size of its work-group, as `I32`s.
fn place_in_group(b: &mut Builder<'_>) -> (Value, Value) {
    linear_id(b, Type::I32, |b, dimension| b.id(Id::Local(dimension)), Id::LocalSize)
}
