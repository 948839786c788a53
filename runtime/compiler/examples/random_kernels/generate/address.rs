//! Random indices and addresses, in the shapes that real kernels use.

use super::expression::id;
use super::{BUFFER_LENGTH, Generator, Share};
use crate::syntax::{Element, Expr, FIELDS, Kind, Number, Scalar, Space, Type, UINT};

impl Generator {
    pub fn address(&self, number: usize) -> Expr {
        let object = &self.case.objects[number];
        Expr { ty: Type::Pointer(object.space, object.element), kind: Kind::Address(number), args: Vec::new() }
    }

    pub fn group_size(&mut self, ty: Number) -> Expr {
        let sizes = (1..self.case.range.dimensions as usize).map(|dimension| id("get_local_size", dimension, ty));
        sizes.fold(id("get_local_size", 0, ty), |product, size| product.operator("*", size))
    }

    /// A number that no other work-item has: in its work-group if `local`, where the numbers have no gaps.
    pub fn linear_id(&mut self, ty: Number, local: bool) -> Expr {
        let range = self.case.range;
        let mut order: Vec<usize> = (0..range.dimensions as usize).collect();
        if self.chance(80) {
            order.reverse();
        }
        let mut sum: Option<Expr> = None;
        for d in order {
            let (position, extent) = if local {
                (id("get_local_id", d, ty), id("get_local_size", d, ty))
            } else if self.features.groups && self.chance(30) {
                let size = if range.global[d].is_multiple_of(range.local[d]) {
                    "get_local_size"
                } else {
                    "get_enqueued_local_size"
                };
                let start = id("get_group_id", d, ty).operator("*", id(size, d, ty));
                (start.operator("+", id("get_local_id", d, ty)), id("get_global_size", d, ty))
            } else if d == 0 && self.function == 0 && self.chance(50) {
                (id("get_global_id", d, ty), self.variable(0).to(ty))
            } else if self.chance(30) {
                (id("get_global_id", d, ty).operator("-", id("get_global_offset", d, ty)), id("get_global_size", d, ty))
            } else {
                (id("get_global_id", d, ty), Expr::constant(ty, range.global[d] as i64 + self.random.i64(0..2)))
            };
            sum = Some(match sum {
                Some(outer) => outer.operator("*", extent).operator("+", position),
                None => position,
            });
        }
        sum.unwrap()
    }

    pub fn share(&mut self, local: bool) -> Share {
        let (ty, count) = (self.index_type(), self.pick(&[1, 1, 1, 1, 2, 2, 3, 4, 5]));
        let own = self.linear_id(ty, local);
        let total = if local { self.case.range.local.iter().product::<u64>() as i64 } else { 1024 };
        let shuffled = match self.random.u8(..12) {
            0 => Expr::constant(ty, total - 1).operator("-", own),
            1 => own.with("+", self.random.i64(1..total + 1)).with("%", total),
            2 if !local => own.with("^", self.random.i64(1..40)),
            3 if !local => own.with("+", self.random.i64(1..9)),
            4 if !local => {
                let width = self.pick(&[3, 8, 50, 64]);
                own.clone().with("/", width).with("*", width + 1).operator("+", own.with("%", width))
            }
            _ => own,
        };
        Share { first: if count > 1 { shuffled.with("*", count) } else { shuffled }, count }
    }

    /// A small number that is seldom negative.
    pub fn index(&mut self, ty: Number, depth: u32, uniform: bool) -> Expr {
        if depth == 0 {
            return match self.random.u8(..10) {
                0 | 1 => self.small(ty, uniform),
                2 if !uniform => self.linear_id(ty, false),
                _ => self.position(ty, uniform),
            };
        }
        let (inner, step) = (self.index(ty, depth - 1, uniform), self.random.i64(1..9));
        let builtin = |name, args: Vec<Expr>| Expr::new(ty, Kind::Builtin(name), args);
        let edge = Expr::constant(ty, self.random.i64(0..self.case.range.global[0] as i64 + 8));
        match self.random.u8(..21) {
            19 | 20 => inner.operator("^", self.small(ty, true)),
            16 if ty.scalar.is_signed() => {
                // Mirrored at both borders.
                let moved = inner.with("-", step);
                let left = builtin("max", vec![moved.clone(), Expr::constant(ty, 0).operator("-", moved.clone())]);
                builtin("min", vec![edge.with("+", 200).with("*", 2).operator("-", moved), left])
            }
            17 | 18 => {
                // The row and the column of a tile, in rows of the tile's own length or longer ones.
                let (width, padding) = (self.pick(&[8, 11, 20, 32]), self.pick(&[0, 0, 1, 70]));
                inner.clone().with("/", width).with("*", width + padding).operator("+", inner.with("%", width))
            }
            0 | 1 => inner.with("+", step),
            2 => inner.with("*", step),
            3 | 4 => inner.operator("+", self.small(ty, uniform)),
            5 => inner.with("*", self.pick(&[2, 3, 4])).operator("+", self.index(ty, 0, uniform)),
            6 => builtin("min", vec![inner, edge]),
            7 if ty.scalar.is_signed() => builtin("clamp", vec![inner.with("-", step), Expr::constant(ty, 0), edge]),
            7 => builtin("max", vec![inner, Expr::constant(ty, step)]).with("-", step),
            8 => inner.with(self.pick(&["/", "%"]), self.pick(&[2, 3, 5, 16, 50, 64, 100, 200])),
            9 => inner.operator(self.pick(&["/", "%"]), self.small(ty, uniform).with("+", self.pick(&[1, 60]))),
            10 if self.chance(50) => inner.with(">>", self.random.i64(1..8)),
            10 => inner.with("&", self.pick(&[1, 7, 15, 63, 127, 255, 0xfe, 0xf0])),
            11 => inner.clone().test("<", edge).choose(inner, Expr::constant(ty, step)),
            12 => Expr::constant(ty, 700).operator("-", inner),
            13 => {
                // Wraps around part of the way along a row.
                let narrow = self.pick(&[Scalar::Uchar, Scalar::Ushort, Scalar::Uint, Scalar::Uint]).times(1);
                let wrapped = inner.to(UINT).with("-", self.random.i64(1..50)).to(narrow);
                if self.chance(50) {
                    wrapped.to(ty).with("&", 511)
                } else {
                    wrapped.to(Scalar::Ulong.times(1)).with("%", 301).to(ty)
                }
            }
            14 => self.expr(UINT, 0, uniform).with("%", self.pick(&[4, 19, 256])).to(ty),
            _ => {
                let other = self.index_type();
                self.index(other, depth - 1, uniform).with("+", step).to(ty)
            }
        }
    }

    /// An index below `length`.
    pub fn bounded_index(&mut self, length: i64, uniform: bool) -> Expr {
        let (ty, depth) = (self.index_type(), self.random.u32(..2));
        match self.random.u8(..10) {
            _ if length == 1 => Expr::constant(ty, 0),
            0..3 => Expr::constant(ty, self.random.i64(0..length)),
            3..5 => self.small(ty, uniform).with("%", length),
            5 => Expr::new(ty, Kind::Builtin("min"), [self.index(ty, depth, uniform), Expr::constant(ty, length - 1)]),
            6 => self.expr(UINT, 0, uniform).with("%", length),
            _ => self.index(ty, depth, uniform).with("%", length),
        }
    }

    pub fn any_address(&mut self, object: usize, uniform: bool) -> Expr {
        let (length, ty, depth) = (self.case.objects[object].length, self.index_type(), self.random.u32(..3));
        let index = if length == BUFFER_LENGTH {
            self.index(ty, depth, uniform)
        } else {
            self.bounded_index(length as i64, uniform)
        };
        self.address(object).offset(index)
    }

    /// An element that no other work-item writes, if the object is shared.
    pub fn own_address(&mut self, object: usize) -> Expr {
        let Some((_, share)) = self.shares.iter().find(|(shared, _)| *shared == object).cloned() else {
            return self.any_address(object, false);
        };
        let within = self.bounded_index(share.count, false).to(share.first.ty.number());
        if self.chance(70) {
            self.address(object).offset(share.first.operator("+", within))
        } else {
            self.address(object).offset(share.first).offset(within)
        }
    }

    fn is_writable(&self, object: usize) -> bool {
        self.case.objects[object].space == Space::Private || self.shares.iter().any(|(shared, _)| *shared == object)
    }

    fn pointer_variable(&mut self) -> Option<Expr> {
        let pointers =
            self.variables.iter().map(|&(n, _)| self.variable(n)).filter(|value| matches!(value.ty, Type::Pointer(..)));
        let pointers: Vec<Expr> = pointers.collect();
        self.pick_any(&pointers).filter(|_| self.chance(50))
    }

    pub fn readable(&mut self, uniform: bool) -> Option<Expr> {
        if !uniform && let Some(pointer) = self.pointer_variable() {
            return Some(pointer);
        }
        let objects: Vec<usize> =
            self.objects.iter().copied().filter(|&object| !uniform || !self.is_writable(object)).collect();
        let object = self.pick_any(&objects)?;
        let is_anywhere =
            !self.is_writable(object) || (self.case.objects[object].space == Space::Local && self.chance(80));
        let is_uniform = uniform || self.chance(15);
        Some(if is_anywhere { self.any_address(object, is_uniform) } else { self.own_address(object) })
    }

    /// Local memory is left to the statements that put barriers around it.
    pub fn writable(&mut self) -> Option<Expr> {
        if let Some(pointer) = self.pointer_variable().filter(|pointer| pointer.ty.pointee().0 != Space::Constant) {
            return Some(pointer);
        }
        let fits = |&object: &usize| self.is_writable(object) && self.case.objects[object].space != Space::Local;
        let objects: Vec<usize> = self.objects.iter().copied().filter(fits).collect();
        self.pick_any(&objects).map(|object| self.own_address(object))
    }

    /// An address for a pointer variable, which may be generic.
    pub fn movable_pointer(&mut self) -> Option<Expr> {
        let address = if self.chance(60) { self.writable() } else { self.readable(false) }?;
        let (space, element) = address.ty.pointee();
        let is_generic = space != Space::Constant && self.chance(30);
        Some(if is_generic { recast(address, Space::Generic, element) } else { address })
    }

    /// An address that a pointer of this type can hold, and that can be written if there is such a one.
    pub fn address_like(&mut self, ty: Type) -> Option<Expr> {
        let (space, element) = ty.pointee();
        let fits = |&number: &usize| {
            let object = &self.case.objects[number];
            object.element == element
                && (object.space == space || (space == Space::Generic && object.space != Space::Constant))
        };
        let objects: Vec<usize> = self.objects.iter().copied().filter(fits).collect();
        self.pick_any(&objects).map(|object| recast(self.own_address(object), space, element))
    }

    /// The address of a number: a record's field, the element itself, or now and then a part of it.
    pub fn narrow_to_number(&mut self, address: Expr) -> Expr {
        match address.ty.pointee() {
            (space, Element::Record) => {
                let n = self.random.usize(..FIELDS.len());
                let field = Expr {
                    ty: Type::Pointer(space, Element::Number(FIELDS[n].ty)),
                    kind: Kind::Field(n),
                    args: vec![address],
                };
                if FIELDS[n].length > 1 {
                    field.offset(self.bounded_index(FIELDS[n].length as i64, true))
                } else {
                    field
                }
            }
            (space, Element::Number(ty))
                if self.features.widths && ty.bytes() > 1 && !ty.scalar.is_float() && self.chance(15) =>
            {
                let byte = self.bounded_index((ty.scalar.bytes() * ty.lanes) as i64, true);
                recast(address, space, Element::Number(Scalar::Uchar.times(1))).offset(byte)
            }
            _ => address,
        }
    }
}

fn recast(address: Expr, space: Space, element: Element) -> Expr {
    let ty = Type::Pointer(space, element);
    if address.ty == ty { address } else { Expr { ty, kind: Kind::Recast, args: vec![address] } }
}
