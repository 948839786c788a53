//! Allocations, addresses, loads, stores and atomics.

use clforge_abi::entry::ALIGNMENT;
use clforge_ir::{Access, Atomic, Binary, Compare, Op, Piece, Set, Space, Type, Value};
use smallvec::smallvec;

use super::body::Body;
use super::cursor::{Cursor, Keywords, unescape_text};
use super::operand::{Scalars, Typed};
use super::types::{Kind, Leaf};
use super::{Result, malformed, unsupported};

/// The loads whose values memory is sure to hold still.
///
/// For `p->x = 1` clang loads a whole vector and stores it again, which would undo another work-item's write to `p->y`.
/// We store only the lanes that change.
#[derive(Default)]
pub struct Unchanged {
    /// Names the state of memory. Each write starts a new epoch, as does a block with several ways in.
    epoch: u32,
    epochs: u32,
    loads: Set<(Value, u32)>,
}

impl Unchanged {
    pub fn epoch(&self) -> u32 {
        self.epoch
    }

    /// Goes on from an earlier state, or from an unknown one.
    pub fn resume(&mut self, epoch: Option<u32>) {
        self.epochs += 1;
        self.epoch = epoch.unwrap_or(self.epochs);
    }
}

impl<'t> Body<'_, 't> {
    /// Appends an instruction that may write to memory.
    pub fn effect(&mut self, op: Op, ty: Type, args: &[Value]) -> Value {
        self.unchanged.resume(None);
        self.b.push(op, ty, args)
    }

    pub fn alloca(&mut self, size: u64, align: u64) -> Value {
        let alloca = self.b.alloca(Space::Private, size, align);
        self.b.f[alloca].location = self.b.location;
        alloca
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
        Ok(smallvec![self.alloca(size, at.alignment()?.unwrap_or(ty.align))])
    }

    /// An index of any width as an `I32` or `I64`.
    fn signed_index(&mut self, index: &Typed) -> Result<Value> {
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
            self.unchanged.loads.extend(scalars.iter().map(|&lane| (lane, self.unchanged.epoch)));
        }
        self.fence_if(flags.has("atomic"));
        Ok(scalars)
    }

    pub fn store(&mut self, at: &mut Cursor<'t>) -> Result<Scalars> {
        let (flags, stored) = self.flagged(at)?;
        let (pointer, space) = self.next_pointer(at)?;
        let access = access(space, &flags, *at)?;
        self.fence_if(flags.has("atomic"));
        let before = self.unchanged.epoch;
        self.unchanged.resume(None);
        for (leaf, value) in stored.ty.leaves()?.into_iter().zip(stored.scalars) {
            let (f, (base, offset)) = (&*self.b.f, self.b.f.split_offset(pointer));
            let place = (base, offset.wrapping_add(leaf.offset as i64));
            let came_from_there = matches!(f[value].op, Op::Load(_)) && f.split_offset(f[value].args[0]) == place;
            if came_from_there && !access(0).volatile && self.unchanged.loads.contains(&(value, before)) {
                self.unchanged.loads.insert((value, self.unchanged.epoch));
            } else if f[value].op != Op::Undefined {
                for (offset, ty) in parts(leaf) {
                    let piece = Piece { value, bits: leaf.bits };
                    let part = if ty == leaf.ty {
                        value
                    } else {
                        self.b.extract_bits(&[piece], offset as i64 * 8, ty.bits(), ty)
                    };
                    let address = self.b.offset(pointer, (leaf.offset + offset) as i64);
                    self.b.store(access(leaf.offset + offset), address, part);
                }
            }
        }
        self.fence_if(flags.has("atomic"));
        Ok(Scalars::new())
    }

    pub fn atomic_update(&mut self, at: &mut Cursor<'t>) -> Result<Scalars> {
        let (flags, address) = self.flagged(at)?;
        let ((pointer, space), value) = (address.pointer()?, self.next_typed(at)?.single()?);
        let operation = match flags.last() {
            "xchg" => Atomic::Exchange,
            "add" => Atomic::Update(Binary::Add),
            "sub" => Atomic::Update(Binary::Sub),
            "and" => Atomic::Update(Binary::And),
            "or" => Atomic::Update(Binary::Or),
            "xor" => Atomic::Update(Binary::Xor),
            "min" => Atomic::Update(Binary::SMin),
            "max" => Atomic::Update(Binary::SMax),
            "umin" => Atomic::Update(Binary::UMin),
            "umax" => Atomic::Update(Binary::UMax),
            "fadd" => Atomic::Update(Binary::FAdd),
            "fmin" => Atomic::Update(Binary::FMin),
            "fmax" => Atomic::Update(Binary::FMax),
            other => return unsupported(format_args!("the atomic operation `{other}`")),
        };
        Ok(smallvec![self.effect(Op::Atomic(operation, space), self.b.ty(value), &[pointer, value])])
    }

    pub fn compare_exchange(&mut self, at: &mut Cursor<'t>) -> Result<Scalars> {
        let ((pointer, space), expected) = (self.typed(at)?.pointer()?, self.next_typed(at)?);
        expected.ty.integer_bits()?;
        let (new, expected) = (self.next_like(at, &expected.ty)?[0], expected.single()?);
        let old = self.effect(Op::Atomic(Atomic::CompareExchange, space), self.b.ty(new), &[pointer, expected, new]);
        Ok(smallvec![old, self.b.compare(Compare::Eq, old, expected)])
    }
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
