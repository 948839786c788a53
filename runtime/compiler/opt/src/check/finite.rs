//! Finds the operations that make a NaN or an infinity from finite values.
//!
//! A test of each operation would cost several times the operation. But a sum or a product is finite only if its operands
//! are, so one quick test serves a whole run of them, and only where that fails is each one looked at:
//!
//! ```text
//! p = x * y
//! s = p + z
//! if s is not finite:
//!     if p is not finite, but x and y are: report the product
//!     if s is not finite, but p and z are: report the sum
//! ```

use clforge_abi::check::{CheckSet, Test};
use clforge_ir::{Binary, Builder, Compare, Function, Op, Set, Type, Unary, Value};

use super::sites::{Sites, Subject};
use super::uninitialised::if_meant;
use super::{calls, is};

/// `(passes_on: BOOL, result, operands...)`: a stand-in for the test of one operation of the source. If it `passes_on`,
/// its result is finite only if all of its operands are.
const FINITE: &str = "finite";
/// The most operations that share a quick test. All their values must be kept until then.
const RUN: usize = 32;

/// Asks for the test of an operation that has just been built.
pub fn note(b: &mut Builder<'_>, op: &Op, operands: &[Value], result: Value) {
    let passes_on = b.boolean(!matches!(op, Op::Binary(Binary::FDiv) | Op::Result(_)));
    let floats: Vec<Value> = operands.iter().copied().filter(|&operand| b.ty(operand).is_float()).collect();
    if !floats.is_empty() {
        b.push(
            Op::Support { name: FINITE.into(), pure: false },
            Type::VOID,
            &[&[passes_on, result], &floats[..]].concat(),
        );
    }
}

/// Builds the tests, once the function's variables are in registers. Leaves none of the stand-ins.
pub fn check_finite(f: &mut Function, sites: &mut Sites<'_>, checks: CheckSet) {
    for &block in &f.cfg().order {
        let (insts, terminator) = (std::mem::take(&mut f[block].insts), std::mem::take(&mut f[block].terminator));
        let (b, mut run) = (&mut Builder::new(f, block), Vec::new());
        for inst in insts {
            if run.len() == RUN || calls::is_boundary(&b.f[inst].op) || b.f[inst].op == Op::Barrier {
                check_run(b, sites, checks, &std::mem::take(&mut run));
            }
            if is(&b.f[inst].op, FINITE) { run.push(inst) } else { b.append(inst) }
        }
        check_run(b, sites, checks, &run);
        b.end(terminator);
    }
}

fn check_run(b: &mut Builder<'_>, sites: &mut Sites<'_>, checks: CheckSet, run: &[Value]) {
    if run.is_empty() {
        return;
    }
    // An operation's result, and then its operands.
    let values = |b: &Builder<'_>, inst: Value| -> Vec<Value> {
        b.f[inst].args[1..].iter().map(|&value| b.f.before_canonical(value)).collect()
    };
    // A result needs no quick test of its own if a later operation passes it on.
    let (mut covered, mut sums) = (Set::default(), Vec::<Value>::new());
    for &inst in run.iter().rev() {
        let values = values(b, inst);
        b.location = b.f[inst].location;
        if covered.insert(values[0]) {
            match sums.iter_mut().find(|sum| b.ty(**sum) == b.ty(values[0])) {
                Some(sum) => *sum = b.binary(Binary::FAdd, *sum, values[0]),
                None => sums.push(values[0]),
            }
        }
        if b.f.constant(b.f[inst].args[0]) == Some(1) {
            covered.extend(&values[1..]);
        }
    }
    let is_fine = are_finite(b, &sums);
    let is_suspect = b.not(is_fine);
    let is_suspect = b.unary(Unary::Unlikely, is_suspect);
    b.if_then(is_suspect, |b| {
        for &inst in run {
            let values = values(b, inst);
            b.location = b.f[inst].location;
            let (is_fine, was_fine) = (are_finite(b, &values[..1]), are_finite(b, &values[1..]));
            let is_spoilt = b.not(is_fine);
            let fails = b.binary(Binary::And, is_spoilt, was_fine);
            let (fails, is_nan) = (if_meant(b, fails, checks), b.compare(Compare::FUnordered, values[0], values[0]));
            let subject = Subject { offset: b.resize(is_nan, Type::I64, false), ..Subject::none(b) };
            sites.report_if(b, fails, Test::Finite, Some(subject));
        }
    });
}

fn are_finite(b: &mut Builder<'_>, values: &[Value]) -> Value {
    values.iter().fold(b.boolean(true), |all, &x| {
        let (size, infinity) = (b.unary(Unary::FAbs, x), b.float(b.ty(x), f64::INFINITY));
        let is_finite = b.compare(Compare::FLt, size, infinity);
        b.binary(Binary::And, all, is_finite)
    })
}
