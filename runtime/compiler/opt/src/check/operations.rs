//! Tests the operands and results of the source's own operations, before built-ins are inlined and constants folded.

use clforge_abi::check::{CheckSet, Test, Use, hint};
use clforge_builtins::image_access;
use clforge_ir::{Binary, Builder, Cast, Compare, Function, Module, Op, Target, Type, Unary, Value, rewrite};

use super::races::note_barrier_flags;
use super::sites::{Sites, Subject};
use super::uninitialised::{if_meant, require};
use super::{calls, finite, is};

/// Parts of the names of the built-ins whose results come from memory or from other work-items.
const FETCHING: [&str; 3] = ["_image", "group_", "atom"];

pub fn check_operations(f: &mut Function, module: &Module, sites: &mut Sites<'_>, checks: CheckSet, target: &Target) {
    let (old, mut tests) = (&*f, Tests { sites, checks });
    let builtin = |call: Value| match &old[call].op {
        Op::Call(name) if !module.functions.contains_key(name) => Some(name),
        _ => None,
    };
    *f = rewrite(old, |copier, b, value| {
        let inst = &old[value];
        // What the operands are arguments of, if the value might be a NaN or an infinity that they are not.
        let computation = match inst.op {
            Op::Binary(operation) if operation.divides() => {
                let divisor = copier.value(b, inst.args[1]);
                let is_zero = b.compare_with(Compare::Eq, divisor, 0);
                tests.report_if(b, is_zero, Test::Division, None);
                return None;
            }
            Op::Call(_) => {
                let Some(name) = builtin(value) else { return Some(calls::enclose(b, |b| copier.copy(b, value))) };
                let args = copier.args(b, value);
                tests.check_image_access(b, target, name, &args);
                if checks.races {
                    note_barrier_flags(b, name, &args);
                }
                return None;
            }
            ref op if checks.arrays && is(op, hint::SUBSCRIPT) => {
                let [offset, bytes, writes] = [0, 1, 2].map(|n| copier.value(b, inst.args[n]));
                let (is_outside, writes) = (b.compare(Compare::ULe, bytes, offset), b.f.constant(writes) == Some(1));
                let subject = Subject { offset, bytes, ..Subject::none(b) };
                tests.report_if(b, is_outside, Test::Subscript { writes }, Some(subject));
                return None;
            }
            _ if !checks.nan || !inst.ty.is_float() => return None,
            Op::Binary(Binary::FAdd | Binary::FSub | Binary::FMul | Binary::FDiv) | Op::Fma | Op::MulAdd => value,
            Op::Unary(Unary::Sqrt) | Op::Cast(Cast::FloatResize) => value,
            Op::Result(_) => {
                let name = builtin(inst.args[0])?;
                Some(inst.args[0]).filter(|_| !FETCHING.iter().any(|part| name.contains(part)))?
            }
            _ => return None,
        };
        let (operands, result) = (copier.args(b, computation), copier.copy(b, value));
        finite::note(b, &inst.op, &operands, result);
        Some(result)
    });
}

struct Tests<'a, 'm> {
    sites: &'a mut Sites<'m>,
    checks: CheckSet,
}

impl Tests<'_, '_> {
    fn report_if(&mut self, b: &mut Builder<'_>, fails: Value, test: Test, subject: Option<Subject>) {
        let fails = if_meant(b, fails, self.checks);
        self.sites.report_if(b, fails, test, subject);
    }

    fn check_image_access(&mut self, b: &mut Builder<'_>, target: &Target, name: &str, args: &[Value]) {
        let is_wanted = (self.checks.images || self.checks.uninitialised) && name.contains("_image");
        let Some(access) = is_wanted.then(|| image_access(b, target, name, args)).flatten() else { return };
        for coordinate in access.coordinates {
            if self.checks.uninitialised {
                require(b, self.sites, coordinate.index, Use::Address);
            }
            if self.checks.images {
                let [offset, bytes] = [coordinate.index, coordinate.size].map(|n| b.resize(n, Type::I64, true));
                let subject = Subject { offset, bytes, ..Subject::none(b) };
                let test = Test::Coordinate { writes: access.stored.is_some(), axis: coordinate.axis };
                self.report_if(b, coordinate.is_outside, test, Some(subject));
            }
        }
        if let Some(stored) = access.stored.filter(|_| self.checks.uninitialised) {
            require(b, self.sites, stored, Use::Result);
        }
    }
}
