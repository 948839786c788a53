//! The flags that `llc` is given.

use clforge_ir::{Function, Target};

/// The flags for every text. Domain reassignment takes quadratic time, and gains our code nothing. The loader
/// reads the sizes of the stack frames. A short loop that lies across two cache lines takes a cycle more in each iteration.
pub const LLC_FLAGS: &[&str] =
    &["-O2", "-relocation-model=pic", "-disable-x86-domain-reassignment", "-stack-size-section", "-align-loops=32"];

/// The loops in one function from which strength reduction, whose time is in their square, is left out.
const MANY_LOOPS: usize = 200;

/// What the speed of some code owes to the order of its instructions.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Order {
    Free,
    /// Several vectors' long chains take turns in it.
    Interleaved,
}

/// Further flags, which leave out the passes that would do these functions harm.
///
/// With few registers, the scheduler would save some by finishing one vector's chain before it starts the next's, and
/// leave the CPU waiting on each step.
pub fn extra_llc_flags(functions: &[Function], order: Order, target: &Target) -> Vec<&'static str> {
    let has_many_loops = functions.iter().any(|f| f.loops().all.len() > MANY_LOOPS);
    let keeps_order = order == Order::Interleaved && target.vector_registers <= 16;
    [(has_many_loops, "-disable-lsr"), (keeps_order, "-enable-misched=false")]
        .into_iter()
        .filter_map(|(wanted, flag)| wanted.then_some(flag))
        .collect()
}
