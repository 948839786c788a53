//! Tells how a kernel was vectorised: its tile, why that won, and the source lines that run slowly in it.

use std::fmt::Write;

use clforge_ir::{Location, Module, Op, Set, Value, sorted_set};

use super::Choice;
use crate::analysis::{AccessGroup, Analysed, Method};

/// How many of the next best tiles are always listed.
const RUNNERS_UP: usize = 2;

pub fn report(module: &Module, kernel: &str, choice: &Choice) -> String {
    let mut notes: Vec<(Location, String)> = Vec::new();
    let (arrangement, tiles) = match &choice.whole_group {
        Some(whole) => (whole, std::slice::from_ref(&choice.tile)),
        None => (&choice.arrangement, &choice.region_tiles[..]),
    };
    for (code, &tile) in arrangement.regions.iter().zip(tiles).filter(|_| choice.tile.lanes > 1) {
        let region = arrangement.analyse(code, tile);
        for group in region.groups.values().flatten() {
            notes.extend(of_group(&region, group).map(|note| (code.f[group.members[0].1].location, note)));
        }
        for inst in code.f.insts() {
            notes.extend(
                serial_cause(&region, inst)
                    .map(|cause| (code.f[inst].location, format!("one lane at a time: {cause}"))),
            );
        }
    }
    for (code, planned) in choice
        .arrangement
        .regions
        .iter()
        .zip(&choice.vector_loops)
        .flat_map(|(code, loops)| loops.iter().map(move |planned| (code, planned)))
    {
        let test = code
            .loops
            .headed_by(planned.header)
            .and_then(|id| code.f[*code.loops.all[id].blocks.last()?].terminator.operands().first());
        notes.extend(test.map(|&test| {
            (code.f[test].location, format!("the loop runs {} iterations at a time", planned.tile.width()))
        }));
    }
    let mut text = format!("kernel {kernel}: {}", reasons(choice));
    for (number, tile) in tiles.iter().enumerate().filter(|(_, own)| own.single() != choice.tile.single()) {
        _ = writeln!(text, "  region {} of {} between barriers has {tile}", number + 1, tiles.len());
    }
    for (Location { file, line }, note) in sorted_set(notes) {
        _ = writeln!(text, "  {}:{line}: {note}", module.files.get(file as usize).map_or("", String::as_str));
    }
    text
}

/// The tile, and either what left no choice or how the others compare with it.
fn reasons(choice: &Choice) -> String {
    let mut text = choice.tile.to_string();
    if let Some(constraint) = choice.constraint {
        _ = write!(text, ", as {constraint}");
    }
    let Some(&(best, _)) = choice.ranked.first().filter(|_| choice.whole_group.is_none()) else { return text + "\n" };
    _ = writeln!(text, ", at an estimated {:.2} cycles for each work-item", best.total());
    // The best tile of each other kind of vector says more than the winner's close relatives do.
    let mut kinds = Set::from_iter([choice.tile.single()]);
    for (n, &(cycles, tile)) in choice.ranked.iter().enumerate().skip(1) {
        if kinds.insert(tile.single()) || n <= RUNNERS_UP {
            _ = writeln!(
                text,
                "  beat {tile}: {:.2} cycles, losing most on {}",
                cycles.total(),
                cycles.worst_beside(best)
            );
        }
    }
    text
}

fn of_group(region: &Analysed<'_>, group: &AccessGroup) -> Option<String> {
    let shape = region.divergence.shape(group.base);
    let cause = match shape.stride {
        Some(stride) => format!("neighbouring work-items are {stride} bytes apart"),
        None if shape.loaded => "the address depends on data".into(),
        None => {
            "the address is not known to step evenly from one work-item to the next (it is checked as the kernel runs)"
                .into()
        }
    };
    match group.method {
        Method::Scattered if group.butterfly.is_some() => {
            Some("permutation, or a gather or scatter where the CPU has none: work-items swap places in pairs".into())
        }
        Method::Scattered | Method::InWord => {
            Some(format!("{}: {cause}", if group.stores { "scatter" } else { "gather" }))
        }
        Method::Transposed => Some(format!("transposition of {} elements for each lane: {cause}", group.members.len())),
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
        Op::Atomic(..) if inst.op.combination(inst.ty).is_none() => {
            Some("the order of these atomics shows in their results")
        }
        Op::Support { pure: true, .. } => Some("a built-in function calls a library for rare arguments"),
        Op::Support { ref name, .. } if **name == *clforge_abi::support::PAUSE => None,
        Op::Support { .. } => Some("a built-in function calls the driver"),
        _ => None,
    }
}
