//! Prints a function, with values and blocks numbered as they appear.

use std::fmt;

use crate::code::evaluate::float;
use crate::code::{Access, Block, Edge, Function, Map, Op, Range, Scalar, Terminator, Type, Value, Variable};

/// What the text of a function calls its values and blocks.
pub struct Names<'f> {
    f: &'f Function,
    /// The unplaced values that are in use, but for constants.
    declared: Vec<Value>,
    numbers: Map<Value, usize>,
    variables: Map<Variable, usize>,
}

fn is_literal(op: &Op) -> bool {
    matches!(op, Op::Const(_) | Op::Lanes(_) | Op::Undefined)
}

fn has_name(f: &Function, value: Value) -> bool {
    f[value].ty != Type::VOID || matches!(f[value].op, Op::Call(_))
}

impl<'f> Names<'f> {
    pub fn new(f: &'f Function) -> Self {
        let (mut names, cfg) =
            (Self { f, declared: Vec::new(), numbers: Map::default(), variables: Map::default() }, f.cfg());
        for data in cfg.order.iter().map(|&block| &f[block]) {
            data.params.iter().for_each(|&param| names.meet(param));
            for &inst in &data.insts {
                f[inst].args.iter().chain([&inst]).for_each(|&value| names.meet(value));
            }
            data.terminator.uses().for_each(|value| names.meet(value));
        }
        names
    }

    fn meet(&mut self, value: Value) {
        if let Op::Get(variable) | Op::Set(variable) = self.f[value].op {
            let next = self.variables.len();
            self.variables.entry(variable).or_insert(next);
        }
        if !is_literal(&self.f[value].op) && has_name(self.f, value) && !self.numbers.contains_key(&value) {
            self.numbers.insert(value, self.numbers.len());
            self.declared.extend(self.f[value].op.is_unplaced().then_some(value));
        }
    }

    pub fn value(&self, value: Value) -> String {
        let ty = self.f[value].ty;
        match &self.f[value].op {
            &Op::Const(bits) if ty == Type::BOOL => literal(ty, bits),
            &Op::Const(bits) => format!("{ty} {}", literal(ty, bits)),
            Op::Lanes(lanes) => format!("{ty} [{}]", list(lanes.iter().map(|&bits| literal(ty, bits)))),
            Op::Undefined => format!("{ty} undef"),
            _ => self.numbers.get(&value).map_or_else(|| "unused".into(), |number| format!("v{number}")),
        }
    }

    pub fn block(&self, block: Block) -> String {
        format!("b{}", self.f.cfg().position(block))
    }

    pub fn values(&self, values: &[Value]) -> String {
        list(values.iter().map(|&value| self.value(value)))
    }

    fn edge(&self, edge: &Edge) -> String {
        format!("{}({})", self.block(edge.target), self.values(&edge.args))
    }

    /// A value's line.
    pub fn definition(&self, value: Value) -> String {
        let inst = &self.f[value];
        let mut line =
            if has_name(self.f, value) { format!("{}: {} = ", self.value(value), inst.ty) } else { String::new() };
        line += &match &inst.op {
            Op::Get(variable) => format!("Get(Variable({}))", self.variables[variable]),
            Op::Set(variable) => format!("Set(Variable({}))", self.variables[variable]),
            op => operation(op),
        };
        if !inst.args.is_empty() {
            line += &format!(" {}", self.values(&inst.args));
        }
        if matches!(inst.op, Op::Id(_)) && inst.range != Range::full(inst.ty) {
            line += &format!(" in {}..={}", inst.range.low, inst.range.high);
        }
        line
    }
}

impl fmt::Display for Function {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let names = Names::new(self);
        let arrow = if self.returns.is_empty() { "" } else { " -> " };
        writeln!(out, "function {}{arrow}{}", self.name, list(self.returns.iter().map(Type::to_string)))?;
        names.declared.iter().try_for_each(|&value| writeln!(out, "    {}", names.definition(value)))?;
        for &block in &self.cfg().order {
            let params = self[block].params.iter().map(|&param| format!("{}: {}", names.value(param), self[param].ty));
            writeln!(out, "{}({}):", names.block(block), list(params))?;
            self[block].insts.iter().try_for_each(|&value| writeln!(out, "    {}", names.definition(value)))?;
            let last = match &self[block].terminator {
                Terminator::Jump(to) => format!("jump {}", names.edge(to)),
                Terminator::Branch(condition, [a, b]) => {
                    format!("branch {}, {}, {}", names.value(*condition), names.edge(a), names.edge(b))
                }
                Terminator::Return(values) => format!("return {}", names.values(values)),
                Terminator::Unreachable => "unreachable".into(),
            };
            writeln!(out, "    {}", last.trim_end())?;
        }
        Ok(())
    }
}

fn list(items: impl Iterator<Item = String>) -> String {
    items.collect::<Vec<_>>().join(", ")
}

fn literal(ty: Type, bits: u64) -> String {
    match float(ty, bits) {
        Some(number) if number.is_nan() => format!("{bits:#x}"),
        Some(number) if ty.scalar == Scalar::F64 => format!("{number:?}"),
        Some(number) => format!("{:?}", number as f32),
        None if ty.scalar == Scalar::Bool => (bits != 0).to_string(),
        None => ty.signed(bits).to_string(),
    }
}

fn operation(op: &Op) -> String {
    let how = |&Access { space, volatile, align }: &Access| {
        let align = if align == 0 { String::new() } else { format!(", align({align})") };
        format!("{space:?}{}{align}", if volatile { ", volatile" } else { "" })
    };
    match op {
        Op::Unary(operation) => format!("{operation:?}"),
        Op::Binary(operation) => format!("{operation:?}"),
        Op::Compare(comparison) => format!("{comparison:?}"),
        Op::Cast(kind) => format!("{kind:?}"),
        Op::Load(access) => format!("Load({})", how(access)),
        Op::Store(access) => format!("Store({})", how(access)),
        _ => format!("{op:?}"),
    }
}
