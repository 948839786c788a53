//! Gives checked mode its [hints](hint), from a text on which no pass has run.
//!
//! There each subscript of the source is an address of its own, built on that of the subscript before:
//!
//! ```text
//! %row = getelementptr [5 x [4 x i32]], ptr %tile, i64 0, i64 %y
//! %item = getelementptr [4 x i32], ptr %row, i64 0, i64 %x
//! load i32, ptr %item                                          ; the hint: %x is to be below 4
//! ```
//!
//! `%y` needs no hint, as the bounds of `%tile` are tested anyway. Neither does an address that is only kept, since
//! programs walk a whole matrix from `&tile[0][0]`.

use clforge_abi::check::hint;
use clforge_ir::{Block, Op, Type, Value};

use super::body::Body;
use super::types::Kind;
use crate::llvm_text::Cursor;

/// An index, and the length of its array.
pub type Subscript = (Value, u64);

impl<'t> Body<'_, 't> {
    /// Comes before an instruction is read. What is wrong with its text is left for that to report.
    pub fn hint(&mut self, result: Option<&'t str>, opcode: &str, at: Cursor<'t>) {
        match (opcode, result) {
            ("getelementptr", Some(result)) => {
                let subscripts = self.subscripts_of(at).unwrap_or_default();
                self.subscripts.insert(result, subscripts);
            }
            ("load" | "store", _) => {
                let known = address_name(at).and_then(|name| self.subscripts.get(name));
                for (index, length) in known.cloned().unwrap_or_default() {
                    let (index, length) = (self.b.resize(index, Type::I64, true), self.b.bits(Type::I64, length));
                    let writes = self.b.boolean(opcode == "store");
                    self.push_hint(hint::SUBSCRIPT, &[index, length, writes]);
                }
            }
            // Every variable starts without a value, so the first block needs no hint.
            ("call", None) if self.b.block() != Block::ENTRY => {
                let name = at.rest().split_once("@llvm.lifetime.start").and_then(|(_, call)| local_name(call));
                if let Some(&variable) = name.and_then(|name| self.values.get(name)?.first()) {
                    self.push_hint(hint::DECLARED, &[variable]);
                }
            }
            _ => {}
        }
    }

    fn push_hint(&mut self, name: &str, args: &[Value]) {
        self.b.push(Op::Support { name: name.into(), pure: true }, Type::BOOL, args);
    }

    /// The subscripts of inner arrays that lead to the address which `getelementptr` computes.
    fn subscripts_of(&mut self, mut at: Cursor<'t>) -> Option<Vec<Subscript>> {
        let earlier = address_name(at).and_then(|name| self.subscripts.get(name)).cloned();
        let (_, ty) = self.context.types.parse_flagged(&mut at).ok()?;
        at.expect(",").ok()?;
        let is_inner = is_constant_address(at.item()) || earlier.is_some();
        let mut next_index = || self.next_typed(&mut at).and_then(|index| self.signed_index(&index)).ok();
        let (first, second) = (next_index()?, next_index()?);
        let mut subscripts = earlier.filter(|_| self.b.f.constant(first) == Some(0)).unwrap_or_default();
        // An array of one element, or of none, stands for whatever follows its struct.
        if let Kind::Array(_, length @ 2..) = ty.kind
            && is_inner
            && self.b.f.constant(second).is_none_or(|index| index >= length)
        {
            subscripts.push((second, length));
        }
        Some(subscripts)
    }
}

/// The name of an instruction's second operand, which is the address of a load, a store and `getelementptr`.
fn address_name(mut at: Cursor<'_>) -> Option<&str> {
    at.item();
    at.expect(",").ok()?;
    local_name(Some(at.item()).filter(|&address| !is_constant_address(address))?.rest())
}

/// The first name of a value of the function's own in a text.
fn local_name(text: &str) -> Option<&str> {
    Cursor::new(text.split_once('%')?.1).bare_name().ok()
}

fn is_constant_address(operand: Cursor<'_>) -> bool {
    operand.rest().contains("getelementptr ")
}
