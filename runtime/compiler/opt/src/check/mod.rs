//! Checked mode: makes a kernel test what it is about to do, and report what is wrong.
//!
//! The tests are ordinary scalar code, so the widener makes them for a whole vector of work-items at once. Only a
//! work-item that fails one calls [`support::REPORT`].

mod barriers;
mod bounds;
mod objects;
mod shadow;

use clforge_abi::check::{Checks, Object, Site, Test};
use clforge_abi::signature::KernelSignature;
use clforge_abi::support;
use clforge_ir::{Builder, Compare, Function, Id, Location, Module, Op, Target, Type, Value, rewrite};

use super::inline::bottom_up;
use crate::inline::inline;
use crate::memory::split_within_bounds;
use crate::ssa::{make_reducible, simplify};

/// Fills `kernel` as [`inline`] does, but with all of its calls inlined and every test added.
///
/// `barriers_agree` tells whether each barrier of a function is sure to be reached by all work-items or by none.
pub fn inline_checked(
    module: &Module,
    kernel: &mut Function,
    args: &[Value],
    signature: &KernelSignature,
    target: &Target,
    barriers_agree: impl Fn(&Function) -> bool,
) -> Result<Checks, String> {
    let mut sites = Sites { files: &module.files, all: Vec::new() };
    // The front end has run no pass. Built-ins must see which of their arguments are constants or parameters.
    let mut prepared = Module { globals: module.globals.clone(), ..Module::default() };
    for source in bottom_up(module, module.functions.get(&kernel.name).ok_or("it has no body")?) {
        let mut f = source.clone();
        // First, since a division of constants does not survive folding.
        check_divisions(&mut f, &mut sites);
        to_registers(&mut f);
        prepared.functions.insert(f.name.clone(), f);
    }
    let mut described = Vec::new();
    let mut instrument = |f: &mut Function| {
        to_registers(f);
        let objects = objects::Objects::new(f, module, signature);
        if f.contains(|op| *op == Op::Barrier) && !barriers_agree(f) {
            barriers::check_barriers(f, &mut sites);
        }
        bounds::check_accesses(f, &objects, &mut sites, target.sub_group_size);
        simplify(f);
        described = objects.described;
    };
    inline(&prepared, kernel, args, target, Some(&mut instrument))?;
    Ok(Checks { sites: sites.all, objects: described })
}

fn to_registers(f: &mut Function) {
    make_reducible(f);
    simplify(f);
    while split_within_bounds(f) {
        simplify(f);
    }
}

fn check_divisions(f: &mut Function, sites: &mut Sites<'_>) {
    let old = &*f;
    *f = rewrite(old, |copier, b, value| {
        if matches!(old[value].op, Op::Binary(operation) if operation.divides()) {
            let divisor = copier.value(b, old[value].args[1]);
            let is_zero = b.compare_with(Compare::Eq, divisor, 0);
            sites.report_if(b, is_zero, Test::Division, None);
        }
        None
    });
}

/// The bytes that a failed test is about.
#[derive(Clone, Copy)]
struct Subject {
    object: Value,
    offset: Value,
    bytes: Value,
}

struct Sites<'m> {
    files: &'m [String],
    all: Vec<Site>,
}

fn place_name(files: &[String], location: Location) -> String {
    let file = files.get(location.file as usize).filter(|_| location.line > 0);
    file.map_or_else(|| "an unknown line".into(), |file| format!("{file}:{}", location.line))
}

impl Sites<'_> {
    /// Reports a failure at the builder's location. Yields whether there have been so many that work-items should stop.
    fn report(&mut self, b: &mut Builder<'_>, test: Test, subject: Option<Subject>) -> Value {
        let (site, zero) = (b.bits(Type::I32, self.all.len() as u64), b.bits(Type::I64, 0));
        self.all.push(Site { test, place: place_name(self.files, b.location) });
        let Subject { object, offset, bytes } = subject.unwrap_or(Subject { object: zero, offset: zero, bytes: zero });
        let [x, y, z] = [0, 1, 2].map(|dimension| b.id(Id::Global(dimension)));
        let (state, op) =
            (b.push(Op::State, Type::PTR, &[]), Op::Support { name: support::REPORT.into(), pure: false });
        let stop = b.push(op, Type::I32, &[state, site, object, offset, bytes, x, y, z]);
        b.compare_with(Compare::Ne, stop, 0)
    }

    fn report_if(&mut self, b: &mut Builder<'_>, fails: Value, test: Test, subject: Option<Subject>) {
        b.if_then(fails, |b| _ = self.report(b, test, subject));
    }
}

/// The work-item's local linear id, and the size of its work-group, as `I32`s.
fn place_in_group(b: &mut Builder<'_>) -> (Value, Value) {
    use clforge_ir::Binary::{Add, Mul};
    let (mut linear, mut count) = (b.bits(Type::I32, 0), b.bits(Type::I32, 1));
    for dimension in 0..3 {
        let [id, size] = [Id::Local(dimension), Id::LocalSize(dimension)].map(|id| {
            let wide = b.id(id);
            b.resize(wide, Type::I32, false)
        });
        let before = b.binary(Mul, id, count);
        (linear, count) = (b.binary(Add, linear, before), b.binary(Mul, count, size));
    }
    (linear, count)
}
