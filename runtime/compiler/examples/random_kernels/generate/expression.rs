//! Random values and conditions. A `uniform` one is the same in a whole work-group, though that may be hard to prove.

use super::{Generator, Role};
use crate::syntax::{Expr, INT, Kind, Number, SIZE, Scalar, Type, UINT};

const COMPARISONS: [&str; 8] = ["<", "<", "<=", ">", ">=", ">=", "==", "!="];

pub fn id(name: &'static str, dimension: usize, ty: Number) -> Expr {
    Expr::new(SIZE, Kind::Id(name, dimension), []).to(ty)
}

impl Generator {
    pub fn dimension(&mut self) -> usize {
        if self.chance(50) { 0 } else { self.random.usize(..self.case.range.dimensions as usize) }
    }

    /// A type in which kernels compute indices.
    pub fn index_type(&mut self) -> Number {
        self.pick(&[INT, INT, INT, UINT, UINT, SIZE, SIZE, Scalar::Long.times(1)])
    }

    /// Turns any number into one of this type.
    pub fn adapt(&mut self, value: Expr, ty: Number) -> Expr {
        let from = value.ty.number();
        match (from.lanes, ty.lanes) {
            _ if from.lanes == ty.lanes => value.to(ty),
            (1, lanes) => {
                let lane = value.to(ty.scalar.times(1));
                Expr::new(
                    ty,
                    Kind::Compose,
                    (0..lanes as i64)
                        .map(|n| lane.clone().with(if ty.scalar.is_float() { "+" } else { "^" }, n))
                        .collect::<Vec<_>>(),
                )
            }
            (_, lanes) => {
                let picks = (0..lanes).map(|_| self.random.usize(..from.lanes)).collect();
                Expr::new(from.scalar.times(lanes), Kind::Swizzle(picks), [value]).to(ty)
            }
        }
    }

    fn constant(&mut self, ty: Number) -> Expr {
        let top = 1 << (ty.scalar.bits() - 1);
        let value = match self.random.u8(..10) {
            _ if ty.scalar.is_float() => self.random.i64(-9..30),
            0 => self.pick(&[-1, top, i64::wrapping_sub(top, 1), 255, 1 << 16, (1 << 31) - 40, (1 << 32) - 40]),
            1 => self.random.i64(..),
            2 | 3 => 1 << self.random.u8(..7),
            _ => self.random.i64(-2..20),
        };
        Expr::constant(ty, value)
    }

    fn known(&mut self, accept: impl Fn(Role) -> bool) -> Option<Expr> {
        let is_number = |number: usize| matches!(self.case.variables[number], Type::Number(_));
        let choices: Vec<usize> =
            self.variables.iter().filter(|&&(n, role)| accept(role) && is_number(n)).map(|&(n, _)| n).collect();
        self.pick_any(&choices).map(|number| self.variable(number))
    }

    /// A loop's counter, an argument or a constant.
    pub fn small(&mut self, ty: Number, uniform: bool) -> Expr {
        let counter = self.known(|role| matches!(role, Role::Counter { is_uniform } if is_uniform || !uniform));
        counter
            .filter(|_| self.chance(60))
            .map_or_else(|| Expr::constant(ty, self.random.i64(1..9)), |counter| counter.to(ty))
    }

    /// A work-item function.
    pub fn position(&mut self, ty: Number, uniform: bool) -> Expr {
        let (dimension, groups) = (self.dimension(), self.features.groups && self.chance(60));
        match (uniform, groups) {
            (false, false) => id("get_global_id", dimension, ty),
            (false, true) => id("get_local_id", dimension, ty),
            (true, false) => id(self.pick(&["get_global_size", "get_global_offset"]), dimension, ty),
            (true, true) if self.chance(30) => {
                id("get_global_id", dimension, ty).operator("-", id("get_local_id", dimension, ty))
            }
            (true, true) => {
                let names =
                    ["get_group_id", "get_group_id", "get_local_size", "get_num_groups", "get_enqueued_local_size"];
                id(self.pick(&names), dimension, ty)
            }
        }
    }

    fn leaf(&mut self, ty: Number, uniform: bool) -> Expr {
        let value = match self.random.u8(..20) {
            0..10 => self.known(|role| !uniform || matches!(role, Role::Uniform | Role::Counter { is_uniform: true })),
            10..12 => {
                let (index, uniform) = (self.index_type(), uniform || self.chance(20));
                Some(self.position(index, uniform))
            }
            12 => {
                let index = self.index_type();
                Some(self.index(index, 1, uniform))
            }
            13..17 => self.readable(uniform).map(|address| self.narrow_to_number(address).load()),
            _ => None,
        };
        match value {
            Some(value) => self.adapt(value, ty),
            None => self.constant(ty),
        }
    }

    pub fn expr(&mut self, ty: Number, depth: u32, uniform: bool) -> Expr {
        if depth == 0 || self.chance(15) {
            return self.leaf(ty, uniform);
        }
        let operand = |this: &mut Self, ty: Number| this.expr(ty, depth - 1, uniform);
        match self.random.u8(..20) {
            0 | 1 => self.condition(depth - 1, uniform).choose(operand(self, ty), operand(self, ty)),
            2 | 3 => {
                let other = self.number();
                let value = operand(self, other);
                let same_bits =
                    other.bytes() == ty.bytes() && other.lanes != 3 && ty.lanes != 3 && !ty.scalar.is_float();
                if same_bits { Expr::new(ty, Kind::Reinterpret, [value]) } else { self.adapt(value, ty) }
            }
            4 | 5 => {
                let integer = [
                    ("min", 2),
                    ("max", 2),
                    ("rotate", 2),
                    ("add_sat", 2),
                    ("sub_sat", 2),
                    ("hadd", 2),
                    ("mul_hi", 2),
                    ("popcount", 1),
                    ("clz", 1),
                ];
                let float = [("fmin", 2), ("fmax", 2), ("fabs", 1), ("floor", 1), ("fma", 3)];
                let (name, count) = self.pick(if ty.scalar.is_float() { &float[..] } else { &integer[..] });
                Expr::new(ty, Kind::Builtin(name), (0..count).map(|_| operand(self, ty)).collect::<Vec<_>>())
            }
            _ if ty.scalar.is_float() => {
                operand(self, ty).operator(self.pick(&["+", "+", "-", "*", "*", "/"]), operand(self, ty))
            }
            6 | 7 => {
                let (operator, dividend, divisor) = (self.pick(&["/", "%"]), operand(self, ty), operand(self, ty));
                match self.random.u8(..4) {
                    0 => dividend.operator(operator, divisor.with("&", 63).with("|", 1)),
                    1 if ty.lanes == 1 => {
                        let is_safe = divisor.clone().test(">", Expr::constant(ty, 0));
                        is_safe.choose(dividend.operator(operator, divisor), Expr::constant(ty, 1))
                    }
                    _ => dividend.with(operator, self.pick(&[2, 3, 4, 7, 10, 16, 100])),
                }
            }
            8..11 if self.chance(60) => {
                operand(self, ty).with(self.pick(&["<<", ">>"]), self.random.i64(1..ty.scalar.bits().into()))
            }
            8..14 => operand(self, ty).operator(self.pick(&["&", "|", "^", "^", "<<", ">>"]), operand(self, ty)),
            _ => {
                // Signed arithmetic must not overflow, so it is done without a sign.
                let unsigned = match ty.scalar {
                    Scalar::Char => Scalar::Uchar,
                    Scalar::Short | Scalar::Ushort if ty.lanes > 1 => Scalar::Ushort,
                    Scalar::Ushort | Scalar::Int => Scalar::Uint,
                    Scalar::Long => Scalar::Ulong,
                    scalar => scalar,
                };
                let [x, y] = [(); 2].map(|()| operand(self, ty).to(unsigned.times(ty.lanes)));
                x.operator(self.pick(&["+", "+", "-", "*"]), y).to(ty)
            }
        }
    }

    pub fn condition(&mut self, depth: u32, uniform: bool) -> Expr {
        let (comparison, index) = (self.pick(&COMPARISONS), self.index_type());
        match self.random.u8(..10) {
            0 | 1 if depth > 0 => {
                let first = self.condition(depth - 1, uniform);
                first.test(self.pick(&["&&", "&&", "||"]), self.condition(depth - 1, uniform))
            }
            2..5 => {
                // A border, which most vectors of work-items are clear of.
                let limit = self.random.i64(0..=self.case.range.global[0] as i64);
                let border = if self.chance(25) { self.small(index, uniform) } else { Expr::constant(index, limit) };
                let depth = self.random.u32(..2);
                self.index(index, depth, uniform).test(comparison, border)
            }
            5..8 => {
                let bits = self.expr(UINT, depth, uniform).with("&", self.pick(&[1, 2, 3, 7]));
                bits.test(self.pick(&["==", "!="]), Expr::constant(UINT, 0))
            }
            _ => {
                let ty = self.scalar().times(1);
                self.expr(ty, depth, uniform).test(comparison, self.expr(ty, 0, uniform))
            }
        }
    }
}
