//! Which object each pointer points into, and so which accesses may touch the same bytes.

use std::ops::Index;
use std::sync::Arc;

use clforge_abi::Facts;

use crate::code::{Analysis, Function, Input, Op, Scalar, Space, Table, Value};

/// Where a pointer comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Origin {
    /// A null or undefined pointer, or no pointer.
    Nothing,
    /// A parameter of the function, or an unplaced address.
    Object(Value),
    /// One object or another, chosen at run time.
    Several,
    /// Memory or an integer.
    Unknown,
}

impl Origin {
    fn join(self, other: Self) -> Self {
        match (self, other) {
            (Self::Nothing, origin) | (origin, Self::Nothing) => origin,
            (Self::Unknown, _) | (_, Self::Unknown) => Self::Unknown,
            _ if self == other => self,
            _ => Self::Several,
        }
    }
}

/// The origin of each value.
pub struct Origins(Table<Value, Origin>);

impl Origins {
    /// `None` for a value that was made since.
    pub fn get(&self, value: Value) -> Option<&Origin> {
        self.0.get(value)
    }
}

impl Index<Value> for Origins {
    type Output = Origin;

    fn index(&self, value: Value) -> &Origin {
        &self.0[value]
    }
}

impl Analysis for Origins {
    const INPUT: Input = Input::Everything;

    fn compute(f: &Function) -> Self {
        let (cfg, incoming) = (f.cfg(), f.incoming());
        let unplaced = |value: Value| match f[value].op {
            Op::Const(0) | Op::Undefined => Origin::Nothing,
            Op::Const(_) => Origin::Unknown,
            ref op if op.is_unplaced() => Origin::Object(value),
            _ => Origin::Nothing,
        };
        let mut origins: Table<Value, Origin> = f.value_ids().map(unplaced).collect();
        f.params().iter().for_each(|&param| origins[param] = Origin::Object(param));
        let mut changed = true;
        while std::mem::take(&mut changed) {
            let values = cfg.order.iter().flat_map(|&block| f[block].params.iter().chain(&f[block].insts));
            for &value in values.filter(|&&value| f[value].ty.scalar == Scalar::Ptr) {
                let joined = |sources: &[Value]| sources.iter().fold(origins[value], |all, &v| all.join(origins[v]));
                let origin = match f[value].op {
                    Op::Param => joined(&incoming[value]),
                    Op::Index(_) => joined(&f[value].args[..1]),
                    Op::Select => joined(&f[value].args[1..]),
                    // An image's pixels count as part of the image.
                    Op::Field(_) => joined(&f[value].args),
                    _ => Origin::Unknown,
                };
                changed |= std::mem::replace(&mut origins[value], origin) != origin;
            }
        }
        Self(origins)
    }
}

/// Bytes that an instruction touches.
#[derive(Clone, Copy, Debug)]
pub struct Place {
    pub address: Value,
    pub size: u64,
    pub space: Space,
}

/// What an instruction does to memory.
#[derive(Clone, Copy, Debug)]
pub enum Touch {
    Nothing,
    Read(Place),
    Write(Place),
    /// It may read or write anything, or orders this work-item's accesses among others'.
    Everything,
}

impl Touch {
    pub fn of(f: &Function, value: Value) -> Self {
        let inst = &f[value];
        let place =
            |accessed: Value, space: Space| Place { address: inst.args[0], size: f[accessed].ty.bytes(), space };
        match inst.op {
            Op::Load(access) if !access.volatile => Self::Read(place(value, access.space)),
            Op::Store(access) if !access.volatile => Self::Write(place(inst.args[1], access.space)),
            Op::Set(_) | Op::Save(_) => Self::Nothing,
            ref op if op.has_effect() => Self::Everything,
            _ => Self::Nothing,
        }
    }
}

/// Answers whether two accesses may touch the same bytes.
pub struct Aliases {
    origins: Arc<Origins>,
    disjoint: bool,
}

impl Aliases {
    /// Of the facts, it asks whether the arguments are [disjoint](Facts::disjoint).
    pub fn new(f: &Function, facts: &Facts) -> Self {
        Self { origins: f.origins(), disjoint: facts.disjoint }
    }

    pub fn may_overlap(&self, f: &Function, a: Place, b: Place) -> bool {
        let ((a_base, a_start), (b_base, b_start)) = (f.split_offset(a.address), f.split_offset(b.address));
        if a_base == b_base {
            let distance = b_start.wrapping_sub(a_start);
            return distance.unsigned_abs() < if distance >= 0 { a.size } else { b.size };
        }
        let shared = |space: Space| matches!(space, Space::Global | Space::Constant);
        if a.space != b.space && ![a.space, b.space].contains(&Space::Generic) && !(shared(a.space) && shared(b.space))
        {
            return false;
        }
        match (self.origins[a.address], self.origins[b.address]) {
            (Origin::Object(x), Origin::Object(y)) if x != y => {
                f[x].op == Op::Param && f[y].op == Op::Param && !self.disjoint
            }
            _ => true,
        }
    }
}
