//! Hands the arguments of `printf` to the function that formats them.

use clforge_abi::support::{self, Kind};
use clforge_ir::{Op, Space, Type};

use super::emitter::Emitter;
use super::expr::Expr;

/// Each component of each argument goes into 64 bits of private memory, and its kind into a constant list.
pub fn emit<'e>(e: Emitter<'e>, args: &[Expr<'e>]) -> Option<Expr<'e>> {
    let (&format, values) = args.split_first().filter(|(format, _)| format.ty == Type::PTR)?;
    let slots = e.alloca(Space::Private, 8 * values.len().max(1) as u64);
    let mut kinds = Vec::new();
    for (&value, slot) in values.iter().zip(0..) {
        let (kind, bits) = match value.ty {
            Type::PTR => (Kind::Pointer, value),
            ty if ty.is_float() => (Kind::Float, value.to(Type::F64)),
            Type::I64 => (Kind::Long, value),
            _ => (Kind::Int, value.to(Type::I64)),
        };
        slots.offset(8 * slot).store(Space::Private, bits);
        kinds.push(kind as u8);
    }
    let count = e.int(Type::I64, kinds.len() as i64);
    kinds.push(0);
    let [state, kinds] = [Op::State, Op::Data(kinds.into())].map(|op| e.push(op, Type::PTR, &[]));
    Some(e.support(support::PRINTF, false, Type::I32, &[state, format, kinds, slots, count]))
}
