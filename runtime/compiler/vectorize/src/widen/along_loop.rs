//! Runs most iterations of a lone work-item's loop in vectors, ahead of the loop itself.
//!
//! Whole tiles come first, and then single vectors. The scalar loop takes what is left. That is at least one iteration if
//! more than the loop's parameters is used afterwards.

use clforge_abi::Tile;
use clforge_ir::{Binary, Builder, Cast, Compare, Type, Unary, Value};

use super::calls::{Returns, widen_body};
use super::in_order::{Sequences, can_replay, replay};
use super::values::{Parts, TileValues};
use crate::analysis::Recurrence;
use crate::plan::VectorLoop;

/// Takes the values that the header's parameters have on entry, and gives those with which the scalar loop is to start,
/// and whether the loop has ended instead.
pub fn run_in_vectors(t: &mut TileValues, planned: &VectorLoop, mut state: Vec<Value>) -> (Vec<Value>, Value) {
    assert!(planned.exit.is_none() || t.tile.lanes == 1, "only a lone work-item may leave from its vectors");
    let counted = &planned.independent.counted;
    let counter = t.code.f[planned.header]
        .params
        .iter()
        .position(|&param| param == counted.counter)
        .expect("a counter is a parameter");
    let inputs: Vec<Value> = planned.inputs.iter().map(|&input| t.first(input, 0)).collect();
    let (bound, target, kept) = (t.first(counted.bound, 0), t.around.target, i64::from(planned.exit.is_none()));
    let (sequences, mut has_run) = (Sequences::new(&t.code.f, planned, &inputs), t.b.boolean(false));
    for tile in [planned.tile].into_iter().chain((planned.tile.parts() > 1).then(|| planned.tile.single())) {
        let lanes = Lanes { tile, recurrences: &planned.independent.recurrences };
        let has_tile = |b: &mut Builder<'_>, state: &[Value]| {
            counted.outlasts(b, tile.width() as i64 - 1 + kept, state[counter], bound)
        };
        let iterate = |b: &mut Builder<'_>, tile: Tile, state: Vec<Parts>| {
            let args = state.into_iter().chain(inputs.iter().map(|&input| smallvec::smallvec![input])).collect();
            widen_body(b, &planned.analyse(tile), target, Returns::default(), args, None)
        };
        let one_at_a_time = |b: &mut Builder<'_>, carried: &[Value]| {
            let (state, vectors) = carried.split_at(lanes.recurrences.len());
            let start: Vec<Value> = [b.int(Type::I32, tile.width() as i64)].into_iter().chain(state.to_vec()).collect();
            let step = |b: &mut Builder<'_>, state: &[Value]| {
                let next =
                    iterate(b, Tile::SCALAR, state[1..].iter().map(|&value| smallvec::smallvec![value]).collect());
                [b.with(Binary::Add, state[0], -1)].into_iter().chain(next.iter().map(|parts| parts[0])).collect()
            };
            let end = b.while_loop(&start, |b, state| b.compare_with(Compare::Ne, state[0], 0), step);
            [&end[1..], vectors].concat()
        };
        let run_tile =
            |b: &mut Builder<'_>, carried: &[Value]| {
                let (mut arguments, mut carried) = (lanes.arguments(carried), carried.to_vec());
                sequences.advance(b, tile, &mut carried, &mut arguments);
                let results = iterate(b, tile, arguments);
                replay(b, &planned.replays, &results[lanes.recurrences.len()..], &mut carried);
                let carried = &carried[..];
                let is_stale = lanes.breaks_a_record(b, carried, &results);
                b.if_else(is_stale, |b, is_stale| {
                    if is_stale { one_at_a_time(b, carried) } else { lanes.advance(b, carried, &results) }
                })
            };
        let (is_long, can_replay) = (has_tile(t.b, &state), can_replay(t.b, &planned.replays, &state));
        let enters = t.b.binary(Binary::And, is_long, can_replay);
        has_run = t.b.binary(Binary::Or, has_run, enters);
        state = t.b.if_else(enters, |b, enters| {
            if !enters {
                return state.clone();
            }
            let start = lanes.start(b, &state);
            let end = b.while_loop(&start, has_tile, run_tile);
            lanes.combine(b, &end)
        });
    }
    let ends = if planned.exit.is_some() { counted.ends_at(t.b, state[counter], bound) } else { t.b.boolean(false) };
    (state, t.b.binary(Binary::And, has_run, ends))
}

/// What the vector loop carries: the scalar loop's parameters, and then each vector of each reduction.
struct Lanes<'l> {
    tile: Tile,
    recurrences: &'l [Recurrence],
}

impl Lanes<'_> {
    /// The number of each reduction's parameter, its operation, and its identity.
    fn reductions(&self) -> impl Iterator<Item = (usize, Binary, i64)> {
        self.recurrences.iter().enumerate().filter_map(|(n, recurrence)| match *recurrence {
            Recurrence::Reduction(operation, identity) => Some((n, operation, identity)),
            _ => None,
        })
    }

    fn vectors<'c>(&self, carried: &'c [Value]) -> impl Iterator<Item = &'c [Value]> {
        carried[self.recurrences.len()..].chunks(self.tile.parts())
    }

    fn start(&self, b: &mut Builder<'_>, state: &[Value]) -> Vec<Value> {
        let identities = self.reductions().flat_map(|(n, _, identity)| {
            vec![b.int(b.ty(state[n]).with_lanes(self.tile.lanes), identity); self.tile.parts()]
        });
        state.iter().copied().chain(identities).collect()
    }

    fn arguments(&self, carried: &[Value]) -> Vec<Parts> {
        let mut arguments: Vec<Parts> =
            carried[..self.recurrences.len()].iter().map(|&first| smallvec::smallvec![first]).collect();
        self.reductions().zip(self.vectors(carried)).for_each(|((n, ..), vectors)| arguments[n] = vectors.into());
        arguments
    }

    fn breaks_a_record(&self, b: &mut Builder<'_>, carried: &[Value], results: &[Parts]) -> Value {
        let mut changes = Vec::new();
        for n in (0..self.recurrences.len()).filter(|&n| self.recurrences[n] == Recurrence::Record) {
            let before = b.splat(carried[n], self.tile.lanes);
            for &after in &results[n] {
                let [before, after] = [before, after].map(|value| b.cast(Cast::Bits, value, b.ty(value).as_integer()));
                changes.push(b.compare(Compare::Ne, before, after));
            }
        }
        if changes.is_empty() {
            return b.boolean(false);
        }
        let any = b.any(&changes);
        b.unary(Unary::Unlikely, any)
    }

    fn advance(&self, b: &mut Builder<'_>, carried: &[Value], results: &[Parts]) -> Vec<Value> {
        let scalar = |(n, recurrence): (usize, &Recurrence)| match *recurrence {
            Recurrence::Induction(step) if b.ty(carried[n]) == Type::PTR => {
                b.offset(carried[n], step * self.tile.width() as i64)
            }
            Recurrence::Induction(step) => b.with(Binary::Add, carried[n], step * self.tile.width() as i64),
            Recurrence::Scan(..) => b.first_lane(results[n][0]),
            _ => carried[n],
        };
        let vectors = self.reductions().flat_map(|(n, ..)| results[n].clone());
        self.recurrences.iter().enumerate().map(scalar).chain(vectors).collect()
    }

    fn combine(&self, b: &mut Builder<'_>, carried: &[Value]) -> Vec<Value> {
        let mut state = carried[..self.recurrences.len()].to_vec();
        for n in (0..state.len()).filter(|&n| self.recurrences[n] == Recurrence::Ordered) {
            state[n] = b.unary(Unary::Canonical, state[n]);
        }
        for ((n, operation, _), vectors) in self.reductions().zip(self.vectors(carried)) {
            let all = vectors[1..].iter().fold(vectors[0], |all, &vector| b.binary(operation, all, vector));
            let all = b.reduce(operation, all, usize::MAX);
            let all = b.first_lane(all);
            state[n] = b.binary(operation, state[n], all);
        }
        state
    }
}
