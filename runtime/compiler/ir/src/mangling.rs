//! Reads the Itanium names that clang and `llvm-spirv` give to overloaded functions.

use std::fmt;

use crate::code::{Space, Type};

/// One of OpenCL C's scalar or vector types.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shape {
    pub ty: Type,
    pub signed: bool,
    pub lanes: usize,
}

/// Each scalar type's name, mangled code, type and sign.
const SCALARS: [(&str, &str, Type, bool); 12] = [
    ("bool", "b", Type::BOOL, false),
    ("char", "c", Type::I8, true),
    ("uchar", "h", Type::I8, false),
    ("short", "s", Type::I16, true),
    ("ushort", "t", Type::I16, false),
    ("int", "i", Type::I32, true),
    ("uint", "j", Type::I32, false),
    ("long", "l", Type::I64, true),
    ("ulong", "m", Type::I64, false),
    ("half", "Dh", Type::F16, true),
    ("float", "f", Type::F32, true),
    ("double", "d", Type::F64, true),
];

impl Shape {
    /// The type with a name such as `uchar4`.
    pub fn named(name: &str) -> Option<Self> {
        SCALARS.iter().find_map(|&(scalar, _, ty, signed)| {
            Some(Self { ty, signed, lanes: lane_count(name.strip_prefix(scalar)?)? })
        })
    }
}

/// The components that the suffix of a type's or a function's name stands for.
pub fn lane_count(suffix: &str) -> Option<usize> {
    [("", 1), ("2", 2), ("3", 3), ("4", 4), ("8", 8), ("16", 16)].iter().find(|(text, _)| *text == suffix).map(|x| x.1)
}

/// A parameter's type, less `const`, `volatile` and `_Atomic`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Param<'a> {
    Void,
    Number(Shape),
    Pointer(Space, Box<Param<'a>>),
    /// An image, a sampler, an event, or a type of the user's.
    Named(&'a str),
}

impl Param<'_> {
    /// The values that an argument of this type becomes.
    pub fn shape(&self) -> Shape {
        match self {
            Self::Number(shape) => *shape,
            Self::Named("ocl_sampler") => Shape { ty: Type::I32, signed: false, lanes: 1 },
            _ => Shape { ty: Type::PTR, signed: false, lanes: 1 },
        }
    }
}

/// A function's name and parameters.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Prototype<'a> {
    pub name: &'a str,
    pub params: Vec<Param<'a>>,
}

impl<'a> Prototype<'a> {
    pub fn parse(mangled: &'a str) -> Option<Self> {
        let mut parser = Parser { rest: mangled.strip_prefix("_Z")?, seen: Vec::new() };
        let name = parser.name()?;
        let mut params = Vec::new();
        while !parser.rest.is_empty() {
            params.push(parser.qualified(0)?.1);
        }
        match params[..] {
            [] => return None,
            [Param::Void] => params.clear(),
            _ => {}
        }
        Some(Self { name, params })
    }
}

/// A type, and the address space that it lies in.
type Qualified<'a> = (Space, Param<'a>);

struct Parser<'a> {
    rest: &'a str,
    /// The types that a later `S_` may stand for.
    seen: Vec<Qualified<'a>>,
}

impl<'a> Parser<'a> {
    /// No built-in's types nest as deeply as this.
    const MAX_DEPTH: usize = 16;

    fn eat(&mut self, prefix: &str) -> bool {
        self.rest.strip_prefix(prefix).map(|rest| self.rest = rest).is_some()
    }

    fn take(&mut self, length: usize) -> Option<&'a str> {
        let (taken, rest) = self.rest.split_at_checked(length)?;
        self.rest = rest;
        Some(taken)
    }

    fn name(&mut self) -> Option<&'a str> {
        let length = self.take(self.rest.bytes().take_while(u8::is_ascii_digit).count())?.parse().ok()?;
        self.take(length)
    }

    /// What stands before the next underscore, which goes too.
    fn field(&mut self) -> Option<&'a str> {
        let (field, rest) = self.rest.split_once('_')?;
        self.rest = rest;
        Some(field)
    }

    fn qualified(&mut self, depth: usize) -> Option<Qualified<'a>> {
        (depth < Self::MAX_DEPTH && self.seen.len() < 16 * Self::MAX_DEPTH).then_some(())?;
        if let Some(&(_, _, ty, signed)) = SCALARS.iter().find(|scalar| self.eat(scalar.1)) {
            return Some((Space::Private, Param::Number(Shape { ty, signed, lanes: 1 })));
        }
        if self.eat("v") {
            return Some((Space::Private, Param::Void));
        }
        if self.eat("S") {
            let number = self.field()?;
            let index = if number.is_empty() { 0 } else { usize::from(u16::from_str_radix(number, 36).ok()?) + 1 };
            return self.seen.get(index).cloned();
        }
        let found = self.compound(depth + 1)?;
        self.seen.push(found.clone());
        Some(found)
    }

    fn compound(&mut self, depth: usize) -> Option<Qualified<'a>> {
        let param = if self.eat("P") {
            let bare = !self.rest.starts_with(['U', 'r', 'V', 'K', 'S']) || self.rest.starts_with("U7_Atomic");
            let (space, target) = self.qualified(depth)?;
            // clang counts `private T` as a type of its own, though it writes nothing for the qualifier.
            self.seen.extend(bare.then(|| (space, target.clone())));
            Param::Pointer(space, Box::new(target))
        } else if self.eat("Dv") {
            let lanes = lane_count(self.field()?)?;
            let Param::Number(element) = self.qualified(depth)?.1 else { return None };
            Param::Number(Shape { lanes, ..element })
        } else if self.eat("U7_Atomic") {
            self.qualified(depth)?.1
        } else if self.rest.starts_with(['U', 'r', 'V', 'K']) {
            use Space::*;
            let spaces =
                [("U3AS0", Private), ("U3AS1", Global), ("U3AS2", Constant), ("U3AS3", Local), ("U3AS4", Generic)];
            let space = spaces.iter().find(|space| self.eat(space.0)).map_or(Private, |space| space.1);
            self.rest = self.rest.trim_start_matches(['r', 'V', 'K']);
            return Some((space, self.qualified(depth)?.1));
        } else {
            match self.name()? {
                "memory_order" | "memory_scope" => Param::Number(Shape::named("int")?),
                name => Param::Named(name),
            }
        };
        Some((Space::Private, param))
    }
}

impl fmt::Display for Param<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Void => f.write_str("void"),
            Self::Number(shape) => {
                let scalar = SCALARS.iter().find(|scalar| (scalar.2, scalar.3) == (shape.ty, shape.signed));
                f.write_str(scalar.map_or("?", |scalar| scalar.0))?;
                if shape.lanes > 1 { write!(f, "{}", shape.lanes) } else { Ok(()) }
            }
            Self::Pointer(Space::Private | Space::Generic, target) => write!(f, "{target}*"),
            Self::Pointer(space, target) => write!(f, "{} {target}*", format!("{space:?}").to_lowercase()),
            Self::Named(name) => f.write_str(name),
        }
    }
}

impl fmt::Display for Prototype<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let params: Vec<String> = self.params.iter().map(Param::to_string).collect();
        write!(f, "{}({})", self.name, params.join(", "))
    }
}

/// A function's name as its author wrote it, with the types of its parameters if it is overloaded.
pub fn demangled(mangled: &str) -> String {
    Prototype::parse(mangled).map_or_else(|| mangled.into(), |prototype| prototype.to_string())
}

/// What clang calls `to_global`, `to_local` and `to_private`.
pub const SPACE_CASTS: [(&str, Space); 3] =
    [("__to_global", Space::Global), ("__to_local", Space::Local), ("__to_private", Space::Private)];
