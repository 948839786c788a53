//! Finds the accesses in which work-items swap places in pairs, as in `keys[id ^ distance]`.
//!
//! Sorting networks, FFTs and reductions are made of these *butterflies*. If a vector's ids are an aligned block, so are
//! their partners, in another order. The access is then a contiguous one and a permutation, whatever the distance is.

use clforge_abi::Facts;
use clforge_ir::{Binary, Cast, Function, Op, Space, Type, Value};

use super::divergence::Divergence;
use super::nearby::Nearby;

/// The distance, if the accesses are butterflies.
pub fn distance(group: &Nearby, f: &Function, divergence: &Divergence, facts: &Facts) -> Option<Value> {
    let is_still = |value: Value| divergence.shape(value).stride == Some(0);
    // The operand that differs among lanes, and the one that does not.
    let operands = |value: Value, operation: Binary| match f[value].args[..] {
        [x, y] if f[value].op == Op::Binary(operation) && is_still(x) != is_still(y) => {
            Some(if is_still(y) { (x, y) } else { (y, x) })
        }
        _ => None,
    };
    let (&Op::Index(scale), &[root, mut index]) = (&f[group.base].op, &f[group.base].args[..]) else { return None };
    (is_still(root) && scale == group.size as i64).then_some(())?;
    // A sum that wraps between two lanes would tear the block apart. No index into a small object comes near that.
    let cannot_wrap = f[index].ty == Type::I64 || facts.small || group.access.space == Space::Local;
    while let Some((moving, _)) = operands(index, Binary::Add).filter(|_| cannot_wrap) {
        index = moving;
    }
    if matches!(f[index].op, Op::Cast(Cast::ZeroExtend | Cast::SignExtend)) {
        index = f[index].args[0];
    }
    let (ids, distance) = operands(index, Binary::Xor)?;
    let shape = divergence.shape(ids);
    (shape.stride == Some(1) && shape.zeros_of_each_vector() >= divergence.tile.lanes.ilog2()).then_some(distance)
}
