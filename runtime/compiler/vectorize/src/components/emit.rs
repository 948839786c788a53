//! Adds the vector code for packs, and has all later scalar code take its operands from there.

use clforge_ir::shuffles::{concatenate, shuffle};
use clforge_ir::{Binary, Block, Builder, Compare, Function, Op, Set, Sorting, Table, Type, Value};

use super::find::{Found, Lanes, Pack, Reduction, in_memory_order, packed_operands};

pub fn emit(old: &Function, found: &Found) -> Function {
    let mut f = old.clone();
    let mut emitter = Emitter {
        b: Builder::new(&mut f, Block::ENTRY),
        old,
        found,
        vectors: vec![None; found.packs.len()],
        awaited: found.packs.iter().map(|pack| pack.members().count()).collect(),
        scalars: old.value_ids().collect(),
        fresh: Set::default(),
    };
    old.cfg().order.iter().for_each(|&block| emitter.block(block));
    f
}

struct Emitter<'e> {
    b: Builder<'e>,
    old: &'e Function,
    found: &'e Found,
    /// For each pack, its vector once that is there, and the members that are still to come before it.
    vectors: Vec<Option<Value>>,
    awaited: Vec<usize>,
    /// What stands for each old value from here on.
    scalars: Table<Value, Value>,
    /// The loads that would still give the same here.
    fresh: Set<Value>,
}

impl<'e> Emitter<'e> {
    fn block(&mut self, block: Block) {
        let old = self.old;
        self.b.switch_to(block);
        self.b.f[block].insts.clear();
        self.fresh = Set::default();
        for (pack, members) in self.packs_of_params(block) {
            let vector = self.b.f.add_param(block, old[members.first()].ty.with_lanes(members.0.len() as u16));
            self.define(pack, vector);
        }
        old[block].insts.iter().for_each(|&inst| self.instruction(inst));
        let mut terminator = old[block].terminator.clone();
        terminator.map_uses(|value| self.scalars[value]);
        for (edge, before) in terminator.edges_mut().iter_mut().zip(old[block].terminator.edges()) {
            let passed = |member: Value| {
                before.args[old[before.target].params.iter().position(|&param| param == member).expect("a parameter")]
            };
            for (_, members) in self.packs_of_params(before.target) {
                edge.args.push(self.vector(&members.map(passed)));
            }
        }
        self.b.end(terminator);
    }

    fn packs_of_params(&self, block: Block) -> impl Iterator<Item = (usize, &'e Pack)> + use<'e> {
        let found = self.found;
        let led_by =
            move |&param: &Value| found.lanes.get(&param).filter(|(pack, _)| found.packs[*pack].first() == param);
        self.old[block].params.iter().filter_map(led_by).map(|&(pack, _)| (pack, &found.packs[pack]))
    }

    fn instruction(&mut self, inst: Value) {
        let (old, pack) = (self.old, self.found.lanes.get(&inst).map(|&(pack, _)| pack));
        self.b.location = old[inst].location;
        if old[inst].op.has_effect() {
            self.fresh = Set::default();
        } else if matches!(old[inst].op, Op::Load(_)) {
            self.fresh.insert(inst);
        }
        if pack.is_none() || !matches!(old[inst].op, Op::Store(_)) {
            self.b.f[inst].args.iter_mut().for_each(|arg| *arg = self.scalars[*arg]);
            self.b.append(inst);
        }
        if let Some(reduction) = self.found.reductions.get(&inst) {
            self.scalars[inst] = self.reduce(reduction);
        }
        let Some(pack) = pack else { return };
        self.awaited[pack] -= 1;
        if self.awaited[pack] > 0 {
            return;
        }
        let members = &self.found.packs[pack];
        let (first, operands) = (&old[members.first()], packed_operands(old, inst));
        let mut args: Vec<Value> = first.args[..operands.start].iter().map(|&address| self.scalars[address]).collect();
        args.extend(operands.map(|n| self.vector(&members.map(|own| old[own].args[n]))));
        if first.ty == Type::VOID {
            self.b.push(first.op.clone(), Type::VOID, &args);
        } else {
            let vector = self.b.push(first.op.clone(), first.ty.with_lanes(members.0.len() as u16), &args);
            self.define(pack, vector);
        }
    }

    fn define(&mut self, pack: usize, vector: Value) {
        self.vectors[pack] = Some(vector);
        for (lane, member) in self.found.packs[pack].members() {
            self.scalars[member] = if self.old[member].ty == Type::BOOL {
                let bits = self.b.mask_bits(vector);
                let bit = self.b.with(Binary::And, bits, 1 << lane);
                self.b.compare_with(Compare::Ne, bit, 0)
            } else {
                let lane = self.b.int(Type::I64, lane as i64);
                self.b.lane(vector, lane)
            };
        }
    }

    /// The vector and the lane that hold an old value, if they are there yet.
    fn source(&self, value: Value) -> Option<(Value, usize)> {
        let &(pack, lane) = self.found.lanes.get(&value)?;
        Some((self.vectors[pack]?, lane))
    }

    /// A vector of any old values.
    fn vector(&mut self, values: &[Option<Value>]) -> Value {
        let wanted = || values.iter().enumerate().filter_map(|(lane, value)| Some((lane, (*value)?)));
        let first = wanted().next().expect("some lane is wanted").1;
        let ty = self.old[first].ty.with_lanes(values.len() as u16);
        if let Some((vector, _)) = self.source(first)
            && self.b.ty(vector) == ty
            && wanted().all(|(lane, value)| self.source(value) == Some((vector, lane)))
        {
            return vector;
        }
        if wanted().all(|(_, value)| value == first) {
            return self.b.splat(self.scalars[first], ty.lanes);
        }
        // Vectors that overlap in memory share their scalar loads, and each of those is in one pack only.
        let loads: Vec<Value> = wanted().map(|(_, value)| value).collect();
        if loads.iter().all(|load| self.fresh.contains(load))
            && in_memory_order(self.old, &loads, values.len()).is_some_and(|pack| pack.0 == values)
        {
            return self.b.push(self.old[first].op.clone(), ty, &[self.scalars[self.old[first].args[0]]]);
        }
        let scalars: Vec<Value> = values.iter().map(|value| self.scalars[value.unwrap_or(first)]).collect();
        if ty.element() == Type::BOOL {
            let words: Vec<Value> = scalars.iter().map(|&truth| self.b.resize(truth, Type::I32, false)).collect();
            let words = concatenate(&mut self.b, &words);
            return self.b.compare_with(Compare::Ne, words, 0);
        }
        let constants: Vec<u64> = scalars.iter().map(|&scalar| self.b.f.constant(scalar).unwrap_or(0)).collect();
        let sources: Vec<Option<(Value, usize)>> = values.iter().map(|&value| self.source(value?)).collect();
        let mut whole = self.b.lanes(ty, &constants);
        for (n, _) in wanted() {
            match sources[n] {
                Some((vector, _)) if sources[..n].iter().flatten().any(|earlier| earlier.0 == vector) => {}
                Some((vector, _)) => {
                    let own = |lane: usize| sources[lane].filter(|source| source.0 == vector).map(|source| source.1);
                    let moved = shuffle(&mut self.b, [vector; 2], (0..values.len()).map(|lane| own(lane).unwrap_or(0)));
                    let keeps = |lane: usize| values[lane].is_some() && own(lane).is_none();
                    let picks = (0..values.len()).map(|lane| if keeps(lane) { lane + values.len() } else { lane });
                    whole = shuffle(&mut self.b, [moved, whole], picks);
                }
                None if self.b.f.constant(scalars[n]).is_some() => {}
                None => {
                    let lane = self.b.int(Type::I64, n as i64);
                    whole = self.b.push(Op::Insert, ty, &[whole, scalars[n], lane]);
                }
            }
        }
        whole
    }

    fn reduce(&mut self, &Reduction { operation, ref packed, ref others }: &Reduction) -> Value {
        let mut vectors: Vec<Value> =
            packed.iter().map(|values| self.vector(&values.iter().copied().map(Some).collect::<Lanes>())).collect();
        let (b, mut scalars) = (&mut self.b, others.iter().map(|&other| self.scalars[other]).collect::<Vec<_>>());
        vectors.order_by_key(|&vector| b.ty(vector).lanes);
        let widths: Vec<&[Value]> = vectors.chunk_by(|&x, &y| b.ty(x) == b.ty(y)).collect();
        for alike in widths {
            let all = alike[1..].iter().fold(alike[0], |all, &vector| b.binary(operation, all, vector));
            scalars.push(match (b.ty(all).element(), operation) {
                (Type::BOOL, Binary::Or) => b.any(&[all]),
                (Type::BOOL, _) => b.all(all),
                _ => {
                    let combined = b.reduce(operation, all, usize::MAX);
                    b.first_lane(combined)
                }
            });
        }
        scalars[1..].iter().fold(scalars[0], |all, &scalar| b.binary(operation, all, scalar))
    }
}
