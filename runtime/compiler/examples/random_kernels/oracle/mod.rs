//! An interpreter for cases, which shares nothing with the compiler.
//!
//! It refuses a case with a data race, an access outside an object, or anything else that OpenCL leaves undefined. So the
//! generator and the reducer may try whatever they like. The one exception is that work-items may end while others go on
//! to a barrier, which our device allows.

mod arithmetic;
mod item;
mod memory;
mod steps;

use clforge_compiler::abi::SUB_GROUP_SIZE;

use self::item::{Item, scalar};
use self::memory::{Stamp, Storage};
use self::steps::Steps;
use crate::syntax::{Action, Case, Space, Statement};

pub struct Outcome {
    /// What each global or constant object holds in the end, up to the last element that was touched. `None` is any byte.
    pub memory: Vec<Vec<Option<u8>>>,
    /// Whether some work-items had ended when others reached a barrier.
    pub has_partial_barrier: bool,
}

/// Fails with the statement that did something undefined, if one is to blame.
pub fn interpret(case: &Case) -> Result<Outcome, Option<*const Statement>> {
    let steps = Steps::new(case).map_err(|statement| Some(std::ptr::from_ref(statement)))?;
    let (range, mut shared) = (&case.range, vec![Storage::default(); case.objects.len()]);
    let mut has_partial_barrier = false;
    for (number, group) in (0..).zip(points([0, 1, 2].map(|d| range.global[d].div_ceil(range.local[d])))) {
        let size = [0, 1, 2].map(|d| range.local[d].min(range.global[d] - group[d] * range.local[d]));
        let start = |(item, local)| Item::new(case, &steps, Stamp { group: number, phase: 0, item }, group, local);
        let mut items: Vec<Item<'_>> = (0..).zip(points(size)).map(start).collect();
        has_partial_barrier |=
            run_group(&mut items, &mut shared).map_err(|statement| statement.map(std::ptr::from_ref))?;
        let locals = case.objects.iter().zip(&mut shared).filter(|(object, _)| object.space == Space::Local);
        locals.for_each(|(_, storage)| *storage = Storage::default());
    }
    let memory = shared.iter().map(|storage| storage.0.iter().map(|byte| byte.value).collect()).collect();
    Ok(Outcome { memory, has_partial_barrier })
}

fn points([width, height, depth]: [u64; 3]) -> impl Iterator<Item = [u64; 3]> {
    (0..width * height * depth).map(move |n| [n % width, n / width % height, n / width / height])
}

/// Yields whether a barrier was partial.
fn run_group<'c>(items: &mut [Item<'c>], shared: &mut [Storage]) -> Result<bool, Option<&'c Statement>> {
    let mut is_partial = false;
    loop {
        for item in items.iter_mut() {
            item.run(shared).ok_or_else(|| item.statement())?;
        }
        let waiting: Vec<&Item<'c>> = items.iter().filter(|item| item.statement().is_some()).collect();
        let Some(statement) = waiting.first().and_then(|item| item.statement()) else { return Ok(is_partial) };
        let (place, are_all_here) = (waiting[0].whereabouts(), waiting.len() == items.len());
        if waiting.iter().any(|item| item.whereabouts() != place) {
            return Err(Some(statement));
        }
        if let Action::Collective(name, result) = statement.action {
            let operands = items.iter_mut().map(|item| Some(item.evaluate(&statement.exprs[0], shared)?[0] as u32));
            let operands = operands.collect::<Option<Vec<u32>>>().filter(|_| are_all_here).ok_or(statement)?;
            let width = if name.starts_with("sub_group") { SUB_GROUP_SIZE.into() } else { items.len() };
            for (items, operands) in items.chunks_mut(width).zip(operands.chunks(width)) {
                for (n, item) in items.iter_mut().enumerate() {
                    item.variables[result] = Some(scalar(collective(name, operands, n).into()));
                }
            }
        } else {
            is_partial |= !are_all_here;
            items.iter_mut().for_each(|item| item.stamp.phase += 1);
        }
        items.iter_mut().for_each(Item::advance);
    }
}

fn collective(name: &str, operands: &[u32], own: usize) -> u32 {
    let included = match name.split('_').nth_back(1) {
        Some("inclusive") => &operands[..=own],
        Some("exclusive") => &operands[..own],
        Some("reduce") => operands,
        _ => &operands[..1],
    };
    included.iter().copied().fold(0, if name.ends_with("max") { u32::max } else { u32::wrapping_add })
}
