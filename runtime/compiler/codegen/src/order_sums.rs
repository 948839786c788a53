//! Adds the terms of a hash's sums in the order in which they become ready.
//!
//! A round of a hash adds a constant and a few early terms to one that the round before has only just made. `llc` moves
//! a constant to the end of its sum, and so puts one more addition on the chain that all rounds wait for. A constant that
//! is loaded from a table stays where it is put.
//!
//! ```text
//! ((late + early) + word) + 0x5A827999    becomes    ((load(table) + word) + early) + late
//! ```
//!
//! Integer additions wrap, so their order changes no result.

use std::cmp::Reverse;

use clforge_ir::{Binary, Block, Function, Map, Op, Set, Sorting, Space, Table, Target, Type, Value, sorted_set};

/// A smaller constant may be an offset or a term for rounding, which `llc` makes part of another instruction.
const LEAST_CONSTANT: u64 = 1 << 24;
/// The CPU overlaps a shorter chain of instructions with the code around it.
const LEAST_DEPTH: u32 = 16;
/// All terms are kept in registers until the last is there.
const MOST_TERMS: usize = 8;

/// It comes after all folding, which would make constants of its loads again.
pub fn order_sums(f: &mut Function, target: &Target) {
    let terms = f.insts().filter(|&inst| is_vector_add(f, inst)).flat_map(|inst| &f[inst].args);
    let constants = sorted_set(terms.filter_map(|&term| large_constant(f, term)).collect());
    // With narrower vectors, it takes two instructions to load a constant into all lanes.
    if constants.is_empty() || target.vector_bits < 256 {
        return;
    }
    let table = f.create(Op::Data(constants.iter().flat_map(|bits| bits.to_le_bytes()).collect()), Type::PTR, &[]);
    let mut uses = f.per_value(0);
    f.uses().for_each(|(_, value)| uses[value] += 1);
    for block in f.block_ids() {
        Sums { f, uses: &uses, constants: &constants, table, depths: Map::default(), insts: Vec::new() }.order(block);
    }
}

fn is_vector_add(f: &Function, inst: Value) -> bool {
    f[inst].op == Op::Binary(Binary::Add) && f[inst].ty.is_vector()
}

fn large_constant(f: &Function, value: Value) -> Option<i64> {
    f.signed_constant(value).filter(|constant| constant.unsigned_abs() >= LEAST_CONSTANT)
}

/// The work on one block.
struct Sums<'s> {
    f: &'s mut Function,
    uses: &'s Table<Value, u32>,
    /// The entries of the table, in rising order.
    constants: &'s [i64],
    table: Value,
    /// For each of the block's instructions so far, the longest chain of them that leads to it. A loaded constant has none.
    depths: Map<Value, u32>,
    /// The block's new instructions.
    insts: Vec<Value>,
}

impl Sums<'_> {
    fn order(mut self, block: Block) {
        let old = std::mem::take(&mut self.f[block].insts);
        // An addition whose only use is in another of this block is a part of that one's sum.
        let additions: Set<Value> = old.iter().copied().filter(|&inst| is_vector_add(self.f, inst)).collect();
        let args = additions.iter().flat_map(|&inst| self.f[inst].args.iter().copied());
        let parts: Set<Value> = args.filter(|arg| additions.contains(arg) && self.uses[*arg] == 1).collect();
        let mut replaced = Set::default();
        for inst in old {
            if additions.contains(&inst) && !parts.contains(&inst) && self.depth_from_args(inst) >= LEAST_DEPTH {
                let (own_parts, terms): (Vec<_>, Vec<_>) =
                    self.tree(inst, &parts).into_iter().partition(|value| parts.contains(value));
                let has_constant = terms.iter().any(|&term| large_constant(self.f, term).is_some());
                if has_constant && (3..=MOST_TERMS).contains(&terms.len()) {
                    self.f[inst].args = self.add_down_to_two(inst, terms).into();
                    replaced.extend(own_parts);
                }
            }
            self.depths.insert(inst, self.depth_from_args(inst));
            self.insts.push(inst);
        }
        self.insts.retain(|inst| !replaced.contains(inst));
        self.f[block].insts = self.insts;
    }

    /// The parts of a sum, and its terms.
    fn tree(&self, sum: Value, parts: &Set<Value>) -> Vec<Value> {
        let (mut found, mut next) = (self.f[sum].args.to_vec(), 0);
        while let Some(&value) = found.get(next) {
            if parts.contains(&value) {
                found.extend(&self.f[value].args);
            }
            next += 1;
        }
        found
    }

    /// Adds the two earliest terms, again and again.
    fn add_down_to_two(&mut self, sum: Value, terms: Vec<Value>) -> Vec<Value> {
        let mut terms: Vec<Value> = terms.into_iter().map(|term| self.loaded(sum, term).unwrap_or(term)).collect();
        while terms.len() > 2 {
            terms.order_by_key(|&term| Reverse(self.depth(term)));
            let earliest = terms.split_off(terms.len() - 2);
            let part = self.append(sum, Op::Binary(Binary::Add), self.f[sum].ty, &earliest);
            self.depths.insert(part, self.depth_from_args(part));
            terms.push(part);
        }
        terms
    }

    /// The term from the table, if it is a large constant.
    fn loaded(&mut self, sum: Value, term: Value) -> Option<Value> {
        let (ty, entry) = (self.f[term].ty, self.constants.binary_search(&large_constant(self.f, term)?).ok()?);
        let offset = self.f.create(Op::Const((entry * size_of::<i64>()) as u64), Type::I64, &[]);
        let address = self.append(sum, Op::Index(1), Type::PTR, &[self.table, offset]);
        let constant = self.append(sum, Op::Load(Space::Constant.into()), ty.element(), &[address]);
        Some(self.append(sum, Op::Splat, ty, &[constant]))
    }

    /// A new instruction for a sum. It bypasses the builder, which would fold it.
    fn append(&mut self, sum: Value, op: Op, ty: Type, args: &[Value]) -> Value {
        let inst = self.f.create(op, ty, args);
        self.f[inst].location = self.f[sum].location;
        self.insts.push(inst);
        inst
    }

    fn depth(&self, value: Value) -> u32 {
        self.depths.get(&value).copied().unwrap_or(0)
    }

    /// Bitwise operations in a row count as one, since AVX-512 has one instruction for any such function of three values.
    fn depth_from_args(&self, inst: Value) -> u32 {
        let is_bitwise = |value: Value| matches!(self.f[value].op, Op::Binary(Binary::And | Binary::Or | Binary::Xor));
        let through = |&arg: &Value| self.depth(arg) + u32::from(!(is_bitwise(inst) && is_bitwise(arg)));
        self.f[inst].args.iter().map(through).max().unwrap_or(0)
    }
}
