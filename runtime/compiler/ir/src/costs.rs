//! What operations cost on a kind of CPU, in cycles. `clforge-codegen` has the tables.

/// The cycles from the start of one such instruction to the start of the next, and to its own result.
#[derive(Clone, Copy, Debug)]
pub struct Timing {
    pub issue: f64,
    pub latency: f64,
}

/// The figures for vector operations are those for one register.
#[derive(Debug)]
pub struct Costs {
    pub scalar_integer: Timing,
    pub vector_integer: Timing,
    pub float: Timing,
    /// A float division or a square root.
    pub float_division: Timing,
    pub division: Timing,
    pub division_by_constant: Timing,
    /// A save or a restore of a context slot, or a step of a sub-group function.
    pub context: Timing,

    pub load_latency: f64,
    pub gather_latency: f64,
    /// A load from one address for all lanes.
    pub broadcast: f64,
    pub contiguous: f64,
    pub reversed: f64,
    /// A store, as a multiple of the load of the same kind.
    pub store_factor: f64,
    /// One round of the shuffles that take records apart, and of those that transpose.
    pub deinterleaving_round: f64,
    pub transposing_round: f64,
    /// Moving one lane's run of elements, ahead of a transposition.
    pub lane_run: f64,
    /// One lane's element in a loop that will be unrolled along its row.
    pub row_element: Timing,
    pub gather_setup: f64,
    pub gathered_lane: f64,
    /// The same for addresses that are made from ids, and often turn out to lie close together.
    pub nearby_lane: f64,

    pub local_atomic: f64,
    pub global_atomic: f64,
    /// Combining a vector's operands for one atomic.
    pub atomic_reduction: f64,
    /// Saving registers around a call that is seldom made.
    pub rare_call: f64,
    /// One vector's call of a function that was too large to inline.
    pub call: f64,

    pub uniform_branch: f64,
    /// One work-item at a time, a branch on data is often mispredicted.
    pub scalar_branch: f64,
    pub divergent_branch: f64,
    /// Updating one vector's mask at a divergent branch.
    pub mask: f64,
    /// The vectors whose masks stay in registers, and what a mask costs past that, as a multiple.
    pub masks_in_registers: usize,
    pub spilled_mask_factor: f64,
    /// The loop around a tile.
    pub tile: f64,

    /// The further share of its cycles that a block would take if no vector had a register.
    pub spill_factor: f64,
    /// The share of a block's longest chain of latencies that running out of order does not hide.
    pub exposed_latency: f64,
}
