//! Operands: names, constants and constant expressions.

use clforge_ir::{Op, Type, Value};
use smallvec::{SmallVec, smallvec};

use super::body::Body;
use super::types::{Kind, Layout, Ty};
use super::{Result, float, malformed, nested, unsupported};
use crate::llvm_text::{Cursor, Keywords, unescape, unescape_text};

/// The scalars of one of LLVM's values, in the order of its type's leaves.
pub type Scalars = SmallVec<[Value; 4]>;

/// An operand with its type.
pub struct Typed {
    pub ty: Ty,
    pub scalars: Scalars,
}

impl Typed {
    pub fn single(&self) -> Result<Value> {
        match self.scalars[..] {
            [value] => Ok(value),
            _ => malformed("expected a scalar"),
        }
    }
}

fn starts_expression(word: &str) -> bool {
    matches!(word, "getelementptr" | "addrspacecast" | "bitcast" | "ptrtoint" | "ptrtoaddr" | "inttoptr" | "trunc")
        || matches!(word, "add" | "sub" | "mul" | "xor" | "extractelement" | "insertelement" | "shufflevector")
}

fn starts_number(word: &str) -> bool {
    word.starts_with(|c: char| c.is_ascii_digit() || c == '-' || c == '+') || word.starts_with("f0x")
}

fn starts_operand(word: &str) -> bool {
    starts_expression(word)
        || starts_number(word)
        || matches!(word, "true" | "false" | "null" | "undef" | "poison" | "zeroinitializer")
        || matches!(word, "splat" | "c" | "blockaddress" | "asm")
}

impl<'t> Body<'_, 't> {
    /// A type, any attributes, and an operand.
    pub fn typed(&mut self, at: &mut Cursor<'t>) -> Result<Typed> {
        Ok(self.flagged(at)?.1)
    }

    /// The same after a comma.
    pub fn next_typed(&mut self, at: &mut Cursor<'t>) -> Result<Typed> {
        at.expect(",")?;
        self.typed(at)
    }

    /// The same, with the flags before the type.
    pub fn flagged(&mut self, at: &mut Cursor<'t>) -> Result<(Keywords<'t>, Typed)> {
        let (flags, ty) = self.context.types.parse_flagged(at)?;
        at.keywords(starts_operand)?;
        Ok((flags, Typed { scalars: self.operand(at, &ty)?, ty }))
    }

    /// An operand whose scalars are sure to have the types of this type's leaves.
    pub fn operand(&mut self, at: &mut Cursor<'t>, ty: &Ty) -> Result<Scalars> {
        let (before, depth) = (*at, self.depth);
        self.depth = nested(depth)?;
        let scalars = self.unchecked_operand(at, ty)?;
        self.depth = depth;
        let fits = scalars.iter().map(|&value| self.b.ty(value)).eq(ty.leaves()?.iter().map(|leaf| leaf.ty));
        if fits { Ok(scalars) } else { before.unexpected("a value of the stated type") }
    }

    fn unchecked_operand(&mut self, at: &mut Cursor<'t>, ty: &Ty) -> Result<Scalars> {
        let before = *at;
        if at.eat("%") {
            return self.values.get(at.bare_name()?).cloned().map_or_else(|| before.unexpected("a defined value"), Ok);
        }
        if at.eat("@") {
            let name = at.bare_name()?;
            return match (self.context.globals.get(name), self.context.functions.get(name)) {
                (Some(&id), _) => Ok(smallvec![self.b.push(Op::Global(id), Type::PTR, &[])]),
                // A block holds its function's address, but calls to it are direct.
                (_, Some(&number)) => Ok(smallvec![self.b.bits(Type::PTR, number)]),
                _ => unsupported(format_args!("taking the address of the function `{}`", unescape_text(name))),
            };
        }
        let leaves = ty.leaves()?;
        if let (Some(bits), Some(leaf)) = (literal(at, ty)?, leaves.first()) {
            return Ok(smallvec![self.b.bits(leaf.ty, bits)]);
        }
        let mut scalars = Scalars::new();
        if members(at, ty, |at, _, _| self.typed(at).map(|member| scalars.extend(member.scalars)))? {
            return Ok(scalars);
        }
        match at.word() {
            "zeroinitializer" | "null" => Ok(leaves.iter().map(|leaf| self.b.bits(leaf.ty, 0)).collect()),
            // The spare bits of an odd integer must be zero.
            "undef" | "poison" => Ok(leaves
                .iter()
                .map(
                    |leaf| {
                        if leaf.bits == leaf.ty.bits() { self.b.undefined(leaf.ty) } else { self.b.bits(leaf.ty, 0) }
                    },
                )
                .collect()),
            "c" => Ok(unescape(at.quoted()?).into_iter().map(|byte| self.b.bits(Type::I8, byte.into())).collect()),
            "splat" => {
                at.expect("(")?;
                let element = self.typed(at)?;
                at.expect(")")?;
                Ok(element.scalars.iter().copied().cycle().take(leaves.len()).collect())
            }
            "blockaddress" => unsupported("taking the address of a label"),
            opcode if starts_expression(opcode) => {
                while !at.eat("(") {
                    if at.word().is_empty() {
                        return at.unexpected("`(`");
                    }
                }
                let scalars = self.instruction(opcode, at)?;
                at.expect(")")?;
                Ok(scalars)
            }
            digits => match (&ty.kind, wide_integer(digits, leaves.len())) {
                (Kind::Integer(_), Some(limbs)) => {
                    let limbs = limbs.iter().map(|&limb| self.b.bits(Type::I64, limb)).collect();
                    Ok(self.wrap(limbs, ty.integer_bits()?))
                }
                _ => before.unexpected("a value"),
            },
        }
    }
}

/// The bits of a number of up to 64 bits, if one comes next.
pub fn literal(at: &mut Cursor<'_>, ty: &Layout) -> Result<Option<u64>> {
    let (mut after, word) = (*at, at.peek_word());
    if !starts_number(word) && !matches!(word, "true" | "false") {
        return Ok(None);
    }
    after.word();
    let bits = match ty.kind {
        Kind::Integer(1) if !word.ends_with(|c: char| c.is_ascii_digit()) => Some((word == "true").into()),
        Kind::Integer(bits @ ..=64) => word.parse::<i64>().ok().map(|value| value as u64 & (u64::MAX >> (64 - bits))),
        Kind::Float(ty) => float::parse(word, &mut after, ty),
        _ => return Ok(None),
    };
    let Some(bits) = bits else { return at.unexpected("a number") };
    *at = after;
    Ok(Some(bits))
}

/// A decimal number in two's complement, as 64-bit limbs from the lowest.
fn wide_integer(word: &str, count: usize) -> Option<Vec<u64>> {
    let digits = Some(word.strip_prefix('-').unwrap_or(word)).filter(|digits| !digits.is_empty())?;
    let mut limbs = vec![0u64; count];
    for digit in digits.chars() {
        let mut carry = i128::from(digit.to_digit(10)?) * if digits.len() < word.len() { -1 } else { 1 };
        for limb in &mut limbs {
            carry += i128::from(*limb) * 10;
            (*limb, carry) = (carry as u64, carry >> 64);
        }
    }
    Some(limbs)
}

/// If a vector, array or struct is spelled out next, has `visit` read each member, given its offset and type.
pub fn members<'t>(
    at: &mut Cursor<'t>,
    ty: &Layout,
    mut visit: impl FnMut(&mut Cursor<'t>, u64, &Ty) -> Result<()>,
) -> Result<bool> {
    let brackets = [("<{", "}>"), ("<", ">"), ("{", "}"), ("[", "]")];
    let Some((_, close)) = brackets.into_iter().find(|(open, _)| at.eat(open)) else { return Ok(false) };
    for n in 0..ty.length().unwrap_or(0) {
        if n > 0 {
            at.expect(",")?;
        }
        let (offset, member) = ty.member(n)?;
        visit(at, offset, member)?;
    }
    at.expect(close).map(|()| true)
}
