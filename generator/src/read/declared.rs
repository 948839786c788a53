//! Takes types, layouts and signatures from the compiler's syntax tree.

#![allow(non_upper_case_globals)]

use super::libclang::{Cursor, Diagnostic, Type, Unit};
use crate::ctype::{CType, Definition, Field, Parameter, Primitive, Record, Signature, Types};
use crate::names::{function_of, is_identifier};
use clang_sys::*;
use std::collections::{HashMap, HashSet};

type Result<T> = std::result::Result<T, Diagnostic>;

/// The types and functions of one compilation.
pub struct Declared {
    pub types: Types,
    /// From prototypes, then from the typedefs of functions that have none.
    pub functions: Vec<(String, Signature)>,
}

#[derive(Default)]
struct Reader<'unit> {
    types: Types,
    /// The name given to each struct and union so far.
    records: HashMap<Cursor<'unit>, String>,
}

impl Declared {
    pub fn of(unit: &Unit) -> Result<Self> {
        let mut reader = Reader::default();
        let (mut functions, mut typedef_functions) = (Vec::new(), Vec::new());
        for cursor in unit.declarations() {
            let Some(name) = cursor.name() else { continue };
            match cursor.kind() {
                CXCursor_FunctionDecl if function_of(&name) == Some(&name) => {
                    let signature = reader.signature(cursor.ty(), cursor, &name)?;
                    functions.push((name, signature));
                }
                CXCursor_StructDecl | CXCursor_UnionDecl => drop(reader.c_type(cursor.ty(), cursor, &name)?),
                CXCursor_TypedefDecl if primitive_typedef(&name).is_none() => {
                    match (function_of(&name), reader.c_type(cursor.target(), cursor, &name)?) {
                        (Some(function), CType::Function(signature)) => {
                            typedef_functions.push((function.to_owned(), *signature));
                        }
                        (None, target) if target.name() != Some(&name) => {
                            reader.types.0.insert(name, Definition::Alias(target));
                        }
                        _ => {}
                    }
                }
                _ => {}
            }
        }
        functions.append(&mut typedef_functions);
        let mut seen = HashSet::new();
        functions.retain(|(name, _)| seen.insert(name.clone()));
        Ok(Self { types: reader.types, functions })
    }
}

impl<'unit> Reader<'unit> {
    /// `owner` is the declaration that has this type. A struct without a name of its own is called `name`.
    fn c_type(&mut self, ty: Type<'unit>, owner: Cursor<'unit>, name: &str) -> Result<CType> {
        Ok(match ty.kind() {
            CXType_Elaborated => self.c_type(ty.unelaborated(), owner, name)?,
            CXType_Typedef => {
                let name = ty.declaration().spelling();
                match function_of(&name) {
                    Some(function) => CType::Named(format!("{function}_fn")),
                    None => CType::named(primitive_typedef(&name).unwrap_or(&name)),
                }
            }
            CXType_Pointer => self.pointer_to(ty.pointee(), owner, name)?,
            CXType_ConstantArray => {
                let element = self.c_type(ty.element(), owner, &format!("{name}_element"))?;
                CType::Array(Box::new(element), ty.length().ok_or_else(|| unsupported(ty, owner))?)
            }
            CXType_FunctionProto | CXType_FunctionNoProto => {
                CType::Function(Box::new(self.signature(ty, owner, name)?))
            }
            CXType_Record => CType::Named(self.define_record(ty, name)?),
            CXType_Enum => self.c_type(ty.declaration().integer_type(), owner, name)?,
            CXType_Unexposed if ty.canonical().kind() != CXType_Unexposed => {
                self.c_type(ty.canonical(), owner, name)?
            }
            _ => {
                let spelling = ty.spelling().replace("const ", "").replace("volatile ", "");
                CType::named(Primitive::named(&spelling).ok_or_else(|| unsupported(ty, owner))?.c)
            }
        })
    }

    fn pointer_to(&mut self, pointee: Type<'unit>, owner: Cursor<'unit>, name: &str) -> Result<CType> {
        let target = self.c_type(pointee, owner, &format!("{name}_target"))?;
        Ok(match pointee.canonical().kind() {
            // The model does not tell a function from a pointer to it.
            CXType_FunctionProto | CXType_FunctionNoProto => target,
            _ if pointee.is_const() => CType::ConstPointer(Box::new(target)),
            _ => CType::Pointer(Box::new(target)),
        })
    }

    fn signature(&mut self, function: Type<'unit>, owner: Cursor<'unit>, name: &str) -> Result<Signature> {
        // A type has no names for its parameters: they are children of the declaration, after those of its result.
        let types = function.parameters();
        let mut declared = owner.children();
        declared.retain(|child| child.kind() == CXCursor_ParmDecl);
        let declared = &declared[declared.len().saturating_sub(types.len())..];
        let (mut parameters, mut unnamed) = (Vec::new(), 0);
        for (index, ty) in types.into_iter().enumerate() {
            let declaration = declared.get(index).copied();
            let name = declaration.and_then(|cursor| cursor.name().or_else(|| name_in_comment(cursor)));
            let is_free = |name: &String| parameters.iter().all(|earlier: &Parameter| earlier.name != *name);
            let name = name.filter(is_free).unwrap_or_else(|| {
                unnamed += 1;
                format!("arg{unnamed}")
            });
            let owner = declaration.unwrap_or(owner);
            let ty = match ty.kind() {
                CXType_ConstantArray | CXType_IncompleteArray => self.pointer_to(ty.element(), owner, &name)?,
                _ => self.c_type(ty, owner, &name)?,
            };
            parameters.push(Parameter { name, ty });
        }
        Ok(Signature { parameters, returns: self.c_type(function.result(), owner, &format!("{name}_result"))? })
    }

    /// Adds a struct or union to the types, and returns its name.
    fn define_record(&mut self, ty: Type<'unit>, fallback: &str) -> Result<String> {
        let declaration = ty.canonical().declaration();
        if let Some(name) = self.records.get(&declaration) {
            return Ok(name.clone());
        }
        let name = declaration.name().unwrap_or_else(|| fallback.to_owned());
        // The name comes first, since a field may point to the struct that it is in.
        self.records.insert(declaration, name.clone());
        let record = self.record(ty, &name)?;
        self.types.0.insert(name.clone(), Definition::Record(record));
        Ok(name)
    }

    /// A union that its first member fills becomes a struct of that member, with the others as overlays.
    ///
    /// The headers use unions to give one thing several names, and Rust would ask for `unsafe` to read any of them.
    fn record(&mut self, ty: Type<'unit>, name: &str) -> Result<Record> {
        let mut record = Record::default();
        let Some((size, align)) = ty.size().zip(ty.align()) else { return Ok(record) };
        (record.size, record.align, record.is_union) = (size, align, is_union(ty) && !is_filled_union(ty));
        self.add_members(&mut record, ty, 0, false, name)?;
        Ok(record)
    }

    /// Adds the fields of `ty`, which lies at `base` in `record`.
    fn add_members(
        &mut self,
        record: &mut Record,
        ty: Type<'unit>,
        base: usize,
        are_overlays: bool,
        name: &str,
    ) -> Result<()> {
        let is_filled = is_filled_union(ty);
        for (index, member) in ty.fields().into_iter().enumerate() {
            let is_plain = !member.is_bit_field() && member.ty().kind() != CXType_IncompleteArray;
            let Some(offset) = member.offset().filter(|_| is_plain).map(|offset| base + offset) else {
                return Err(
                    member.fault(format!("{name} has a bit-field or a flexible array, which cannot be generated"))
                );
            };
            let is_overlay = are_overlays || is_filled && index > 0;
            if member.name().is_none() && (is_overlay || is_filled_union(member.ty())) {
                self.add_members(record, member.ty(), offset, is_overlay, name)?;
                continue;
            }
            let field = member.name().unwrap_or_else(|| format!("unnamed_{}", record.fields.len()));
            let ty = self.c_type(member.ty(), member, &format!("{name}_{field}"))?;
            let list = if is_overlay { &mut record.overlays } else { &mut record.fields };
            list.push(Field { name: field, ty, offset });
        }
        Ok(())
    }
}

/// Headers from before 2019 give a parameter's name in a comment: `const size_t * /* origin[3] */`.
fn name_in_comment(parameter: Cursor) -> Option<String> {
    let before = parameter.text_before().trim_ascii_end().strip_suffix(b"*/")?;
    let start = before.windows(2).rposition(|pair| pair == b"/*")? + 2;
    let name = str::from_utf8(&before[start..]).ok()?.split('[').next()?.trim();
    is_identifier(name).then(|| name.to_owned())
}

fn is_union(ty: Type) -> bool {
    ty.canonical().declaration().kind() == CXCursor_UnionDecl
}

fn is_filled_union(ty: Type) -> bool {
    is_union(ty) && ty.fields().first().is_some_and(|first| first.ty().size() == ty.size())
}

/// The primitive that a typedef of the C library is.
fn primitive_typedef(name: &str) -> Option<&'static str> {
    match name {
        "uintptr_t" => Some("size_t"),
        "ptrdiff_t" => Some("intptr_t"),
        _ => Primitive::named(name).map(|primitive| primitive.c),
    }
}

fn unsupported(ty: Type, owner: Cursor) -> Diagnostic {
    owner.fault(format!("the type `{}` cannot be generated", ty.spelling()))
}
