//! Tells how a kernel was vectorised: its tile, and the source lines that run slowly in it.

use std::collections::BTreeSet;
use std::fmt::Write;

use clforge_ir::{Location, Module, Op, Value};

use super::access::{Method, Transfer};
use super::choose::Choice;
use super::widen::{Analysed, combination};

pub fn report(module: &Module, kernel: &str, choice: &Choice, disjoint: bool) -> String {
    let mut notes: BTreeSet<(Location, String)> = BTreeSet::new();
    for code in choice.arrangement.regions.iter().filter(|_| choice.tile.lanes > 1) {
        let region = choice.arrangement.analyse(code, choice.tile, disjoint);
        for transfer in region.transfers.values().flatten() {
            notes.extend(of_transfer(&region, transfer).map(|note| (code.f[transfer.members[0].1].location, note)));
        }
        for inst in code.f.insts() {
            notes.extend(
                serial_cause(&region, inst)
                    .map(|cause| (code.f[inst].location, format!("one lane at a time: {cause}"))),
            );
        }
    }
    let mut text = format!("kernel {kernel}: {}, as {}\n", choice.tile, choice.reason);
    for (Location { file, line }, note) in notes {
        _ = writeln!(text, "  {}:{line}: {note}", module.files.get(file as usize).map_or("", String::as_str));
    }
    text
}

fn of_transfer(region: &Analysed<'_>, transfer: &Transfer) -> Option<String> {
    let shape = region.divergence.shape(transfer.base);
    let cause = match shape.stride {
        Some(stride) => format!("neighbouring work-items are {stride} bytes apart"),
        None if shape.loaded => "the address depends on data".into(),
        None => {
            "the address is not known to step evenly from one work-item to the next (it is checked as the kernel runs)"
                .into()
        }
    };
    match transfer.method {
        Method::Scattered => Some(format!("{}: {cause}", if transfer.stores { "scatter" } else { "gather" })),
        Method::Transposed => {
            Some(format!("transposition of {} elements for each lane: {cause}", transfer.members.len()))
        }
        Method::Serial => Some("one lane at a time: the access is volatile or atomic".into()),
        Method::AcrossRows => Some(format!("transposition across rows: {cause}")),
        Method::Shared | Method::Contiguous | Method::Reversed | Method::Interleaved(_) => None,
    }
}

fn serial_cause(region: &Analysed<'_>, value: Value) -> Option<&'static str> {
    let inst = &region.code.f[value];
    match inst.op {
        Op::Atomic(..) if region.divergence.shape(inst.args[0]).stride != Some(0) => {
            Some("each lane's atomic has an address of its own")
        }
        Op::Atomic(..) if combination(&inst.op, inst.ty).is_none() => {
            Some("the order of these atomics shows in their results")
        }
        Op::Support { pure: true, .. } => Some("a built-in function calls a library for rare arguments"),
        Op::Support { .. } => Some("a built-in function calls the driver"),
        Op::Call(_) => Some("the function is too large to inline at each of its calls"),
        _ => None,
    }
}
