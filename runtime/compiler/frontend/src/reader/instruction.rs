//! The instructions that compute a value from others, lane by lane.

use std::ops::Range;

use clforge_ir::{Binary, Cast, Compare, Op, Piece, Space, Type, Unary, Value};
use smallvec::smallvec;

use super::body::Body;
use super::components::Insertion;
use super::operand::{Scalars, Typed};
use super::types::{Kind, Layout, Ty};
use super::{Result, malformed, unsupported};
use crate::llvm_text::{Cursor, Keywords};

impl<'t> Body<'_, 't> {
    pub fn instruction(&mut self, opcode: &str, at: &mut Cursor<'t>) -> Result<Scalars> {
        match opcode {
            "add" => self.integer_operation(Binary::Add, at),
            "sub" => self.integer_operation(Binary::Sub, at),
            "mul" => self.integer_operation(Binary::Mul, at),
            "sdiv" => self.integer_operation(Binary::SDiv, at),
            "udiv" => self.integer_operation(Binary::UDiv, at),
            "srem" => self.integer_operation(Binary::SRem, at),
            "urem" => self.integer_operation(Binary::URem, at),
            "and" => self.integer_operation(Binary::And, at),
            "or" => self.integer_operation(Binary::Or, at),
            "xor" => self.integer_operation(Binary::Xor, at),
            "shl" => self.integer_operation(Binary::Shl, at),
            "lshr" => self.integer_operation(Binary::LShr, at),
            "ashr" => self.integer_operation(Binary::AShr, at),
            "fadd" => self.float_operation(Some(Binary::FAdd), at),
            "fsub" => self.float_operation(Some(Binary::FSub), at),
            "fmul" => self.float_operation(Some(Binary::FMul), at),
            "fdiv" => self.float_operation(Some(Binary::FDiv), at),
            "frem" => self.float_operation(None, at),
            "fneg" => {
                let x = self.typed(at)?;
                x.ty.float()?;
                Ok(x.scalars.iter().map(|&x| self.b.unary(Unary::FNeg, x)).collect())
            }
            "icmp" | "fcmp" => self.comparison(opcode == "fcmp", at),
            "trunc" | "zext" | "sext" | "fptrunc" | "fpext" | "fptoui" | "fptosi" | "uitofp" | "sitofp"
            | "ptrtoint" | "ptrtoaddr" | "inttoptr" | "bitcast" | "addrspacecast" => self.conversion(opcode, at),
            "select" => self.select(at),
            "freeze" => {
                let scalars = self.typed(at)?.scalars.into_iter();
                Ok(scalars
                    .map(|x| if self.b.f[x].op == Op::Undefined { self.b.bits(self.b.ty(x), 0) } else { x })
                    .collect())
            }
            "extractelement" => self.extract_element(at),
            "insertelement" => self.insert_element(at),
            "shufflevector" => self.shuffle(at),
            "extractvalue" => {
                let whole = self.typed(at)?;
                Ok(whole.scalars[member_range(&whole.ty, at)?].into())
            }
            "insertvalue" => {
                let (mut whole, part) = (self.typed(at)?, self.next_typed(at)?);
                let range = member_range(&whole.ty, at)?;
                whole.scalars.drain(range.clone());
                whole.scalars.insert_many(range.start, part.scalars);
                Ok(whole.scalars)
            }
            "alloca" => self.allocation(at),
            "getelementptr" => self.address(at),
            "load" => self.load(at),
            "store" => self.store(at),
            "atomicrmw" => self.atomic_update(at),
            "cmpxchg" => self.compare_exchange(at),
            "fence" => {
                self.effect(Op::Fence(true), Type::VOID, &[]);
                Ok(Scalars::new())
            }
            "call" | "tail" | "musttail" | "notail" => self.call(at),
            "callbr" => unsupported("inline assembly"),
            "indirectbr" => unsupported("a computed goto"),
            "va_arg" => unsupported("a function with variable arguments"),
            _ => unsupported(format_args!("the LLVM instruction `{opcode}`")),
        }
    }

    /// The flags, and two operands of one type. Only a constant expression states that type twice.
    fn pair(&mut self, at: &mut Cursor<'t>) -> Result<(Keywords<'t>, Typed, Scalars)> {
        let (flags, x) = self.flagged(at)?;
        at.expect(",")?;
        if self.depth > 0 {
            self.context.types.parse(at)?;
        }
        let y = self.operand(at, &x.ty)?;
        Ok((flags, x, y))
    }

    fn integer_operation(&mut self, operation: Binary, at: &mut Cursor<'t>) -> Result<Scalars> {
        let (_, x, y) = self.pair(at)?;
        self.integer_lanes(operation, &x, &y)
    }

    pub fn integer_lanes(&mut self, operation: Binary, x: &Typed, y: &[Value]) -> Result<Scalars> {
        let (bits, mut result) = (x.ty.integer_bits()?, Scalars::new());
        for (x, y) in lanes(&x.ty, &x.scalars).zip(lanes(&x.ty, y)) {
            result.extend(self.integer_binary(operation, bits, x, y)?);
        }
        Ok(result)
    }

    /// The remainder, for which we have no operation, is the built-in `fmod`.
    fn float_operation(&mut self, operation: Option<Binary>, at: &mut Cursor<'t>) -> Result<Scalars> {
        let (flags, x, y) = self.pair(at)?;
        x.ty.float()?;
        let lane = |(x, y)| match operation {
            Some(operation) if flags.has("contract") || flags.has("fast") => self.contract(operation, x, y),
            Some(operation) => self.b.binary(operation, x, y),
            None => self.call_math("fmod", &[x, y]),
        };
        Ok(x.scalars.into_iter().zip(y).map(lane).collect())
    }

    /// Fuses a sum with a product, if both allow it. Deciding here gives every version of the kernel the same bits.
    fn contract(&mut self, operation: Binary, x: Value, y: Value) -> Value {
        let is_sum = matches!(operation, Binary::FAdd | Binary::FSub) && self.b.ty(x) != Type::F16;
        let b = &mut self.b;
        let mut signed = |value| if operation == Binary::FSub { b.unary(Unary::FNeg, value) } else { value };
        let args = match (self.products.get(&x), self.products.get(&y)) {
            (_, Some(&[first, second])) if is_sum => [signed(first), second, x],
            (Some(&[first, second]), _) if is_sum => [first, second, signed(y)],
            _ => {
                let result = b.binary(operation, x, y);
                let is_product = operation == Binary::FMul && b.f[result].op == Op::Binary(Binary::FMul);
                self.products.extend(is_product.then(|| (result, [0, 1].map(|n| b.f[result].args[n]))));
                return result;
            }
        };
        b.push(Op::MulAdd, b.ty(x), &args)
    }

    fn comparison(&mut self, on_floats: bool, at: &mut Cursor<'t>) -> Result<Scalars> {
        let (flags, x, y) = self.pair(at)?;
        let predicate = flags.last();
        let compare = |(a, b): (&[Value], &[Value])| match x.ty.element().kind {
            Kind::Float(_) if on_floats => self.compare_floats(predicate, a[0], b[0]),
            Kind::Integer(bits) if !on_floats => self.compare_integers(predicate, bits, a, b),
            Kind::Pointer(_) if !on_floats => self.compare_integers(predicate, 64, a, b),
            _ => malformed("a comparison has the wrong type"),
        };
        lanes(&x.ty, &x.scalars).zip(lanes(&x.ty, &y)).map(compare).collect()
    }

    fn compare_floats(&mut self, predicate: &str, x: Value, y: Value) -> Result<Value> {
        let b = &mut self.b;
        let holds = match predicate {
            "false" | "true" => b.boolean(false),
            "oeq" | "une" => b.compare(Compare::FEq, x, y),
            "olt" | "uge" => b.compare(Compare::FLt, x, y),
            "ole" | "ugt" => b.compare(Compare::FLe, x, y),
            "ogt" | "ule" => b.compare(Compare::FLt, y, x),
            "oge" | "ult" => b.compare(Compare::FLe, y, x),
            "uno" | "ord" => b.compare(Compare::FUnordered, x, y),
            "one" | "ueq" => {
                let (less, greater) = (b.compare(Compare::FLt, x, y), b.compare(Compare::FLt, y, x));
                b.binary(Binary::Or, less, greater)
            }
            _ => return malformed(format_args!("the comparison `{predicate}`")),
        };
        let is_opposite = matches!(predicate, "true" | "une" | "uge" | "ugt" | "ule" | "ult" | "ord" | "ueq");
        Ok(if is_opposite { b.not(holds) } else { holds })
    }

    fn conversion(&mut self, opcode: &str, at: &mut Cursor<'t>) -> Result<Scalars> {
        let x = self.typed(at)?;
        at.expect("to")?;
        let to = self.context.types.parse(at)?;
        match opcode {
            "addrspacecast" => {
                let from = x.ty.space().ok().filter(|&space| space != Space::Generic);
                self.last_generic = from.map(|space| (x.scalars[0], self.b.block(), space));
                Ok(x.scalars)
            }
            "bitcast" => self.reinterpret(&x, &to),
            _ => {
                let mut result = Scalars::new();
                for lane in lanes(&x.ty, &x.scalars) {
                    result.extend(self.convert(opcode, lane, x.ty.element(), to.element())?);
                }
                Ok(result)
            }
        }
    }

    pub fn convert(&mut self, opcode: &str, x: &[Value], from: &Layout, to: &Layout) -> Result<Scalars> {
        let signed = matches!(opcode, "sext" | "fptosi" | "sitofp");
        Ok(match (&from.kind, &to.kind) {
            (&Kind::Integer(from), &Kind::Integer(to)) => self.resize(x, from, to, signed),
            (Kind::Float(_), &Kind::Float(to)) => smallvec![self.b.cast(Cast::FloatResize, x[0], to)],
            (Kind::Float(_), &Kind::Integer(bits @ ..=64)) => {
                let kind = if signed { Cast::FloatToSigned } else { Cast::FloatToUnsigned };
                let converted = self.b.cast(kind, x[0], to.scalars()?[0]);
                self.wrap(smallvec![converted], bits)
            }
            (&Kind::Integer(bits @ ..=64), &Kind::Float(to)) => {
                let x = self.resize(x, bits, bits.next_power_of_two().max(8), signed)[0];
                smallvec![self.b.cast(if signed { Cast::SignedToFloat } else { Cast::UnsignedToFloat }, x, to)]
            }
            (Kind::Float(_), &Kind::Integer(bits)) => self.float_to_wide(x[0], bits)?,
            (&Kind::Integer(bits), &Kind::Float(to)) => smallvec![self.wide_to_float(signed, bits, x, to)?],
            (Kind::Pointer(_), &Kind::Integer(bits)) => {
                let address = self.b.cast(Cast::Bits, x[0], Type::I64);
                self.resize(&[address], 64, bits, false)
            }
            (Kind::Integer(_), Kind::Pointer(_)) => smallvec![self.integer_to_pointer(x[0])],
            _ => return unsupported(format_args!("`{opcode}` between these types")),
        })
    }

    pub fn integer_to_pointer(&mut self, x: Value) -> Value {
        let address = self.b.resize(x, Type::I64, false);
        self.b.cast(Cast::Bits, address, Type::PTR)
    }

    pub fn reinterpret(&mut self, x: &Typed, to: &Ty) -> Result<Scalars> {
        let leaves = x.ty.leaves()?.into_iter().zip(&x.scalars);
        let pieces: Vec<_> = leaves.map(|(leaf, &value)| Piece { value, bits: leaf.bits }).collect();
        Ok(self.repack(&pieces, 0, to.leaves()?))
    }

    fn select(&mut self, at: &mut Cursor<'t>) -> Result<Scalars> {
        let (conditions, x) = (self.typed(at)?.scalars, self.next_typed(at)?);
        let y = self.next_like(at, &x.ty)?;
        let width = (x.scalars.len() / conditions.len().max(1)).max(1);
        let conditions = conditions.into_iter().flat_map(|condition| std::iter::repeat_n(condition, width));
        let lanes = conditions.zip(x.scalars.into_iter().zip(y));
        lanes.map(|(condition, (x, y))| Ok(self.b.select(self.condition(condition)?, x, y))).collect()
    }

    /// A comma, a type and an operand, which must have this type.
    pub fn next_like(&mut self, at: &mut Cursor<'t>, ty: &Ty) -> Result<Scalars> {
        at.expect(",")?;
        self.context.types.parse(at)?;
        self.operand(at, ty)
    }

    /// A vector and the type of its elements.
    fn vector(&mut self, at: &mut Cursor<'t>) -> Result<(Typed, Ty)> {
        let vector = self.typed(at)?;
        let Kind::Vector(element, _) = &vector.ty.kind else { return malformed("expected a vector") };
        let element = element.clone();
        Ok((vector, element))
    }

    fn lane_number(&mut self, at: &mut Cursor<'t>) -> Result<Value> {
        let index = self.next_typed(at)?;
        Ok(self.resize(&index.scalars, index.ty.integer_bits()?, 32, false)[0])
    }

    fn extract_element(&mut self, at: &mut Cursor<'t>) -> Result<Scalars> {
        let ((vector, element), index) = (self.vector(at)?, self.lane_number(at)?);
        let mut result: Scalars = vector.scalars[..element.count as usize].into();
        for (n, lane) in lanes(&element, &vector.scalars).enumerate().skip(1) {
            let chosen = self.b.compare_with(Compare::Eq, index, n as i64);
            result.iter_mut().zip(lane).for_each(|(old, &new)| *old = self.b.select(chosen, new, *old));
        }
        Ok(result)
    }

    fn insert_element(&mut self, at: &mut Cursor<'t>) -> Result<Scalars> {
        let (mut vector, element) = self.vector(at)?;
        let (new, index) = (self.next_like(at, &element)?, self.lane_number(at)?);
        let before = vector.scalars.clone();
        for (n, lane) in vector.scalars.chunks_mut(new.len()).enumerate() {
            let chosen = self.b.compare_with(Compare::Eq, index, n as i64);
            lane.iter_mut().zip(&new).for_each(|(old, &new)| *old = self.b.select(chosen, new, *old));
        }
        if let (&[new], None) = (&new[..], self.b.f.constant(index))
            && u64::from(self.b.ty(new).bits()) == 8 * element.size
            && vector.scalars != before
        {
            self.contents.note_insertion(&vector.scalars, Insertion { before, index, new });
        }
        Ok(vector.scalars)
    }

    fn shuffle(&mut self, at: &mut Cursor<'t>) -> Result<Scalars> {
        let (mut both, element) = self.vector(at)?;
        both.scalars.extend(self.next_like(at, &both.ty)?);
        let unchosen = self.operand(&mut Cursor::new("undef"), &element)?;
        let mut result = Scalars::new();
        for pick in self.next_typed(at)?.scalars {
            let lane = self.b.f.constant(pick).and_then(|n| lanes(&element, &both.scalars).nth(n as usize));
            result.extend_from_slice(lane.unwrap_or(&unchosen));
        }
        Ok(result)
    }
}

/// The scalars of each of a vector's elements.
pub fn lanes<'v>(ty: &Layout, scalars: &'v [Value]) -> std::slice::Chunks<'v, Value> {
    scalars.chunks(ty.element().count.max(1) as usize)
}

/// Which of an aggregate's scalars make up the member that a list of numbers names.
fn member_range(mut ty: &Layout, at: &mut Cursor<'_>) -> Result<Range<usize>> {
    let mut start = 0;
    while at.eat(",") && at.peek() != Some(b'!') {
        let n = at.number()?;
        let (_, member) = ty.member(n)?;
        start += match &ty.kind {
            Kind::Struct(fields) => fields[..n as usize].iter().map(|(_, field)| field.count).sum(),
            _ => n * member.count,
        };
        ty = member;
    }
    Ok(start as usize..(start + ty.count) as usize)
}
