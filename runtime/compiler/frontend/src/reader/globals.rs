//! A module's variables and their initial bytes.

use std::sync::Arc;

use clforge_ir::{Binary, Cast, Function, Global, Op, Relocation, Space, Value, limits};
use clforge_text::metadata;

use super::body::Body;
use super::header::function_name;
use super::memory::check_alignment;
use super::operand::{literal, members};
use super::types::{Ty, address_space};
use super::{Context, Result, Variable, malformed, unsupported};
use crate::fault;
use crate::llvm_text::{Cursor, symbols, unescape, unescape_text};

/// The most bytes that a module's initial values may spell out, with the zeros between them.
const MAX_INITIAL_BYTES: u64 = limits::GLOBAL_VARIABLE_BYTES as u64;

/// A variable that cannot be read is an undefined one, whose name is the fault.
pub fn read<'t>(context: &mut Context<'t>, variables: &[Variable<'t>]) -> Vec<Global> {
    let mut scratch = Function::new("", &[], &[]);
    let mut initial = Initial {
        body: Body::new(context, &mut scratch),
        bytes: Vec::new(),
        relocations: Vec::new(),
        room: MAX_INITIAL_BYTES,
    };
    let read = |&(name, line): &Variable<'t>| {
        let name = unescape_text(name);
        initial.variable(&name, line).unwrap_or_else(|message| {
            (initial.bytes, initial.relocations, initial.body.depth) = Default::default();
            Global {
                name: fault::name(&format!("{message}, in the variable `{name}`")),
                space: Space::Constant,
                size: 0,
                align: 1,
                initial: [].into(),
                relocations: Vec::new(),
                external: true,
                internal: true,
                weak: false,
            }
        })
    };
    variables.iter().map(read).collect()
}

/// The priority and the function of each entry of `llvm.global_ctors`.
pub fn constructors<'t>(context: &mut Context<'t>, mut at: Cursor<'t>) -> Result<Vec<(u32, Arc<str>)>> {
    context.types.parse_flagged(&mut at)?;
    let entry = |mut entry: Cursor<'t>| {
        context.types.parse(&mut entry)?;
        entry.expect("{")?;
        let [priority, function, ..] = entry.items("}")?[..] else { return entry.unexpected("a constructor") };
        let Some(name) = symbols(function.rest()).next() else { return function.unexpected("a function") };
        Ok((metadata::number(priority)? as u32, function_name(name)))
    };
    if at.eat("[") { at.items("]")?.into_iter().map(entry).collect() } else { Ok(Vec::new()) }
}

/// The initial value of the variable being read.
struct Initial<'a, 't> {
    /// Evaluates constant expressions.
    body: Body<'a, 't>,
    bytes: Vec<u8>,
    relocations: Vec<Relocation>,
    room: u64,
}

impl<'t> Initial<'_, 't> {
    fn variable(&mut self, name: &str, mut at: Cursor<'t>) -> Result<Global> {
        let (keywords, ty) = self.body.context.types.parse_flagged(&mut at)?;
        if !matches!(keywords.last(), "global" | "constant") {
            return unsupported("an alias");
        }
        let space = match keywords.argument("addrspace").map(address_space).transpose()? {
            Some(Space::Local) => Space::Local,
            Some(Space::Constant) => Space::Constant,
            _ if keywords.has("constant") => Space::Constant,
            _ => Space::Global,
        };
        let external = keywords.has("external") || keywords.has("extern_weak");
        if !external {
            self.write(&mut at, &ty, 0)?;
        }
        let align = at.alignment()?.unwrap_or(ty.align);
        if space == Space::Local {
            check_alignment(align)?;
        }
        self.room -= self.bytes.len() as u64;
        Ok(Global {
            name: name.into(),
            space,
            size: ty.size,
            align,
            initial: std::mem::take(&mut self.bytes).into(),
            relocations: std::mem::take(&mut self.relocations),
            external,
            internal: keywords.is_internal(),
            weak: keywords.is_weak(),
        })
    }

    /// Recurses no deeper than the type nests.
    fn write(&mut self, at: &mut Cursor<'t>, ty: &Ty, offset: u64) -> Result<()> {
        if ["zeroinitializer", "undef", "poison", "null"].iter().any(|word| at.eat_word(word)) {
            return Ok(());
        }
        if at.eat_word("c") {
            let bytes = unescape(at.quoted()?);
            return if bytes.len() as u64 == ty.size {
                self.put(offset, &bytes)
            } else {
                malformed("a string's length")
            };
        }
        if let Some(bits) = literal(at, ty)? {
            return self.put(offset, &bits.to_le_bytes()[..ty.size as usize]);
        }
        let is_aggregate = members(at, ty, |at, within, member| {
            self.body.context.types.parse(at)?;
            self.write(at, member, offset + within)
        })?;
        if !is_aggregate {
            for (value, leaf) in self.body.operand(at, ty)?.into_iter().zip(ty.leaves()?) {
                self.write_value(value, offset + leaf.offset)?;
            }
        }
        Ok(())
    }

    /// Writes a number, or a variable's address plus a number.
    fn write_value(&mut self, mut value: Value, offset: u64) -> Result<()> {
        let f = &*self.body.b.f;
        let (size, mut addend) = (f[value].ty.bytes() as usize, 0i64);
        loop {
            let inst = &f[value];
            match (&inst.op, inst.args.get(1).and_then(|&arg| f.signed_constant(arg))) {
                (Op::Undefined, _) => return Ok(()),
                (&Op::Const(bits), _) => {
                    return self.put(offset, &bits.wrapping_add_signed(addend).to_le_bytes()[..size]);
                }
                (&Op::Global(target), _) => {
                    self.relocations.push(Relocation { offset, target, addend });
                    return Ok(());
                }
                (Op::Cast(Cast::Bits), _) => {}
                (Op::Index(1) | Op::Binary(Binary::Add), Some(bytes)) => addend = addend.wrapping_add(bytes),
                _ => return unsupported("an initial value that computes with addresses"),
            }
            value = inst.args[0];
        }
    }

    fn put(&mut self, offset: u64, bytes: &[u8]) -> Result<()> {
        let end = offset + bytes.len() as u64;
        if end > self.room {
            return unsupported(format_args!("more than {MAX_INITIAL_BYTES} bytes of initial values"));
        }
        self.bytes.resize(self.bytes.len().max(end as usize), 0);
        self.bytes[offset as usize..end as usize].copy_from_slice(bytes);
        Ok(())
    }
}
