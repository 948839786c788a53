//! Reduces Rust's types and C's to what the ABI sees of them on a 64-bit target.

use super::Mismatch;
use crate::audit::source::Binding;
use crate::ctype::{Class, PRIMITIVES, Primitive};
use crate::document::{self, Constant, Document};
use std::cell::RefCell;
use std::collections::HashMap;
use std::fmt;
use syn::visit::Visit;
use syn::{Expr, GenericArgument, Lit, PathArguments, Type};

/// How far one type may be defined through others.
const MAX_DEPTH: usize = 32;

/// A type as the ABI sees it.
#[derive(Clone, Debug, PartialEq)]
pub enum Shape {
    Void,
    /// With its size in bytes.
    Integer(usize),
    Float(usize),
    /// With what it points to, if that is known.
    Pointer(Option<Box<Shape>>),
    /// A struct, union or array.
    Block {
        size: usize,
        align: usize,
    },
}

impl Shape {
    fn of(primitive: &Primitive) -> Self {
        match primitive.class {
            Class::Void => Self::Void,
            Class::Float => Self::Float(primitive.size),
            Class::Signed | Class::Unsigned => Self::Integer(primitive.size),
        }
    }

    fn array(&self, length: usize) -> Option<Self> {
        Some(Self::Block { size: self.size().checked_mul(length)?, align: self.align() })
    }

    pub fn size(&self) -> usize {
        match *self {
            Self::Void => 0,
            Self::Pointer(_) => 8,
            Self::Integer(size) | Self::Float(size) | Self::Block { size, .. } => size,
        }
    }

    pub fn align(&self) -> usize {
        if let Self::Block { align, .. } = *self { align } else { self.size() }.max(1)
    }

    /// Whether this can stand for `expected`. Signs do not matter, and an untyped pointer can stand for any.
    pub fn fits(&self, expected: &Self) -> bool {
        match (self, expected) {
            (Self::Pointer(Some(a)), Self::Pointer(Some(b))) => {
                // A pointer to an array is one to its first element. The structs are checked where they are declared.
                [a, b].iter().any(|target| matches!(***target, Self::Void | Self::Block { .. })) || a.fits(b)
            }
            (Self::Float(_), Self::Integer(_) | Self::Pointer(_))
            | (Self::Integer(_) | Self::Pointer(_), Self::Float(_)) => false,
            _ => self.size() == expected.size(),
        }
    }
}

impl fmt::Display for Shape {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Void => f.write_str("nothing"),
            Self::Integer(size) => write!(f, "an integer of {} bits", 8 * size),
            Self::Float(size) => write!(f, "a float of {} bits", 8 * size),
            Self::Pointer(Some(target)) if target.size() > 0 => write!(f, "a pointer to {target}"),
            Self::Pointer(_) => f.write_str("a pointer"),
            Self::Block { size, .. } => write!(f, "{size} bytes"),
        }
    }
}

/// A type's name, within the file of this index or in any.
type Key = (Option<usize>, String);

/// The types of the headers, and those that a binding's Rust files declare.
pub struct Types<'a> {
    pub headers: HashMap<&'a str, &'a document::Type>,
    document: &'a Document,
    /// What each alias or newtype stands for, and its file. Any other struct has no target.
    declared: HashMap<Key, Vec<(Option<&'a Type>, usize)>>,
    known: RefCell<HashMap<Key, Option<Shape>>>,
}

struct Collector<'a, 'b>(&'b mut Types<'a>, usize);

impl<'a> Collector<'a, '_> {
    fn add(&mut self, name: &syn::Ident, target: Option<&'a Type>) {
        for file in [Some(self.1), None] {
            self.0.declared.entry((file, name.to_string())).or_default().push((target, self.1));
        }
    }
}

impl<'a> Visit<'a> for Collector<'a, '_> {
    fn visit_item_type(&mut self, item: &'a syn::ItemType) {
        self.add(&item.ident, Some(&item.ty));
    }

    fn visit_item_struct(&mut self, item: &'a syn::ItemStruct) {
        self.add(&item.ident, item.fields.iter().next().filter(|_| item.fields.len() == 1).map(|field| &field.ty));
    }
}

impl<'a> Types<'a> {
    pub fn new(binding: &'a Binding, document: &'a Document) -> Self {
        let mut types = Self {
            headers: document.types.iter().map(|ty| (ty.name.as_str(), ty)).collect(),
            document,
            declared: HashMap::new(),
            known: RefCell::default(),
        };
        for (index, file) in binding.files.iter().enumerate() {
            file.rust.iter().for_each(|tree| Collector(&mut types, index).visit_file(tree));
        }
        types
    }

    /// The shape of a type as `opencl.json` spells it.
    pub fn of_c(&self, spelling: &str) -> Option<Shape> {
        self.c_shape(spelling, 0)
    }

    fn c_shape(&self, spelling: &str, depth: usize) -> Option<Shape> {
        let spelling =
            Some(spelling.trim_start_matches("const ").trim_end_matches(" const")).filter(|_| depth < MAX_DEPTH)?;
        if spelling.contains("(*)") || spelling.ends_with("_fn") {
            Some(Shape::Pointer(None))
        } else if let Some(target) = spelling.strip_suffix('*') {
            Some(Shape::Pointer(self.c_shape(target, depth + 1).map(Box::new)))
        } else if let Some((element, length)) = spelling.strip_suffix(']').and_then(|rest| rest.rsplit_once('[')) {
            self.c_shape(element, depth + 1)?.array(length.parse().ok()?)
        } else if let Some(ty) = self.headers.get(spelling) {
            let is_record = matches!(ty.definition.as_str(), "struct" | "union");
            if is_record {
                Some(Shape::Block { size: ty.size, align: ty.align })
            } else {
                self.c_shape(&ty.definition, depth + 1)
            }
        } else {
            Primitive::named(spelling).map(Shape::of)
        }
    }

    /// The shape of a type in the file with this index.
    pub fn of_rust(&self, ty: &Type, file: usize) -> Option<Shape> {
        self.rust_shape(ty, file, 0)
    }

    fn rust_shape(&self, ty: &Type, file: usize, depth: usize) -> Option<Shape> {
        let inner = |ty: &Type| (depth < MAX_DEPTH).then(|| self.rust_shape(ty, file, depth + 1)).flatten();
        let pointer = |target: &Type| Some(Shape::Pointer(inner(target).map(Box::new)));
        match ty {
            Type::Ptr(ty) => pointer(&ty.elem),
            Type::Reference(ty) if !matches!(*ty.elem, Type::Slice(_)) => pointer(&ty.elem),
            Type::FnPtr(_) => Some(Shape::Pointer(None)),
            Type::Paren(ty) => inner(&ty.elem),
            Type::Tuple(ty) if ty.elems.is_empty() => Some(Shape::Void),
            Type::Array(array) => match &array.len {
                Expr::Lit(syn::ExprLit { lit: Lit::Int(length), .. }) => {
                    inner(&array.elem)?.array(length.base10_parse().ok()?)
                }
                Expr::Path(length) => {
                    let name = length.path.segments.last()?.ident.to_string();
                    let length =
                        self.document.constants.iter().find(|constant| constant.name == name)?.value.as_u64()?;
                    inner(&array.elem)?.array(length.try_into().ok()?)
                }
                _ => None,
            },
            Type::Path(path) => match (path.path.segments.last()?.ident.to_string().as_str(), argument(ty)) {
                // Only a pointer may be optional in C, so one that a macro spells is a pointer too.
                ("Option", Some(Type::Macro(_))) => Some(Shape::Pointer(None)),
                ("Option", Some(target)) => inner(target).filter(|shape| matches!(shape, Shape::Pointer(_))),
                ("NonNull", Some(target)) => pointer(target),
                ("MaybeUninit" | "ManuallyDrop", Some(target)) => inner(target),
                (name, _) => self.named(name, file, depth),
            },
            _ => None,
        }
    }

    /// The shape that a name's nearest declarations agree on. One that the binding takes from elsewhere is as in C.
    fn named(&self, name: &str, file: usize, depth: usize) -> Option<Shape> {
        let built_in = || {
            let primitive = PRIMITIVES.iter().find(|primitive| primitive.rust == name || primitive.c == name);
            primitive.map(Shape::of).or_else(|| self.of_c(name))
        };
        let mut keys = [Some(file), None].into_iter().map(|file| (file, name.to_owned()));
        let Some((key, targets)) = keys.find_map(|key| self.declared.get_key_value(&key)) else { return built_in() };
        if let Some(shape) = self.known.borrow().get(key) {
            return shape.clone();
        }
        // `type c_int = libc::c_int` meets this.
        self.known.borrow_mut().insert(key.clone(), built_in());
        let mut shapes = targets.iter().map(|&(target, file)| match target {
            Some(target) => (depth < MAX_DEPTH).then(|| self.rust_shape(target, file, depth + 1)).flatten(),
            None => built_in(),
        });
        let shape =
            shapes.next().flatten().filter(|first| shapes.all(|other| other.is_some_and(|other| other.fits(first))));
        self.known.borrow_mut().insert(key.clone(), shape.clone());
        shape
    }

    /// The width of an integer type, by its name in the file with this index.
    pub fn integer_bits(&self, name: &str, file: usize) -> Option<usize> {
        if let Shape::Integer(size) = self.named(name, file, 0)? { Some(8 * size) } else { None }
    }

    /// What is wrong with declaring a constant with this many bits.
    ///
    /// Only the members of an enum or a set of flags have a width to keep. The keys of a property list do not: they
    /// are 32-bit numbers, which are widened as the list is built.
    pub fn constant_mismatch(&self, constant: &Constant, bits: usize) -> Option<Mismatch> {
        let is_error = constant.c_type == "cl_int"
            && constant.source.header != "cl_platform.h"
            && constant.value.as_i64() < Some(0);
        let is_key = |group: &str| {
            group.contains("_propert") && !self.document.groups.iter().any(|own| own.flags && own.name == group)
        };
        let types = || constant.groups.iter().map(String::as_str).chain(is_error.then_some("cl_int"));
        let shapes: Vec<_> = types().filter_map(|ty| Some((ty, self.of_c(ty)?))).collect();
        let found = Shape::Integer(bits / 8);
        let fits = shapes.iter().any(|(ty, shape)| found.fits(shape) || is_key(ty) && bits == 32);
        shapes.first().filter(|_| !fits).map(|(ty, shape)| Mismatch::between(&found, shape, ty))
    }
}

/// The `T` of `Name<T>`.
pub fn argument(ty: &Type) -> Option<&Type> {
    let Type::Path(path) = ty else { return None };
    let PathArguments::AngleBracketed(arguments) = &path.path.segments.last()?.arguments else { return None };
    if let GenericArgument::Type(argument) = arguments.args.first()? { Some(argument) } else { None }
}
