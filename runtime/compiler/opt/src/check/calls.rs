//! Tells each test in a helper function which calls lead to it.
//!
//! Before inlining, each call gets a stand-in on either side. Afterwards a walk over the code knows which calls are open.

use clforge_abi::support::REPORT;
use clforge_ir::{Block, Builder, Function, Location, Op, Type, Value};

use super::sites::{Sites, place};
use super::{is, remove};

const ENTER: &str = "enter call";
const LEAVE: &str = "leave call";
/// The most calls that a report lists.
const LISTED: usize = 8;
/// Which argument of [`REPORT`] is the site's number.
const SITE: usize = 1;

/// Builds a call to one of the program's functions between the two stand-ins.
pub fn enclose(b: &mut Builder<'_>, call: impl FnOnce(&mut Builder<'_>) -> Value) -> Value {
    b.push(Op::Support { name: ENTER.into(), pure: false }, Type::VOID, &[]);
    let call = call(b);
    b.push(Op::Support { name: LEAVE.into(), pure: false }, Type::VOID, &[]);
    call
}

/// Whether a call starts or ends here.
pub fn is_boundary(op: &Op) -> bool {
    is(op, ENTER) || is(op, LEAVE)
}

/// Gives each report within a call a site of its own, which lists the callers. Leaves none of the stand-ins.
pub fn name_callers(f: &mut Function, sites: &mut Sites<'_>) {
    let (mut pending, mut is_seen) = (vec![(Block::ENTRY, Vec::<Location>::new())], f.per_block(false));
    while let Some((block, mut open)) = pending.pop() {
        if std::mem::replace(&mut is_seen[block], true) {
            continue;
        }
        for inst in f[block].insts.clone() {
            match &f[inst].op {
                op if is(op, ENTER) => open.push(f[inst].location),
                op if is(op, LEAVE) => _ = open.pop(),
                op if is(op, REPORT) && !open.is_empty() => {
                    let number = f.constant(f[inst].args[SITE]).expect("a site's number is a constant");
                    let mut site = sites.checks.sites[number as usize].clone();
                    site.callers = open.iter().rev().take(LISTED).map(|&call| place(sites.files, call)).collect();
                    f[inst].args[SITE] = f.create(Op::Const(sites.checks.sites.len() as u64), Type::I32, &[]);
                    sites.checks.sites.push(site);
                }
                _ => {}
            }
        }
        pending.extend(f[block].terminator.edges().iter().map(|edge| (edge.target, open.clone())));
    }
    remove(f, &[ENTER, LEAVE]);
}
