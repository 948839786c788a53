//! What a vector loop does one iteration after another: it advances sequences before a tile, and ordered floats after it.

use clforge_abi::Tile;
use clforge_ir::shuffles::{concatenate, interleave, slice};
use clforge_ir::{Access, Binary, Builder, Cast, Compare, Function, Map, Op, Space, Type, Value};

use super::values::Parts;
use crate::analysis::Recurrence;
use crate::plan::VectorLoop;
use crate::regions::Replay;

/// The floats that share one short vector as they are updated. Every CPU has a register for so many `float`s.
const SIDE_BY_SIDE: usize = 4;

pub struct Sequences<'s> {
    f: &'s Function,
    planned: &'s VectorLoop,
    inputs: Map<Value, Value>,
}

impl<'s> Sequences<'s> {
    /// `f` holds the loop, and `inputs` stand for its own.
    pub fn new(f: &'s Function, planned: &'s VectorLoop, inputs: &[Value]) -> Self {
        Self { f, planned, inputs: planned.inputs.iter().copied().zip(inputs.iter().copied()).collect() }
    }

    /// Takes each sequence in `state` through a tile's iterations, and puts its values for those in `arguments`.
    pub fn advance(&self, b: &mut Builder<'_>, tile: Tile, state: &mut [Value], arguments: &mut [Parts]) {
        let recurrences = &self.planned.independent.recurrences;
        if !recurrences.contains(&Recurrence::Sequence) {
            return;
        }
        let mut states = vec![state[..recurrences.len()].to_vec()];
        for n in 0..tile.width() as usize {
            states.push(self.step(b, &states[n]));
        }
        let after = states.pop().expect("a tile has lanes");
        for n in (0..recurrences.len()).filter(|&n| recurrences[n] == Recurrence::Sequence) {
            let values: Vec<Value> = states.iter().map(|state| state[n]).collect();
            arguments[n] = values.chunks(tile.lanes.into()).map(|lanes| concatenate(b, lanes)).collect();
            state[n] = after[n];
        }
    }

    fn step(&self, b: &mut Builder<'_>, state: &[Value]) -> Vec<Value> {
        let (f, independent, mut known) = (self.f, &self.planned.independent, self.inputs.clone());
        known.extend(f[self.planned.header].params.iter().copied().zip(state.iter().copied()));
        let value = |b: &mut Builder<'_>, known: &Map<Value, Value>, old: Value| {
            known.get(&old).copied().unwrap_or_else(|| {
                assert!(f[old].op.is_unplaced(), "a sequence needs only inputs, literals and its own steps");
                b.push(f[old].op.clone(), f[old].ty, &[])
            })
        };
        for &inst in &independent.sequence_steps {
            let args: Vec<Value> = f[inst].args.iter().map(|&arg| value(b, &known, arg)).collect();
            known.insert(inst, b.push(f[inst].op.clone(), f[inst].ty, &args));
        }
        let next = |n: usize| match independent.recurrences[n] {
            Recurrence::Sequence | Recurrence::Induction(_) => value(b, &known, independent.next[n]),
            _ => state[n],
        };
        (0..state.len()).map(next).collect()
    }
}

/// Whether an update that should change nothing is sure to. It would change a NaN's bits, and might flush a subnormal.
pub fn can_replay(b: &mut Builder<'_>, replays: &[Replay], state: &[Value]) -> Value {
    let all = b.boolean(true);
    replays.iter().fold(all, |all, replay| {
        let ty = b.ty(state[replay.number]);
        let least = if ty == Type::F32 { f32::MIN_POSITIVE.into() } else { f64::MIN_POSITIVE };
        let [least, infinity] = [least, f64::INFINITY].map(|limit| b.float(ty, limit));
        let [bits, least, infinity] =
            [state[replay.number], least, infinity].map(|x| b.cast(Cast::Bits, x, ty.as_integer()));
        let size = b.with(Binary::And, bits, (ty.all_ones() >> 1) as i64);
        let (is_zero, is_large) = (b.compare_with(Compare::Eq, size, 0), b.compare(Compare::ULe, least, size));
        let (is_whole, is_number) = (b.binary(Binary::Or, is_zero, is_large), b.compare(Compare::ULe, size, infinity));
        let both = b.binary(Binary::And, is_whole, is_number);
        b.binary(Binary::And, all, both)
    })
}

/// Applies a tile's `operands` to the ordered floats in `state`, lane by lane.
pub fn replay(b: &mut Builder<'_>, replays: &[Replay], operands: &[Parts], state: &mut [Value]) {
    let mut left: Vec<&Replay> = replays.iter().collect();
    while let Some(&first) = left.first() {
        let ty = b.ty(state[first.number]);
        let is_alike = |other: &mut &Replay| other.updates == first.updates && b.ty(state[other.number]) == ty;
        let alike: Vec<&Replay> = left.extract_if(.., is_alike).collect();
        alike.chunks(SIDE_BY_SIDE).for_each(|together| replay_together(b, together, operands, state));
    }
}

fn replay_together(b: &mut Builder<'_>, replays: &[&Replay], operands: &[Parts], state: &mut [Value]) {
    let padded = || replays.iter().cycle().take(replays.len().next_power_of_two());
    let floats: Vec<Value> = padded().map(|replay| state[replay.number]).collect();
    let mut floats = concatenate(b, &floats);
    let (ty, first) = (b.ty(floats), replays[0]);
    for (part, &vector) in operands[first.operands.start].iter().enumerate() {
        let spill = |n: usize| {
            let vectors: Vec<Value> = padded().map(|replay| operands[replay.operands.start + n][part]).collect();
            spill_by_lane(b, &vectors)
        };
        let places: Vec<Value> = (0..first.operands.len()).map(spill).collect();
        for lane in 0..b.ty(vector).lanes {
            let mut places = places.iter();
            for update in &first.updates {
                let load = |&place: &Value| {
                    let address = b.offset(place, i64::from(lane * ty.lanes) * ty.bytes() as i64);
                    b.load(Space::Private, ty, address)
                };
                let count = if matches!(update, Op::Binary(_)) { 1 } else { 2 };
                let args: Vec<Value> = places.by_ref().take(count).map(load).chain([floats]).collect();
                floats = b.push(update.clone(), ty, &args);
            }
        }
    }
    for (n, replay) in replays.iter().enumerate() {
        state[replay.number] = slice(b, floats, n..n + 1);
    }
}

/// Stack space that holds the first lane of each vector, then the second of each, and so on.
fn spill_by_lane(b: &mut Builder<'_>, vectors: &[Value]) -> Value {
    let ty = b.ty(vectors[0]);
    let bytes = u64::from(ty.lanes) * ty.bytes();
    let place = b.alloca(Space::Private, bytes * vectors.len() as u64, bytes.min(64));
    for (n, vector) in (0..).zip(interleave(b, vectors)) {
        let address = b.offset(place, n * bytes as i64);
        // LLVM would otherwise take each lane from the register, with shuffles that cost more than a load.
        b.store(Access { volatile: true, ..Space::Private.into() }, address, vector);
    }
    place
}
