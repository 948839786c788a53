//! What travels beside each pointer: its object, its place in that, and the object's shadow memory.

use std::mem::offset_of;

use clforge_abi::check::{PLANES, Region};
use clforge_abi::support::State;
use clforge_ir::{Binary, Builder, Cast, Compare, Op, Space, Type, Value};

use super::sites::Subject;
use super::touch::Touch;

/// Where a pointer stands in its object. The parts that no test asks for are dead code.
#[derive(Clone, Copy)]
pub struct Extent {
    pub object: Value,
    pub offset: Value,
    pub readable: Value,
    pub writable: Value,
    pub forbids_writes: Value,
    /// The object's own address space, which a generic pointer does not tell.
    pub space: Value,
    pub has_marks: Value,
    /// Points into the marks as the pointer does into the object.
    pub marks: Value,
    pub is_watched: Value,
    /// The stamps of the object's first cell.
    pub planes: [Value; PLANES],
}

/// An access that has passed the test of its bounds.
#[derive(Clone, Copy)]
pub struct Visit {
    pub touch: Touch,
    pub extent: Extent,
    pub subject: Subject,
}

const PARTS: usize = 9 + PLANES;

impl Extent {
    pub const TYPES: [Type; PARTS] = {
        let mut types = [Type::PTR; PARTS];
        (types[0], types[1], types[2], types[3]) = (Type::I64, Type::I64, Type::I64, Type::I64);
        (types[4], types[5], types[6], types[8]) = (Type::BOOL, Type::I32, Type::BOOL, Type::BOOL);
        types
    };

    pub fn values(self) -> [Value; PARTS] {
        let Self { object, offset, readable, writable, forbids_writes, space, has_marks, marks, is_watched, planes } =
            self;
        let [a, b, c, d, e] = planes;
        [object, offset, readable, writable, forbids_writes, space, has_marks, marks, is_watched, a, b, c, d, e]
    }

    pub fn of(values: [Value; PARTS]) -> Self {
        let [object, offset, readable, writable, forbids_writes, space, has_marks, marks, is_watched, planes @ ..] =
            values;
        Self { object, offset, readable, writable, forbids_writes, space, has_marks, marks, is_watched, planes }
    }

    pub fn nowhere(b: &mut Builder<'_>) -> Self {
        Self::of(Self::TYPES.map(|ty| b.bits(ty, 0)))
    }

    /// The start of a [`Region`], whose fields `field` reads by their offsets and types.
    pub fn of_region(b: &mut Builder<'_>, field: impl Fn(&mut Builder<'_>, usize, Type) -> Value) -> Self {
        let [object, readable, writable, forbids_writes, marks, is_watched] = [
            offset_of!(Region, object),
            offset_of!(Region, readable),
            offset_of!(Region, writable),
            offset_of!(Region, forbids_writes),
            offset_of!(Region, marks),
            offset_of!(Region, is_watched),
        ]
        .map(|offset| field(b, offset, Type::I64));
        let [forbids_writes, has_marks, is_watched] =
            [forbids_writes, marks, is_watched].map(|word| b.compare_with(Compare::Ne, word, 0));
        let marks = field(b, offset_of!(Region, marks), Type::PTR);
        let planes = std::array::from_fn(|n| field(b, offset_of!(Region, planes) + n * size_of::<u64>(), Type::PTR));
        let (offset, space) = (b.bits(Type::I64, 0), Self::space(b, Space::Global));
        Self { object, offset, readable, writable, forbids_writes, space, has_marks, marks, is_watched, planes }
    }

    /// What the launch says of the object with this number, and of where its argument points.
    pub fn listed(b: &mut Builder<'_>, number: usize, is_small: bool) -> Self {
        let state = b.push(Op::State, Type::PTR, &[]);
        let table = b.push(Op::Field(offset_of!(State, regions) as u32), Type::PTR, &[state]);
        let field = |b: &mut Builder<'_>, offset: usize, ty: Type| {
            // A pointer that is a field gets 32-bit indices. One that is made from an integer does not.
            let op = Op::Field((number * size_of::<Region>() + offset) as u32);
            let read = b.push(op, if is_small { ty } else { Type::I64 }, &[table]);
            b.cast(Cast::Bits, read, ty)
        };
        let (whole, start) = (Self::of_region(b, field), field(b, offset_of!(Region, start), Type::I64));
        // Only shared virtual memory is pointed into, and that has no marks.
        Self { offset: start, ..whole }
    }

    pub fn space(b: &mut Builder<'_>, space: Space) -> Value {
        b.int(Type::I32, space as i64)
    }

    /// Whether the object lies in `space`, given how it is accessed.
    pub fn lies_in(self, b: &mut Builder<'_>, touch: Touch, space: Space) -> Value {
        match touch.space {
            Space::Generic => b.compare_with(Compare::Eq, self.space, space as i64),
            known => b.boolean(known == space),
        }
    }

    pub fn indexed(self, b: &mut Builder<'_>, index: Value, scale: i64) -> Self {
        let wide = b.resize(index, Type::I64, true);
        let bytes = b.with(Binary::Mul, wide, scale);
        let marks =
            if b.f.constant(self.has_marks) == Some(0) { self.marks } else { b.index(self.marks, index, scale) };
        Self { offset: b.binary(Binary::Add, self.offset, bytes), marks, ..self }
    }

    pub fn select(self, b: &mut Builder<'_>, condition: Value, otherwise: Self) -> Self {
        Self::of(std::array::from_fn(|n| b.select(condition, self.values()[n], otherwise.values()[n])))
    }
}
