//! Tells whether a kernel is likely to be fastest with its whole work-group as one tile.
//!
//! That spares it the walk through each region, and saving its context. But it has a register for few values of each
//! work-item, so it suits sums, scans and transpositions, which do little between their barriers.

use clforge_ir::{Block, Op, Space, Target};

use super::pressure::pressures;
use crate::analysis::{AccessGroup, Analysed, Method, SharedRegisters};

/// The most vectors that may be live at once for each of the tile's, if the registers cannot hold them all.
const LIVE: f64 = 5.0;
/// The most instructions that the tile's vectors may add up to.
const CODE: usize = 5_000;

pub fn is_lean(group: &Analysed<'_>, target: &Target) -> bool {
    let (code, f, parts) = (group.code, &group.code.f, group.divergence.tile.parts());
    let has_barrier = |&block: &Block| f[block].insts.iter().any(|&inst| f[inst].op == Op::Barrier);
    let is_even = |header: Block| !group.divergence.labels[header].divergent_exit;
    let loops_suit = code.loops.all.iter().all(|body| body.blocks.iter().any(has_barrier) && is_even(body.header));
    // Local memory at places that are made from local ids alone becomes shuffles.
    let is_lane_by_lane = |access: &AccessGroup| {
        let is_known = access.access.space == Space::Local && !group.divergence.shape(access.base).loaded;
        !is_known && matches!(access.method, Method::Scattered | Method::InWord)
    };
    let pressures = pressures(group, &SharedRegisters::new(group, target), target);
    let room = (LIVE * parts as f64).max(target.vector_registers.into());
    loops_suit
        && f.size() * parts <= CODE
        && pressures.values().all(|&live| live <= room)
        && !group.groups.values().flatten().any(is_lane_by_lane)
}
