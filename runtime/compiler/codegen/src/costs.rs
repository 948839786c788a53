//! The cost table of each kind of CPU.
//!
//! To measure a table again, run `cargo run --release -p clforge-compiler --example costs` on such a CPU. It times a
//! small loop for each kind of operation, and prints that beside the cycles that the table predicts for it.

use clforge_ir::{Costs, Timing};

const fn timing(issue: f64, latency: f64) -> Timing {
    Timing { issue, latency }
}

/// A large out-of-order core with two or more vector pipes. It was fitted on AMD's Zen 3 and Zen 5, and serves all
/// CPUs until another kind has been measured.
pub const OUT_OF_ORDER: Costs = Costs {
    scalar_integer: timing(0.2, 1.0),
    vector_integer: timing(0.3, 2.0),
    float: timing(0.4, 4.0),
    float_division: timing(4.0, 13.0),
    division: timing(8.0, 18.0),
    division_by_constant: timing(2.0, 8.0),
    context: timing(0.8, 1.0),

    load_latency: 4.0,
    gather_latency: 20.0,
    broadcast: 0.5,
    contiguous: 0.7,
    reversed: 1.2,
    store_factor: 1.5,
    deinterleaving_round: 0.5,
    transposing_round: 0.6,
    lane_run: 1.0,
    row_element: timing(0.3, 2.0),
    gather_setup: 2.0,
    gathered_lane: 0.85,
    nearby_lane: 0.4,

    local_atomic: 1.5,
    global_atomic: 12.0,
    atomic_reduction: 3.0,
    rare_call: 2.0,
    call: 100.0,

    uniform_branch: 0.5,
    scalar_branch: 1.5,
    divergent_branch: 2.0,
    mask: 0.8,
    masks_in_registers: 4,
    spilled_mask_factor: 3.0,
    tile: 4.0,

    spill_factor: 1.2,
    exposed_latency: 0.4,
};
