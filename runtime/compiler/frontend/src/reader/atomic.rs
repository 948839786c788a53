//! LLVM's atomic instructions, which come from the `__sync` and `__atomic` built-ins of C compilers.

use clforge_ir::{Atomic, Binary, Builder, Cast, Compare, Op, Space, Type, Unary, Value};
use smallvec::smallvec;

use super::body::Body;
use super::operand::{Scalars, Typed};
use super::{Result, unsupported};
use crate::llvm_text::Cursor;

impl<'t> Body<'_, 't> {
    pub fn atomic_update(&mut self, at: &mut Cursor<'t>) -> Result<Scalars> {
        let (flags, address) = self.flagged(at)?;
        let (address, mut value) = (address.pointer()?, operand(&self.next_typed(at)?)?);
        let operation = match flags.last() {
            "xchg" => return Ok(smallvec![self.on_bits(Atomic::Exchange, address, &[value])]),
            "nand" => return Ok(smallvec![self.nand(address, value)]),
            "add" => Binary::Add,
            "sub" => Binary::Sub,
            "and" => Binary::And,
            "or" => Binary::Or,
            "xor" => Binary::Xor,
            "min" => Binary::SMin,
            "max" => Binary::SMax,
            "umin" => Binary::UMin,
            "umax" => Binary::UMax,
            "fadd" => Binary::FAdd,
            "fsub" => {
                value = self.b.unary(Unary::FNeg, value);
                Binary::FAdd
            }
            "fmin" => Binary::FMin,
            "fmax" => Binary::FMax,
            other => return unsupported(format_args!("the atomic operation `{other}`")),
        };
        let (pointer, space) = address;
        Ok(smallvec![self.effect(Op::Atomic(Atomic::Update(operation), space), self.b.ty(value), &[pointer, value])])
    }

    pub fn compare_exchange(&mut self, at: &mut Cursor<'t>) -> Result<Scalars> {
        let (address, expected) = (self.typed(at)?.pointer()?, self.next_typed(at)?);
        let (new, expected) = (self.next_like(at, &expected.ty)?, operand(&expected)?);
        let old = self.on_bits(Atomic::CompareExchange, address, &[expected, new[0]]);
        Ok(smallvec![old, self.b.compare(Compare::Eq, old, expected)])
    }

    /// An atomic that only moves bits, on values of any type.
    fn on_bits(&mut self, kind: Atomic, (pointer, space): (Value, Space), values: &[Value]) -> Value {
        let ty = self.b.ty(values[0]);
        let bits = values.iter().map(|&value| self.b.cast(Cast::Bits, value, ty.as_integer()));
        let args: Vec<Value> = std::iter::once(pointer).chain(bits).collect();
        let old = self.effect(Op::Atomic(kind, space), ty.as_integer(), &args);
        self.b.cast(Cast::Bits, old, ty)
    }

    /// Guesses the old value, and tries again with what memory turned out to hold.
    fn nand(&mut self, (pointer, space): (Value, Space), value: Value) -> Value {
        self.contents.resume(None);
        let attempt = |b: &mut Builder, state: &[Value]| {
            let both = b.binary(Binary::And, state[0], value);
            let args = [pointer, state[0], b.not(both)];
            let found = b.push(Op::Atomic(Atomic::CompareExchange, space), b.ty(value), &args);
            vec![found, b.compare(Compare::Ne, found, state[0])]
        };
        let initial = [value, self.b.bits(Type::BOOL, 1)];
        self.b.while_loop(&initial, |_, state| state[1], attempt)[0]
    }
}

fn operand(value: &Typed) -> Result<Value> {
    value.single().or_else(|_| unsupported("an atomic operation on more than one scalar of up to 64 bits"))
}
