//! Reads functions from text, exactly as they are written: nothing is folded.

use serde::Deserialize;

use super::term::{Term, eat, word};
use crate::code::evaluate::float_bits;
use crate::code::{
    Access, Binary, Block, Cast, Compare, Edge, Function, Location, Map, Op, Range, Scalar, Space, Terminator, Type,
    Unary, Value,
};

#[derive(Debug, thiserror::Error)]
#[error("line {line}: {message}")]
pub struct ParseError {
    pub line: u32,
    pub message: String,
}

type Result<T, E = String> = std::result::Result<T, E>;

/// The functions of a text, in order. A value must be defined above its uses, and has its line as its location.
pub fn parse(text: &str) -> Result<Vec<Function>, ParseError> {
    let code = (1..).zip(text.lines()).map(|(number, line)| (number, line.split(';').next().unwrap_or(line).trim()));
    let lines: Vec<(u32, &str)> = code.filter(|(_, line)| !line.is_empty()).collect();
    lines.chunk_by(|_, (_, next)| !next.starts_with("function ")).map(function).collect()
}

fn function(lines: &[(u32, &str)]) -> Result<Function, ParseError> {
    let f = header(lines[0].1).map_err(|message| ParseError { line: lines[0].0, message })?;
    let mut parser = Parser { f, values: Map::default(), blocks: Map::default(), block: None, rest: "", line: 0 };
    for (n, mut label) in lines.iter().map(|&(_, line)| line).filter(|line| line.ends_with(':')).enumerate() {
        let block = if n == 0 { Block::ENTRY } else { parser.f.add_block() };
        parser.blocks.insert(word(&mut label), block);
    }
    for &(line, text) in &lines[1..] {
        (parser.line, parser.rest) = (line, text);
        parser.whole_line().map_err(|message| ParseError { line, message })?;
    }
    Ok(parser.f)
}

fn header(line: &str) -> Result<Function> {
    let mut rest = line.strip_prefix("function ").ok_or("expected `function`")?;
    let mut f = Function::new(word(&mut rest), &[], &[]);
    while eat(&mut rest, "->") || eat(&mut rest, ",") {
        f.returns.push(take_type(&mut rest).ok_or("expected a type")?);
    }
    Ok(f)
}

/// Reads a type if one comes next.
fn take_type(text: &mut &str) -> Option<Type> {
    const SCALARS: [Type; 10] =
        [Type::VOID, Type::BOOL, Type::I8, Type::I16, Type::I32, Type::I64, Type::F16, Type::F32, Type::F64, Type::PTR];
    let mut rest = *text;
    let is_vector = eat(&mut rest, "<");
    let lanes = if is_vector { word(&mut rest).parse().ok().filter(|_| eat(&mut rest, "x"))? } else { 1 };
    let name = word(&mut rest);
    let element =
        SCALARS.into_iter().find(|ty| ty.to_string() == name).filter(|_| !is_vector || eat(&mut rest, ">"))?;
    *text = rest;
    Some(element.with_lanes(lanes))
}

fn bits(ty: Type, text: &str) -> Result<u64> {
    let bits = match (text.strip_prefix("0x"), ty.scalar) {
        (Some(digits), _) => u64::from_str_radix(digits, 16).ok(),
        (_, Scalar::Bool) => text.parse::<bool>().ok().map(u64::from),
        (_, Scalar::F32) => text.parse::<f32>().ok().map(|number| number.to_bits().into()),
        _ if ty.is_float() => text.parse().ok().map(|number| float_bits(ty, number)),
        _ => text.parse::<i64>().ok().map(|number| number as u64),
    };
    bits.map(|bits| bits & ty.all_ones()).ok_or_else(|| format!("`{text}` is no {ty}"))
}

fn operation(term: &Term<'_>) -> Option<Op> {
    let access = || {
        let mut access = Access::from(Space::deserialize(term.parts.first()?).ok()?);
        for part in &term.parts[1..] {
            match (part.word, &part.parts[..]) {
                ("volatile", []) => access.volatile = true,
                ("align", [bytes]) => access.align = bytes.word.parse().ok()?,
                _ => return None,
            }
        }
        Some(access)
    };
    match term.word {
        "Load" => access().map(Op::Load),
        "Store" => access().map(Op::Store),
        _ => (Unary::deserialize(term).map(Op::Unary))
            .or_else(|_| Binary::deserialize(term).map(Op::Binary))
            .or_else(|_| Compare::deserialize(term).map(Op::Compare))
            .or_else(|_| Cast::deserialize(term).map(Op::Cast))
            .or_else(|_| Op::deserialize(term))
            .ok(),
    }
}

struct Parser<'t> {
    f: Function,
    values: Map<&'t str, Value>,
    blocks: Map<&'t str, Block>,
    /// The block that has begun and not yet ended.
    block: Option<Block>,
    /// What is left of the line.
    rest: &'t str,
    line: u32,
}

impl<'t> Parser<'t> {
    fn eat(&mut self, prefix: &str) -> bool {
        eat(&mut self.rest, prefix)
    }

    fn expect(&mut self, prefix: &str) -> Result<()> {
        self.eat(prefix).then_some(()).ok_or_else(|| format!("expected `{prefix}` before `{}`", self.rest))
    }

    fn whole_line(&mut self) -> Result<()> {
        let mut after = self.rest;
        match word(&mut after) {
            _ if self.rest.ends_with(':') => self.label()?,
            keyword @ ("jump" | "branch" | "return" | "unreachable") => {
                self.rest = after;
                let block = self.block.take().ok_or("this stands in no block")?;
                self.f[block].terminator = self.terminator(keyword)?;
            }
            _ => self.instruction(eat(&mut after, ":"))?,
        }
        if self.rest.is_empty() { Ok(()) } else { Err(format!("`{}` is left over", self.rest.trim())) }
    }

    fn label(&mut self) -> Result<()> {
        let block = self.blocks[word(&mut self.rest)];
        if self.block.replace(block).is_some() {
            return Err("the block above has no terminator".into());
        }
        self.expect("(")?;
        while !self.eat("):") {
            let (name, ty) = self.typed_name()?;
            let param = self.f.add_param(block, ty);
            self.define(name, param)?;
            self.eat(",");
        }
        Ok(())
    }

    fn typed_name(&mut self) -> Result<(&'t str, Type)> {
        let name = word(&mut self.rest);
        self.expect(":")?;
        Ok((name, take_type(&mut self.rest).ok_or("expected a type")?))
    }

    fn define(&mut self, name: &'t str, value: Value) -> Result<()> {
        self.values.insert(name, value).map_or(Ok(()), |_| Err(format!("`{name}` is defined twice")))
    }

    fn instruction(&mut self, has_result: bool) -> Result<()> {
        let result =
            has_result.then(|| self.typed_name().and_then(|result| self.expect("=").map(|()| result))).transpose()?;
        let term = Term::read(&mut self.rest).ok_or("expected an operation")?;
        let op = operation(&term).ok_or_else(|| format!("`{}` is no operation, or its parts are wrong", term.word))?;
        let (ty, args) =
            (result.map_or(Type::VOID, |(_, ty)| ty), if op.is_unplaced() { Vec::new() } else { self.operands()? });
        if let Op::Get(variable) | Op::Set(variable) = op
            && !self.f.variable_ids().any(|known| known == variable)
            && self.f.add_variable(args.first().map_or(ty, |&arg| self.f[arg].ty)) != variable
        {
            return Err("variables must be numbered from 0, as they appear".into());
        }
        let value = self.f.create(op, ty, &args);
        self.f[value].location = Location { line: self.line, ..Location::default() };
        if self.eat("in ") {
            let (low, high) = std::mem::take(&mut self.rest).split_once("..=").ok_or("expected a range")?;
            self.f[value].range = Range::new(ty.signed(bits(ty, low)?), ty.signed(bits(ty, high)?));
        }
        if !self.f[value].op.is_unplaced() {
            self.f[self.block.ok_or("this stands in no block")?].insts.push(value);
        }
        result.map_or(Ok(()), |(name, _)| self.define(name, value))
    }

    fn terminator(&mut self, keyword: &str) -> Result<Terminator> {
        Ok(match keyword {
            "jump" => Terminator::Jump(self.edge()?),
            "branch" => {
                let condition = self.operand()?;
                let mut edge = || self.expect(",").and_then(|()| self.edge());
                Terminator::Branch(condition, [edge()?, edge()?])
            }
            "return" => Terminator::Return(self.operands()?),
            _ => Terminator::Unreachable,
        })
    }

    fn edge(&mut self) -> Result<Edge> {
        let name = word(&mut self.rest);
        let target = *self.blocks.get(name).ok_or_else(|| format!("there is no block `{name}`"))?;
        self.expect("(")?;
        let args = self.operands()?;
        self.expect(")")?;
        Ok(Edge { target, args })
    }

    fn operands(&mut self) -> Result<Vec<Value>> {
        let mut operands = Vec::new();
        while !self.rest.is_empty() && !self.rest.starts_with(')') && (operands.is_empty() || self.eat(",")) {
            operands.push(self.operand()?);
        }
        Ok(operands)
    }

    fn operand(&mut self) -> Result<Value> {
        let ty = take_type(&mut self.rest);
        let term = Term::read(&mut self.rest).ok_or("expected a value")?;
        let (op, ty) = match (ty, term.word) {
            (None, "true" | "false") => (Op::Const(bits(Type::BOOL, term.word)?), Type::BOOL),
            (None, name) => {
                return self.values.get(name).copied().ok_or_else(|| format!("`{name}` is not defined above"));
            }
            (Some(ty), "undef") => (Op::Undefined, ty),
            (Some(ty), "") => {
                (Op::Lanes(term.parts.iter().map(|lane| bits(ty, lane.word)).collect::<Result<_>>()?), ty)
            }
            (Some(ty), number) => (Op::Const(bits(ty, number)?), ty),
        };
        Ok(self.f.create(op, ty, &[]))
    }
}
