//! Allocations, addresses, loads and stores.

use clforge_abi::entry::{ALIGNMENT, MAX_ALIGNMENT};
use clforge_ir::{Access, Builder, Op, Piece, Space, Type, Value};
use smallvec::smallvec;

use super::body::Body;
use super::components::{self, Place};
use super::operand::{Scalars, Typed};
use super::types::{Kind, Leaf};
use super::{Result, malformed, unsupported};
use crate::llvm_text::{Cursor, Keywords, unescape_text};

impl<'t> Body<'_, 't> {
    /// Appends an instruction that may write to memory.
    pub fn effect(&mut self, op: Op, ty: Type, args: &[Value]) -> Value {
        self.contents.resume(None);
        self.b.push(op, ty, args)
    }

    pub fn alloca(&mut self, size: u64, align: u64) -> Result<Value> {
        check_alignment(align)?;
        let alloca = self.b.alloca(Space::Private, size, align);
        self.b.f[alloca].location = self.b.location;
        Ok(alloca)
    }

    /// Gives an alloca the source's name, if clang kept one. `x.addr` holds the parameter `x`.
    pub fn name_alloca(&mut self, alloca: Value, written: &str) {
        let written = written.strip_suffix(".addr").unwrap_or(written);
        let is_from_source = !written.contains('.') && !written.starts_with(|c: char| c.is_ascii_digit());
        if is_from_source && let Op::Alloca { name, .. } = &mut self.b.f[alloca].op {
            *name = Some(unescape_text(written).into());
        }
    }

    pub fn allocation(&mut self, at: &mut Cursor<'t>) -> Result<Scalars> {
        let (_, ty) = self.context.types.parse_flagged(at)?;
        let mut count = Some(1);
        if at.eat(",") && at.peek() == Some(b'i') {
            let length = self.typed(at)?.single()?;
            count = self.b.f.constant(length);
        }
        let Some(size) = count.and_then(|count| count.checked_mul(ty.size)).filter(|&size| size < 1 << 48) else {
            return unsupported("an array whose size is not a constant");
        };
        Ok(smallvec![self.alloca(size, at.alignment()?.unwrap_or(ty.align))?])
    }

    /// An index of any width as an `I32` or `I64`.
    pub fn signed_index(&mut self, index: &Typed) -> Result<Value> {
        match index.ty.kind {
            Kind::Integer(bits) => Ok(self.resize(&index.scalars, bits, if bits <= 32 { 32 } else { 64 }, true)[0]),
            _ => unsupported("a vector of addresses"),
        }
    }

    /// Adds the constant part last, where the offsets of a vector's lanes join it.
    pub fn address(&mut self, at: &mut Cursor<'t>) -> Result<Scalars> {
        let (_, mut ty) = self.context.types.parse_flagged(at)?;
        let (mut pointer, _) = self.next_pointer(at)?;
        let (mut constant, mut is_first) = (0i64, true);
        while at.eat(",") && at.peek() != Some(b'!') {
            let index = self.typed(at)?;
            let index = self.signed_index(&index)?;
            let known = self.b.f.signed_constant(index);
            match (&ty.kind, known) {
                _ if std::mem::take(&mut is_first) => {}
                (Kind::Vector(element, _) | Kind::Array(element, _), _) => ty = element.clone(),
                (Kind::Struct(_), Some(n)) => {
                    let (offset, field) = ty.member(n as u64)?;
                    (constant, ty) = (constant.wrapping_add(offset as i64), field.clone());
                    continue;
                }
                _ => return malformed("an index into a scalar"),
            }
            match known {
                Some(n) => constant = constant.wrapping_add(n.wrapping_mul(ty.size as i64)),
                None => pointer = self.b.index(pointer, index, ty.size as i64),
            }
        }
        Ok(smallvec![self.b.offset(pointer, constant)])
    }

    fn next_pointer(&mut self, at: &mut Cursor<'t>) -> Result<(Value, Space)> {
        self.next_typed(at)?.pointer()
    }

    fn fence_if(&mut self, is_atomic: bool) {
        if is_atomic {
            self.effect(Op::Fence(true), Type::VOID, &[]);
        }
    }

    pub fn load(&mut self, at: &mut Cursor<'t>) -> Result<Scalars> {
        let (flags, ty) = self.context.types.parse_flagged(at)?;
        let (pointer, space) = self.next_pointer(at)?;
        let access = access(space, &flags, *at)?;
        self.fence_if(flags.has("atomic"));
        let mut scalars = Scalars::new();
        for leaf in ty.leaves()? {
            let load = |(offset, ty): (u64, Type)| {
                let address = self.b.offset(pointer, (leaf.offset + offset) as i64);
                let value = self.b.load(access(leaf.offset + offset), ty, address);
                self.b.piece(value)
            };
            scalars.push(match parts(leaf).map(load).collect::<Vec<Piece>>()[..] {
                [whole] if whole.bits == leaf.bits => whole.value,
                ref pieces => self.b.extract_bits(pieces, 0, leaf.bits, leaf.ty),
            });
        }
        if matches!(ty.kind, Kind::Vector(..)) {
            let places = self.places(pointer, &ty.leaves()?);
            self.contents.hold(places.into_iter().zip(scalars.iter().copied()));
        }
        self.fence_if(flags.has("atomic"));
        Ok(scalars)
    }

    pub fn store(&mut self, at: &mut Cursor<'t>) -> Result<Scalars> {
        let (flags, stored) = self.flagged(at)?;
        let (pointer, space) = self.next_pointer(at)?;
        let access = access(space, &flags, *at)?;
        self.fence_if(flags.has("atomic"));
        let leaves = stored.ty.leaves()?;
        let places = self.places(pointer, &leaves);
        // No other work-item sees private memory, and choices among its components can stay in registers.
        let is_shared = space != Space::Private;
        match self.contents.insertion_into_held(&stored.scalars, &places).filter(|_| is_shared) {
            Some(insertion) => {
                let (index, size) =
                    (components::within(&mut self.b, insertion.index, leaves.len()), leaves[0].ty.bytes());
                let address = self.b.index(pointer, index, size as i64);
                self.b.store(access(size), address, insertion.new);
            }
            None => {
                let is_held = |(&place, &value): (&Place, &Value)| self.contents.holds(place, value);
                let is_forced = access(0).volatile && places.iter().zip(&stored.scalars).all(is_held);
                for ((&leaf, &place), &value) in leaves.iter().zip(&places).zip(&stored.scalars) {
                    let changes = if is_shared && !is_forced {
                        self.contents.changes(&mut self.b, place, value)
                    } else {
                        self.b.boolean(is_forced || !self.contents.holds(place, value))
                    };
                    self.b.if_then(changes, |b| store_leaf(b, &access, pointer, leaf, value));
                }
            }
        }
        self.contents.resume(None);
        if matches!(stored.ty.kind, Kind::Vector(..)) {
            self.contents.hold(places.into_iter().zip(stored.scalars));
        }
        self.fence_if(flags.has("atomic"));
        Ok(Scalars::new())
    }

    /// Stores every part of a value, at an address that may have any alignment.
    pub fn store_whole(&mut self, address: &Typed, value: &Typed) -> Result<()> {
        let (pointer, space) = address.pointer()?;
        self.contents.resume(None);
        for (leaf, &value) in value.ty.leaves()?.into_iter().zip(&value.scalars) {
            store_leaf(&mut self.b, |_| Access { align: 1, ..space.into() }, pointer, leaf, value);
        }
        Ok(())
    }

    fn places(&self, pointer: Value, leaves: &[Leaf]) -> Vec<Place> {
        let (base, offset) = self.b.f.split_offset(pointer);
        leaves.iter().map(|leaf| (base, offset.wrapping_add(leaf.offset as i64))).collect()
    }
}

fn store_leaf(b: &mut Builder, access: impl Fn(u64) -> Access, pointer: Value, leaf: Leaf, value: Value) {
    if b.f[value].op == Op::Undefined {
        return;
    }
    for (offset, ty) in parts(leaf) {
        let piece = Piece { value, bits: leaf.bits };
        let part = if ty == leaf.ty { value } else { b.extract_bits(&[piece], offset as i64 * 8, ty.bits(), ty) };
        let address = b.offset(pointer, (leaf.offset + offset) as i64);
        b.store(access(leaf.offset + offset), address, part);
    }
}

/// Refuses a private or local variable's alignment if it is past the limit.
pub fn check_alignment(align: u64) -> Result<()> {
    let limit = MAX_ALIGNMENT;
    if align > limit {
        return Err(format!("an alignment of {align} bytes in private or local memory is past the limit of {limit}"));
    }
    Ok(())
}

impl Typed {
    pub fn pointer(&self) -> Result<(Value, Space)> {
        Ok((self.single()?, self.ty.space()?))
    }
}

/// How a load or a store reaches the bytes at each offset from its pointer.
fn access(space: Space, flags: &Keywords<'_>, rest: Cursor<'_>) -> Result<impl Fn(u64) -> Access + use<>> {
    let (volatile, align) = (flags.has("volatile") || flags.has("atomic"), rest.alignment()?.unwrap_or(1));
    Ok(move |offset: u64| Access { space, volatile, align: 1 << (align | offset | ALIGNMENT).trailing_zeros() })
}

/// The offset and type of each access that a leaf takes. Together they touch no byte beyond it.
fn parts(leaf: Leaf) -> impl Iterator<Item = (u64, Type)> {
    let bytes = u64::from(leaf.bits.div_ceil(8));
    let sizes = [Type::I64, Type::I32, Type::I16, Type::I8].into_iter().filter(move |ty| bytes & ty.bytes() != 0);
    sizes.map(move |ty| (bytes & !(2 * ty.bytes() - 1), if ty.bits() == leaf.ty.bits() { leaf.ty } else { ty }))
}
