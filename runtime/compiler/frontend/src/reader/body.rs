//! A function's blocks, phi nodes and terminators.
//!
//! A block is read once a block that jumps to it has been, so each definition is met before its uses, in whatever order
//! the text has them. Blocks that nothing reaches are never read.

use clforge_ir::{Block, Builder, Compare, Edge, Function, Map, Op, Sorting, Space, Terminator, Type, Value};

use super::components::Contents;
use super::debug::Marking;
use super::header::Header;
use super::hints::Subscript;
use super::operand::Scalars;
use super::types::Ty;
use super::{Context, Result, malformed};
use crate::fault::fault;
use crate::llvm_text::Cursor;

/// A switch compares with up to this many cases in turn, and halves a longer list.
const LINEAR_CASES: usize = 3;

/// The function, or one that is nothing but a fault if its blocks cannot be told apart.
pub fn read<'t>(context: &mut Context<'t>, header: &Header<'t>, lines: &[Cursor<'t>]) -> Function {
    let mut function = Function::new(header.name.clone(), &[], &header.returns.scalars().unwrap_or_default());
    if let Err(message) = Body::new(context, &mut function).read(header, lines) {
        function = function.empty_copy();
        Body::new(context, &mut function).end_with_fault(&message);
    }
    function
}

pub struct Body<'a, 't> {
    pub context: &'a mut Context<'t>,
    pub b: Builder<'a>,
    pub values: Map<&'t str, Scalars>,
    /// How many operands are being read, one within the other.
    pub depth: u32,
    pub contents: Contents,
    /// The last pointer that was made generic, in which block, and the space that it came from.
    pub last_generic: Option<(Value, Block, Space)>,
    /// The factors of each product that may be fused with a sum.
    pub products: Map<Value, [Value; 2]>,
    /// Whether the last instruction ended the work-item.
    pub has_trapped: bool,
    /// Only in a reading for a debugger.
    pub marking: Option<Marking<'t>>,
    /// Only in a text for checked mode: for each address within an object, the subscripts that have led to it.
    pub subscripts: Map<&'t str, Vec<Subscript>>,
    labels: Map<&'t str, usize>,
    blocks: Vec<TextBlock>,
    /// The operands that phi nodes take along the edge between two blocks.
    incoming: Map<(usize, usize), Vec<(Ty, Cursor<'t>)>>,
    pending: Vec<usize>,
}

struct TextBlock {
    block: Block,
    /// Its lines after the phi nodes.
    lines: std::ops::Range<usize>,
    /// How many phi nodes it has.
    phis: usize,
    /// How many edges lead to it.
    entries: usize,
    /// The state of memory when it starts, once it has been reached.
    epoch: Option<u32>,
}

impl<'a, 't> Body<'a, 't> {
    pub fn new(context: &'a mut Context<'t>, function: &'a mut Function) -> Self {
        let mut b = Builder::new(function, Block::ENTRY);
        b.location = context.location;
        Self {
            context,
            b,
            values: Map::default(),
            depth: 0,
            contents: Contents::default(),
            last_generic: None,
            products: Map::default(),
            has_trapped: false,
            marking: None,
            subscripts: Map::default(),
            labels: Map::default(),
            blocks: Vec::new(),
            incoming: Map::default(),
            pending: vec![0],
        }
    }

    fn read(&mut self, header: &Header<'t>, lines: &[Cursor<'t>]) -> Result<()> {
        self.marking = Marking::new(self.context, header, lines);
        self.define_parameters(header)?;
        self.find_blocks(lines)?;
        while let Some(number) = self.pending.pop() {
            self.read_block(number, lines)?;
        }
        Ok(())
    }

    fn end_with_fault(&mut self, message: &str) {
        self.b.push(fault(message), Type::VOID, &[]);
        self.b.end(Terminator::Unreachable);
    }

    fn define_parameters(&mut self, header: &Header<'t>) -> Result<()> {
        let base_types = self.context.metadata.strings(header.tail, "!kernel_arg_base_type")?;
        for (n, parameter) in header.parameters.iter().enumerate() {
            let mut scalars = Scalars::new();
            if parameter.ty.space().is_ok() && base_types.get(n).is_some_and(|name| name == "sampler_t") {
                let sampler = self.b.f.add_param(Block::ENTRY, Type::I32);
                scalars.push(self.integer_to_pointer(sampler));
            } else {
                scalars.extend(parameter.ty.scalars()?.into_iter().map(|ty| self.b.f.add_param(Block::ENTRY, ty)));
            }
            if let Some((size, align)) = parameter.by_value {
                parameter.ty.space()?;
                let (copy, bytes) = (self.alloca(size, align)?, self.b.bits(Type::I64, size));
                let operation = Op::Copy { to: Space::Private, from: Space::Private };
                self.b.push(operation, Type::VOID, &[copy, scalars[0], bytes]);
                scalars[0] = copy;
                self.name_alloca(copy, parameter.name);
            }
            self.values.insert(parameter.name, scalars);
        }
        Ok(())
    }

    fn find_blocks(&mut self, lines: &[Cursor<'t>]) -> Result<()> {
        self.blocks.push(TextBlock { block: Block::ENTRY, lines: 0..lines.len(), phis: 0, entries: 0, epoch: Some(0) });
        for (n, &(mut line)) in lines.iter().enumerate() {
            if let Some(label) = label_of(&mut line) {
                let last = self.blocks.len() - 1;
                if n == 0 {
                    self.blocks[0].lines.start = 1;
                } else {
                    self.blocks[last].lines.end = n;
                    let block = self.b.f.add_block();
                    self.blocks.push(TextBlock { block, lines: n + 1..lines.len(), phis: 0, entries: 0, epoch: None });
                }
                self.labels.insert(label, self.blocks.len() - 1);
            }
        }
        for number in 0..self.blocks.len() {
            for &(mut line) in &lines[self.blocks[number].lines.clone()] {
                let name = result_name(&mut line)?;
                if let Some(name) = name.filter(|_| number > 0 && line.eat_word("phi")) {
                    self.read_phi(number, name, line)?;
                } else if name.is_none() {
                    while let Some(after) = line.after("label") {
                        line = after;
                        let target = self.target(&mut line)?;
                        self.blocks[target].entries += 1;
                    }
                }
            }
        }
        Ok(())
    }

    fn read_phi(&mut self, number: usize, name: &'t str, mut at: Cursor<'t>) -> Result<()> {
        let (_, ty) = self.context.types.parse_flagged(&mut at)?;
        let block = &mut self.blocks[number];
        block.lines.start += 1;
        block.phis += 1;
        self.values.insert(name, ty.scalars()?.into_iter().map(|ty| self.b.f.add_param(block.block, ty)).collect());
        while at.eat("[") {
            let [operand, mut label] = at.items("]")?[..] else { return at.unexpected("a value and a label") };
            // The entry block's number is not written out.
            let from = self.labels.get(label.name("%")?).copied().unwrap_or(0);
            let operands = self.incoming.entry((from, number)).or_default();
            if operands.len() < block.phis {
                operands.push((ty.clone(), operand));
            }
            at.eat(",");
        }
        Ok(())
    }

    fn read_block(&mut self, number: usize, lines: &[Cursor<'t>]) -> Result<()> {
        let block = &self.blocks[number];
        self.contents.resume(block.epoch.filter(|_| block.entries == 1));
        if number > 0 {
            self.b.switch_to(block.block);
        }
        let mut lines = lines[block.lines.clone()].iter().copied().filter(|line| line.peek() != Some(b'#'));
        let mut is_first = true;
        while let Some(mut line) = lines.next() {
            self.mark(line, std::mem::take(&mut is_first));
            if let Some(location) = self.context.location_of(line).filter(|location| location.line > 0) {
                (self.b.location, self.context.location) = (location, location);
            }
            let name = result_name(&mut line)?;
            match line.word() {
                "br" => return self.branch(number, line),
                "switch" => return self.switch(number, line, lines),
                "ret" => return self.leave(line),
                "unreachable" => return Ok(()),
                opcode => {
                    self.depth = 0;
                    if self.context.is_checked {
                        self.hint(name, opcode, line);
                    }
                    let scalars = match self.instruction(opcode, &mut line) {
                        Ok(scalars) => scalars,
                        Err(message) => {
                            self.end_with_fault(&message);
                            return Ok(());
                        }
                    };
                    if std::mem::take(&mut self.has_trapped) {
                        return Ok(());
                    }
                    if let ("alloca", Some(name)) = (opcode, name) {
                        self.name_alloca(scalars[0], name);
                    }
                    self.values.extend(name.map(|name| (name, scalars)));
                }
            }
        }
        malformed("a block has no end")
    }

    fn leave(&mut self, mut at: Cursor<'t>) -> Result<()> {
        let values = if at.eat_word("void") { Vec::new() } else { self.typed(&mut at)?.scalars.to_vec() };
        if !values.iter().map(|&value| self.b.ty(value)).eq(self.b.f.returns.iter().copied()) {
            return malformed("a function returns the wrong type");
        }
        self.b.end(Terminator::Return(values));
        Ok(())
    }

    fn target(&self, at: &mut Cursor<'t>) -> Result<usize> {
        let before = *at;
        let target = self.labels.get(at.name("%")?).copied().filter(|&target| target > 0);
        target.map_or_else(|| before.unexpected("a known label"), Ok)
    }

    fn edge(&mut self, from: usize, at: &mut Cursor<'t>) -> Result<Edge> {
        at.eat(",");
        at.expect("label")?;
        let to = self.target(at)?;
        let mut args = Vec::new();
        for (ty, mut operand) in self.incoming.get(&(from, to)).cloned().unwrap_or_default() {
            args.extend(self.operand(&mut operand, &ty)?);
        }
        let target = &mut self.blocks[to];
        let types = |values: &[Value]| values.iter().map(|&value| self.b.ty(value)).collect::<Vec<_>>();
        if types(&args) != types(&self.b.f[target.block].params) {
            return malformed("a phi node lacks a value");
        }
        if target.epoch.replace(self.contents.epoch()).is_none() {
            self.pending.push(to);
        }
        Ok(Edge { target: target.block, args })
    }

    fn branch(&mut self, from: usize, mut at: Cursor<'t>) -> Result<()> {
        if at.peek_word() == "label" {
            let edge = self.edge(from, &mut at)?;
            self.b.end(Terminator::Jump(edge));
            return Ok(());
        }
        let condition = self.typed(&mut at)?;
        let condition = self.condition(condition.single()?)?;
        let (if_true, if_false) = (self.edge(from, &mut at)?, self.edge(from, &mut at)?);
        self.b.branch(condition, if_true, if_false);
        Ok(())
    }

    pub fn condition(&self, value: Value) -> Result<Value> {
        if self.b.ty(value) == Type::BOOL { Ok(value) } else { malformed("a condition is no i1") }
    }

    fn switch(&mut self, from: usize, mut at: Cursor<'t>, lines: impl Iterator<Item = Cursor<'t>>) -> Result<()> {
        let selector = self.typed(&mut at)?;
        let bits = selector.ty.integer_bits()?;
        let default = self.edge(from, &mut at)?;
        let mut cases = Vec::new();
        for mut line in lines {
            if line.eat("]") {
                self.b.location = self.context.location_of(line).unwrap_or(self.b.location);
                break;
            }
            self.context.types.parse(&mut line)?;
            let case = self.operand(&mut line, &selector.ty)?;
            cases.push((case, self.edge(from, &mut line)?));
        }
        if bits > 64 {
            for (case, edge) in cases {
                let (found, next) =
                    (self.compare_integers("eq", bits, &selector.scalars, &case)?, self.b.f.add_block());
                self.b.branch(found, edge, next);
                self.b.switch_to(next);
            }
            self.b.end(Terminator::Jump(default));
            return Ok(());
        }
        let mut cases: Vec<_> = cases.into_iter().map(|(case, edge)| (case[0], edge)).collect();
        cases.order_by_key(|&(case, _)| self.b.f.signed_constant(case));
        self.search(selector.single()?, &cases, &default);
        Ok(())
    }

    fn search(&mut self, selector: Value, cases: &[(Value, Edge)], default: &Edge) {
        match cases {
            [] => self.b.end(Terminator::Jump(default.clone())),
            [(case, edge), rest @ ..] if cases.len() <= LINEAR_CASES => {
                let found = self.b.compare(Compare::Eq, selector, *case);
                if rest.is_empty() {
                    return self.b.branch(found, edge.clone(), default.clone());
                }
                let next = self.b.f.add_block();
                self.b.branch(found, edge.clone(), next);
                self.b.switch_to(next);
                self.search(selector, rest, default);
            }
            _ => {
                let (low, high) = cases.split_at(cases.len() / 2);
                let [below, above] = [(); 2].map(|()| self.b.f.add_block());
                let is_below = self.b.compare(Compare::SLt, selector, high[0].0);
                self.b.branch(is_below, below, above);
                for (block, half) in [(below, low), (above, high)] {
                    self.b.switch_to(block);
                    self.search(selector, half, default);
                }
            }
        }
    }
}

fn label_of<'t>(line: &mut Cursor<'t>) -> Option<&'t str> {
    let label = if line.peek() == Some(b'"') { line.quoted().ok()? } else { line.word() };
    line.eat(":").then_some(label)
}

fn result_name<'t>(line: &mut Cursor<'t>) -> Result<Option<&'t str>> {
    if !line.eat("%") {
        return Ok(None);
    }
    let name = line.bare_name()?;
    line.expect("=").map(|()| Some(name))
}
