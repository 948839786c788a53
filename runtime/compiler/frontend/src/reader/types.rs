//! LLVM's types: how they lie in memory on `spir64`, and the scalars into which we split them.

use std::rc::Rc;

use clforge_ir::{Map, Space, Type};

use super::{Result, nested, unsupported};
use crate::llvm_text::{Cursor, Keywords};

/// Twice the bits of the largest OpenCL vector.
const MAX_INTEGER_BITS: u32 = 2048;
/// The most scalars in one value. An object in memory may have any number.
const MAX_LEAVES: u64 = 1 << 14;
/// No object is larger, so sums of a few sizes never overflow.
const MAX_SIZE: u64 = 1 << 48;

pub type Ty = Rc<Layout>;

pub struct Layout {
    pub kind: Kind,
    /// The bytes from one element of an array of this type to the next.
    pub size: u64,
    pub align: u64,
    /// How many scalars it splits into.
    pub count: u64,
}

pub enum Kind {
    Void,
    Integer(u32),
    Float(Type),
    Pointer(Space),
    Image,
    Sampler,
    Event,
    Vector(Ty, u64),
    Array(Ty, u64),
    /// Each field, with its offset.
    Struct(Vec<(u64, Ty)>),
}

/// One scalar of a value. An integer of an odd width sits in the next wider type, or in several `I64`s, zero-extended.
#[derive(Clone, Copy)]
pub struct Leaf {
    pub offset: u64,
    pub ty: Type,
    pub bits: u32,
}

pub fn integer_leaves(bits: u32) -> impl Iterator<Item = Leaf> {
    let ty = Type::integer(bits).or(Type::integer(bits.next_power_of_two().max(8))).unwrap_or(Type::I64);
    (0..bits.div_ceil(64)).map(move |n| Leaf { offset: u64::from(n) * 8, ty, bits: (bits - n * 64).min(64) })
}

impl Layout {
    fn new(kind: Kind) -> Result<Ty> {
        let (size, align, count) = match &kind {
            Kind::Void => (0, 1, 0),
            &Kind::Integer(bits) => {
                let bytes = u64::from(bits.div_ceil(8));
                (bytes, bytes.next_power_of_two().min(8), bits.div_ceil(64).into())
            }
            Kind::Float(ty) => (ty.bytes(), ty.bytes(), 1),
            Kind::Pointer(_) | Kind::Image | Kind::Sampler | Kind::Event => (8, 8, 1),
            Kind::Vector(element, length) | Kind::Array(element, length) => {
                let size = element.size.saturating_mul(*length).min(MAX_SIZE);
                let align = if matches!(kind, Kind::Vector(..)) { size.next_power_of_two() } else { element.align };
                (size, align, element.count.saturating_mul(*length))
            }
            Kind::Struct(_) => return unsupported("a struct without a layout"),
        };
        Self::checked(Self { kind, size: size.next_multiple_of(align), align, count })
    }

    fn structure(members: Vec<Ty>, packed: bool) -> Result<Ty> {
        let (mut size, mut align, mut count, mut fields) = (0u64, 1, 0u64, Vec::new());
        for member in members {
            let member_align = if packed { 1 } else { member.align };
            let offset = size.next_multiple_of(member_align);
            (size, align) = ((offset + member.size).min(MAX_SIZE), align.max(member_align));
            count = count.saturating_add(member.count);
            fields.push((offset, member));
        }
        Self::checked(Self { kind: Kind::Struct(fields), size: size.next_multiple_of(align), align, count })
    }

    fn checked(self) -> Result<Ty> {
        if self.size < MAX_SIZE { Ok(Rc::new(self)) } else { unsupported("a type of 256 TiB or more") }
    }

    /// A vector's element, or the type itself.
    pub fn element(&self) -> &Self {
        match &self.kind {
            Kind::Vector(element, _) => element,
            _ => self,
        }
    }

    /// The number of elements or fields.
    pub fn length(&self) -> Option<u64> {
        match &self.kind {
            Kind::Vector(_, length) | Kind::Array(_, length) => Some(*length),
            Kind::Struct(fields) => Some(fields.len() as u64),
            _ => None,
        }
    }

    /// The offset and type of an element or a field.
    pub fn member(&self, n: u64) -> Result<(u64, &Ty)> {
        let member = match &self.kind {
            Kind::Vector(element, length) | Kind::Array(element, length) => {
                (n < *length).then(|| (n * element.size, element))
            }
            Kind::Struct(fields) => fields.get(n as usize).map(|(offset, ty)| (*offset, ty)),
            _ => None,
        };
        member.ok_or_else(|| format!("cannot read the LLVM IR: a type has no member {n}"))
    }

    /// The width of an integer, or of a vector's integers.
    pub fn integer_bits(&self) -> Result<u32> {
        match self.element().kind {
            Kind::Integer(bits) => Ok(bits),
            _ => Err("cannot read the LLVM IR: expected an integer".into()),
        }
    }

    pub fn float(&self) -> Result<Type> {
        match self.element().kind {
            Kind::Float(ty) => Ok(ty),
            _ => Err("cannot read the LLVM IR: expected a float".into()),
        }
    }

    pub fn space(&self) -> Result<Space> {
        match self.kind {
            Kind::Pointer(space) => Ok(space),
            _ => Err("cannot read the LLVM IR: expected one pointer".into()),
        }
    }

    pub fn leaves(&self) -> Result<Vec<Leaf>> {
        if self.count > MAX_LEAVES {
            return unsupported(format_args!("a value of more than {MAX_LEAVES} scalars"));
        }
        let mut leaves = Vec::with_capacity(self.count as usize);
        self.collect_leaves(0, &mut leaves);
        Ok(leaves)
    }

    pub fn scalars(&self) -> Result<Vec<Type>> {
        Ok(self.leaves()?.iter().map(|leaf| leaf.ty).collect())
    }

    fn collect_leaves(&self, offset: u64, leaves: &mut Vec<Leaf>) {
        let whole = |ty: Type| Leaf { offset, ty, bits: ty.bits() };
        match &self.kind {
            _ if self.count == 0 => {}
            Kind::Void => {}
            &Kind::Integer(bits) => {
                leaves.extend(integer_leaves(bits).map(|leaf| Leaf { offset: offset + leaf.offset, ..leaf }));
            }
            &Kind::Float(ty) => leaves.push(whole(ty)),
            Kind::Sampler => leaves.push(whole(Type::I32)),
            Kind::Pointer(_) | Kind::Image | Kind::Event => leaves.push(whole(Type::PTR)),
            Kind::Vector(element, length) | Kind::Array(element, length) => {
                (0..*length).for_each(|n| element.collect_leaves(offset + n * element.size, leaves));
            }
            Kind::Struct(fields) => fields.iter().for_each(|(at, field)| field.collect_leaves(offset + at, leaves)),
        }
    }
}

pub fn starts_type(word: &str) -> bool {
    let is_integer = word.strip_prefix('i').is_some_and(|bits| bits.starts_with(|c: char| c.is_ascii_digit()));
    is_integer
        || matches!(word, "void" | "half" | "float" | "double" | "ptr" | "target" | "metadata" | "label")
        || matches!(word, "bfloat" | "fp128" | "x86_fp80" | "ppc_fp128")
}

pub fn address_space(mut number: Cursor<'_>) -> Result<Space> {
    let spaces = [Space::Private, Space::Global, Space::Constant, Space::Local, Space::Generic];
    let number: usize = number.number()?;
    spaces.get(number).map_or_else(|| unsupported(format_args!("address space {number}")), |&space| Ok(space))
}

/// A module's named types, each read when first used.
#[derive(Default)]
pub struct Types<'t> {
    pub definitions: Map<&'t str, Cursor<'t>>,
    /// Each type read so far, and how deep it nests.
    known: Map<&'t str, (Ty, u32)>,
}

impl<'t> Types<'t> {
    pub fn parse(&mut self, at: &mut Cursor<'t>) -> Result<Ty> {
        Ok(self.parse_within(at, 0)?.0)
    }

    /// A type and the keywords before it.
    pub fn parse_flagged(&mut self, at: &mut Cursor<'t>) -> Result<(Keywords<'t>, Ty)> {
        Ok((at.keywords(starts_type)?, self.parse(at)?))
    }

    fn parse_within(&mut self, at: &mut Cursor<'t>, depth: u32) -> Result<(Ty, u32)> {
        let depth = nested(depth)?;
        if at.eat("%") {
            let name = at.bare_name()?;
            if let Some(known) = self.known.get(name) {
                return Ok(known.clone());
            }
            let Some(mut definition) = self.definitions.get(name).copied() else {
                return at.unexpected("a known type");
            };
            let parsed = self.parse_within(&mut definition, depth)?;
            self.known.insert(name, parsed.clone());
            return Ok(parsed);
        }
        let packed = at.eat("<{");
        if packed || at.eat("{") {
            let (mut members, mut height) = (Vec::new(), 0);
            while !at.eat(if packed { "}>" } else { "}" }) {
                at.eat(",");
                let (member, member_height) = self.parse_within(at, depth)?;
                members.push(member);
                height = height.max(member_height);
            }
            return Ok((Layout::structure(members, packed)?, nested(height)?));
        }
        let is_vector = at.eat("<");
        if is_vector || at.eat("[") {
            let length = at.number()?;
            at.expect("x")?;
            let (element, height) = self.parse_within(at, depth)?;
            at.expect(if is_vector { ">" } else { "]" })?;
            if is_vector && (length == 0 || element.count == 0 || element.length().is_some()) {
                return at.unexpected("a vector of scalars");
            }
            let kind = if is_vector { Kind::Vector(element, length) } else { Kind::Array(element, length) };
            return Ok((Layout::new(kind)?, nested(height)?));
        }
        Ok((Layout::new(scalar_kind(at)?)?, 0))
    }
}

fn scalar_kind(at: &mut Cursor<'_>) -> Result<Kind> {
    let before = *at;
    Ok(match at.word() {
        "void" | "opaque" => Kind::Void,
        "half" => Kind::Float(Type::F16),
        "float" => Kind::Float(Type::F32),
        "double" => Kind::Float(Type::F64),
        "ptr" if at.eat("addrspace(") => {
            let space = address_space(at.item())?;
            at.expect(")")?;
            Kind::Pointer(space)
        }
        "ptr" => Kind::Pointer(Space::Private),
        "target" if at.eat("(") => {
            let name = at.quoted()?;
            at.eat(",");
            at.items(")")?;
            match name {
                "spirv.Image" => Kind::Image,
                "spirv.Sampler" => Kind::Sampler,
                "spirv.Event" => Kind::Event,
                _ => return unsupported(format_args!("the type {name}")),
            }
        }
        word if starts_type(word) => match word.strip_prefix('i').and_then(|bits| bits.parse().ok()) {
            Some(bits @ 1..=MAX_INTEGER_BITS) => Kind::Integer(bits),
            _ => return unsupported(format_args!("the type {word}")),
        },
        _ => return before.unexpected("a type"),
    })
}
