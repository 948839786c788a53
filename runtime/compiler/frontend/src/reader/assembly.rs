//! Inline assembly without instructions, which C programs use as a compiler barrier or to hide a value from the optimiser.

use clforge_ir::{Op, Type};

use super::body::Body;
use super::operand::{Scalars, Typed};
use super::types::{Kind, Ty};
use super::{Result, malformed, unsupported};
use crate::llvm_text::{Cursor, unescape_text};

/// Whether assembly, as LLVM quotes it, holds only white space, separators and comments.
pub fn is_empty(quoted: &str) -> bool {
    let text = unescape_text(quoted);
    let mut parts = text.split("/*");
    let outside =
        parts.next().into_iter().chain(parts.map(|part| part.split_once("*/").map_or(part, |(_, rest)| rest)));
    outside.collect::<String>().lines().all(|line| {
        let line = line.trim_start_matches(|c: char| c.is_whitespace() || c == ';');
        line.is_empty() || line.starts_with('#') || line.starts_with("//")
    })
}

impl<'t> Body<'_, 't> {
    /// Reads `asm sideeffect "", "=r,0"(i32 %x)`. An output is the input that is tied to it, or else zero.
    pub fn assembly(&mut self, at: &mut Cursor<'t>, returns: &Ty) -> Result<Scalars> {
        while !at.word().is_empty() {}
        if !is_empty(at.quoted()?) {
            return unsupported("inline assembly");
        }
        at.expect(",")?;
        let constraints = at.quoted()?;
        at.expect("(")?;
        let mut arguments = at.items(")")?.into_iter();
        // For each output, its address if it lies in memory, and its value.
        let mut outputs: Vec<(Option<Typed>, Option<Typed>)> = Vec::new();
        for constraint in constraints.split(',').filter(|constraint| !constraint.is_empty()) {
            let is_in_memory = constraint.starts_with("=*");
            if constraint == "~{memory}" || constraint.starts_with('*') || is_in_memory {
                self.effect(Op::Fence(false), Type::VOID, &[]);
            }
            let takes_argument = is_in_memory || !constraint.starts_with(['=', '~']);
            let argument = if takes_argument { arguments.next() } else { None };
            let argument = argument.map(|mut argument| self.typed(&mut argument)).transpose()?;
            if constraint.starts_with('=') {
                outputs.push((argument, None));
            } else if let Some(tied) = constraint.split('|').find_map(|choice| choice.parse::<usize>().ok()) {
                let Some(output) = outputs.get_mut(tied) else { return malformed("an input is tied to no output") };
                output.1 = argument;
            }
        }
        let (in_memory, direct): (Vec<_>, Vec<_>) = outputs.into_iter().partition(|(address, _)| address.is_some());
        for (address, value) in in_memory.into_iter().filter_map(|(address, value)| address.zip(value)) {
            self.store_whole(&address, &value)?;
        }
        let mut results = Scalars::new();
        for (n, (_, value)) in direct.iter().enumerate() {
            let ty = if matches!(returns.kind, Kind::Struct(_)) { returns.member(n as u64)?.1 } else { returns };
            results.extend(match value {
                Some(value) => self.reinterpret(value, ty)?,
                None => self.operand(&mut Cursor::new("zeroinitializer"), ty)?,
            });
        }
        Ok(results)
    }
}
