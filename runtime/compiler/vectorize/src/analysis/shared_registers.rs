//! Finds the values of which several vectors of a tile are best computed in one register.
//!
//! A row of eight work-items fills half a register with floats, and a row of sixteen fills a quarter with bytes. The next
//! rows can have the rest. Each value that enters or leaves such code costs a shuffle, so the values that feed one another
//! form a *cluster*, which shares registers only if it saves more instructions than that.

use clforge_ir::{Block, EntityRef, Map, Op, Scalar, Set, Target, Terminator, Type, Unary, Value};
use petgraph::unionfind::UnionFind;

use super::{Analysed, Shape};

/// The instructions that a cluster must save for each shuffle that it adds.
const GAIN: f64 = 1.1;
/// How much more an instruction counts for each loop around it, and the most loops that count.
const ITERATIONS: f64 = 16.0;
const DEEPEST: u32 = 4;

/// For each value, how many of its vectors share a register.
#[derive(Default)]
pub struct SharedRegisters(Map<Value, u16>);

impl SharedRegisters {
    pub fn new(region: &Analysed<'_>, target: &Target) -> Self {
        let (code, f, tile) = (region.code, &region.code.f, region.divergence.tile);
        if tile.parts() == 1 {
            return Self::default();
        }
        let mut sharing: Map<Value, u16> = Map::default();
        for &block in &code.cfg.order {
            // Where work-items arrive at different times, each vector is blended under its own mask.
            let params = f[block].params.iter().filter(|_| !region.divergence.labels[block].divergent_join);
            let values = params.chain(&f[block].insts).filter(|&&value| is_lanewise(region, value));
            sharing.extend(values.filter_map(|&value| Some((value, room_for(region, value, target)?))));
        }
        if sharing.is_empty() {
            return Self::default();
        }

        let weight = |block: Block| ITERATIONS.powi(code.loops.depth(block).min(DEEPEST) as i32);
        let (mut clusters, mut crossings) = (UnionFind::new(f.value_count()), Vec::new());
        for (block, operand, user) in flows(region) {
            let is_inside = sharing.contains_key(&operand);
            match user.filter(|user| sharing.contains_key(user)) {
                Some(_) if region.divergence.shape(operand).is_uniform() => {}
                Some(user) => {
                    // Users of one operand from outside share the cost of joining it.
                    clusters.union(operand.index(), user.index());
                    crossings.extend((!is_inside).then_some((block, operand, user)));
                }
                None => crossings.extend(is_inside.then_some((block, operand, operand))),
            }
        }
        // Putting vectors in one register takes as many shuffles as an operation on that register saves.
        let joins = |value: Value, member: Value| {
            let vectors = Shape::mix([region.divergence.shape(value)]).copies(tile);
            f64::from((vectors - vectors / sharing[&member]).max(1))
        };
        let (mut balances, mut paid) = (Map::<usize, f64>::default(), Set::default());
        for &block in &code.cfg.order {
            for &member in f[block].insts.iter().filter(|inst| sharing.contains_key(inst)) {
                *balances.entry(clusters.find(member.index())).or_default() += weight(block) * joins(member, member);
            }
        }
        for (block, value, member) in crossings {
            let cluster = clusters.find(member.index());
            if paid.insert((cluster, block, value)) {
                *balances.entry(cluster).or_default() -= GAIN * weight(block) * joins(value, member);
            }
        }
        sharing.retain(|value, _| balances.get(&clusters.find(value.index())).is_some_and(|&balance| balance > 0.0));
        Self(sharing)
    }

    /// A power of two that divides the number of the value's vectors.
    pub fn of(&self, value: Value) -> u16 {
        self.0.get(&value).copied().unwrap_or(1)
    }
}

/// Whether a value is a vector that is made lane by lane from its operands.
fn is_lanewise(region: &Analysed<'_>, value: Value) -> bool {
    let is_plain = match region.code.f[value].op {
        Op::Unary(operation) => !matches!(operation, Unary::Unlikely | Unary::Opaque),
        Op::Binary(operation) => !operation.divides(),
        Op::Param | Op::Compare(_) | Op::Cast(_) | Op::Select | Op::Fma | Op::MulAdd => true,
        _ => false,
    };
    is_plain && region.divergence.shape_if_reached(value).is_some_and(|shape| shape.stride.is_none())
}

/// How many vectors of a value and of its operands fit in a register, if several do.
fn room_for(region: &Analysed<'_>, value: Value, target: &Target) -> Option<u16> {
    let (f, tile) = (&region.code.f, region.divergence.tile);
    let types = || f[value].args.iter().map(|&arg| f[arg].ty).chain([f[value].ty]);
    let widest = types().filter(|&ty| ty != Type::BOOL).map(Type::bits).max().unwrap_or(32);
    let room = (target.vector_bits / (widest * u32::from(tile.lanes))) as u16;
    let count = room.min(region.divergence.shape(value).copies(tile));
    (count > 1 && types().all(|ty| ty.scalar != Scalar::Ptr)).then_some(count)
}

/// Each use of a value: where it is, and the instruction or parameter that it feeds. A branch's condition feeds none.
fn flows(region: &Analysed<'_>) -> Vec<(Block, Value, Option<Value>)> {
    let (f, mut flows) = (&region.code.f, Vec::new());
    for &block in &region.code.cfg.order {
        for &inst in &f[block].insts {
            flows.extend(f[inst].args.iter().map(|&arg| (block, arg, Some(inst))));
        }
        for edge in f[block].terminator.edges() {
            flows.extend(edge.args.iter().zip(&f[edge.target].params).map(|(&arg, &param)| (block, arg, Some(param))));
        }
        if let Terminator::Branch(condition, _) = f[block].terminator {
            flows.push((block, condition, None));
        }
    }
    flows
}
