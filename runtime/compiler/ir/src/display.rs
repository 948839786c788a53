//! Prints a function for people and for snapshot tests, with values and blocks numbered as they appear.

use std::fmt;

use super::evaluate::float;
use super::{Cfg, Edge, Function, Map, Op, Terminator, Type, Value};

impl fmt::Display for Function {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let cfg = Cfg::new(self);
        let mut names = Names { f: self, numbers: Map::default() };
        let edge =
            |names: &mut Names<'_>, edge: &Edge| format!("b{}({})", cfg.position(edge.target), names.list(&edge.args));
        writeln!(out, "function {}", self.name)?;
        for (number, &block) in cfg.order.iter().enumerate() {
            let params: Vec<String> =
                self[block].params.iter().map(|&p| format!("{}: {}", names.of(p), self[p].ty)).collect();
            writeln!(out, "b{number}({}):", params.join(", "))?;
            for &value in &self[block].insts {
                let (inst, args) = (&self[value], names.list(&self[value].args));
                let result = if inst.ty == Type::VOID && !matches!(inst.op, Op::Call(_)) {
                    String::new()
                } else {
                    format!("{}: {} = ", names.of(value), inst.ty)
                };
                writeln!(out, "    {}", format!("{result}{} {args}", operation(&inst.op)).trim_end())?;
            }
            match &self[block].terminator {
                Terminator::Jump(to) => writeln!(out, "    jump {}", edge(&mut names, to)),
                Terminator::Branch(condition, [a, b]) => {
                    writeln!(
                        out,
                        "    branch {}, {}, {}",
                        names.of(*condition),
                        edge(&mut names, a),
                        edge(&mut names, b)
                    )
                }
                Terminator::Return(values) => {
                    writeln!(out, "    {}", format!("return {}", names.list(values)).trim_end())
                }
                Terminator::Unreachable => writeln!(out, "    unreachable"),
            }?;
        }
        Ok(())
    }
}

fn operation(op: &Op) -> String {
    match op {
        Op::Unary(operation) => format!("{operation:?}"),
        Op::Binary(operation) => format!("{operation:?}"),
        Op::Compare(comparison) => format!("{comparison:?}"),
        Op::Cast(kind) => format!("{kind:?}"),
        Op::Load(access) => format!("Load{}({:?})", if access.volatile { "Volatile" } else { "" }, access.space),
        Op::Store(access) => format!("Store{}({:?})", if access.volatile { "Volatile" } else { "" }, access.space),
        Op::Lookup(table) => format!("Lookup[{}]", table.len()),
        _ => format!("{op:?}"),
    }
}

struct Names<'f> {
    f: &'f Function,
    numbers: Map<Value, usize>,
}

impl Names<'_> {
    fn of(&mut self, value: Value) -> String {
        let inst = &self.f[value];
        let mut number = || {
            let next = self.numbers.len();
            *self.numbers.entry(value).or_insert(next)
        };
        match &inst.op {
            &Op::Const(bits) if inst.ty.bits() == 1 => (bits != 0).to_string(),
            &Op::Const(bits) => {
                float(inst.ty, bits).map_or_else(|| inst.ty.signed(bits).to_string(), |x| format!("{x:?}"))
            }
            Op::Data(data) => format!("data{}[{}]", number(), data.len()),
            Op::Alloca { size, space, .. } => format!("{space:?}{}[{size}]", number()).to_lowercase(),
            Op::Id(id) => format!("{id:?}"),
            op if op.is_unplaced() => format!("{op:?}"),
            _ => format!("v{}", number()),
        }
    }

    fn list(&mut self, values: &[Value]) -> String {
        values.iter().map(|&value| self.of(value)).collect::<Vec<_>>().join(", ")
    }
}
