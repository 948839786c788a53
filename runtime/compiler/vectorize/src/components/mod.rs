//! Puts the components of a lone work-item's vector types back into vectors. This is superword-level parallelism (SLP).
//!
//! A `uint16` is sixteen values in our IR. Across work-items that makes sixteen vectors, which leaves no registers for a
//! hash's state. On the scalar tile it becomes one vector again.
//!
//! `find` starts from neighbouring stores, from what loops carry and from sums, and follows their operands for as long as those are alike.
//! `emit` adds a vector instruction for each such *pack*, after its last member. The scalar code stays, and what nothing
//! uses any more is removed, so a pack can cost time but never change a result.

mod emit;
mod find;

use clforge_ir::{Block, Function, Op, Target, Value};
use clforge_opt::remove_dead;

/// The share of its instructions that the packed code must come under.
const GAIN: f64 = 0.7;
/// How much more an instruction counts for each loop around it.
const ITERATIONS: f64 = 8.0;
/// The instructions that moving one lane into or out of a vector is worth.
const LANE_MOVE: f64 = 2.0;

/// The function with its packs as vectors, if that makes it much shorter.
pub fn pack_components(f: &Function, target: &Target) -> Option<Function> {
    let found = Some(find::find(f)).filter(|found| !found.packs.is_empty())?;
    let mut packed = emit::emit(f, &found);
    remove_dead(&mut packed);
    (weight(&packed, target) < GAIN * weight(f, target)).then_some(packed)
}

fn weight(f: &Function, target: &Target) -> f64 {
    let of_inst = |&inst: &Value| match f[inst].op {
        Op::Insert | Op::Extract => LANE_MOVE,
        // It becomes part of an access.
        Op::Index(_) => 0.0,
        _ => target.registers_for(f[inst].ty).into(),
    };
    let loops = f.loops();
    let of_block =
        |block: Block| f[block].insts.iter().map(of_inst).sum::<f64>() * ITERATIONS.powi(loops.depth(block) as i32);
    f.block_ids().map(of_block).sum()
}
