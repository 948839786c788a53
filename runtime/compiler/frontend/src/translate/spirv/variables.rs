//! Loads from parts of built-in variables, such as `GlobalInvocationId`.
//!
//! DPC++ casts such a variable's address and adds to it. An older translator takes only loads of the whole, so each load
//! becomes one of those and an extraction.

use clforge_ir::Map;
use spirv::{Decoration, Op};

use super::editor::{Editor, Id};

const BUILT_IN: u32 = Decoration::BuiltIn as u32;

/// Where a pointer leads within a built-in variable.
#[derive(Clone, Copy)]
struct Place {
    variable: Id,
    bytes: u64,
    /// The number of a component, if that is not a constant.
    index: Option<Id>,
}

#[derive(Default)]
pub struct BuiltInVariables(Map<Id, Place>);

impl BuiltInVariables {
    /// Rewrites an instruction, if it derives a pointer from a built-in variable or loads through one.
    pub fn lower(&mut self, editor: &mut Editor, op: Op, operands: &[u32]) -> Option<()> {
        if let (Op::Decorate, &[variable, BUILT_IN, _]) = (op, operands) {
            self.0.insert(variable, Place { variable, bytes: 0, index: None });
            return None;
        }
        let &[ty, result, pointer, ref rest @ ..] = operands else { return None };
        let place = || self.0.get(&pointer).copied();
        let derived = match op {
            Op::Load => return load(editor, place().filter(|place| place.variable != pointer)?, ty, result),
            Op::Bitcast | Op::CopyObject | Op::PtrCastToGeneric | Op::GenericCastToPtr => place()?,
            Op::AccessChain | Op::InBoundsAccessChain => advance(editor, place()?, pointer, None, rest)?,
            Op::PtrAccessChain | Op::InBoundsPtrAccessChain => {
                advance(editor, place()?, pointer, Some(*rest.first()?), &rest[1..])?
            }
            _ => return None,
        };
        self.0.insert(result, derived);
        editor.remove(result);
        Some(())
    }
}

/// The type of a variable's components, which is its own if it is a scalar.
fn component_type(editor: &Editor, variable: Id) -> Option<Id> {
    let ty = editor.pointee(variable)?;
    Some(editor.vector(ty).map_or(ty, |(component, _)| component))
}

/// Steps over `element` objects like the one at `pointer`, and then into the last by `indices`.
fn advance(editor: &Editor, mut place: Place, pointer: Id, element: Option<Id>, indices: &[Id]) -> Option<Place> {
    let size = editor.bytes(component_type(editor, place.variable)?)?;
    let element = element.filter(|&element| editor.integer(element) != Some(0));
    let steps = element.map(|element| (element, editor.pointee(pointer).and_then(|ty| editor.bytes(ty))));
    let within = indices.iter().map(|&index| (index, component_type(editor, pointer).and_then(|ty| editor.bytes(ty))));
    for (index, stride) in steps.into_iter().chain(within) {
        match editor.integer(index) {
            Some(count) => place.bytes = place.bytes.wrapping_add(count.wrapping_mul(stride?)),
            None if stride? == size && place.index.is_none() => place.index = Some(index),
            None => return None,
        }
    }
    Some(place)
}

fn load(editor: &mut Editor, Place { variable, bytes, index }: Place, ty: Id, result: Id) -> Option<()> {
    let (whole_type, component) = (editor.pointee(variable)?, component_type(editor, variable)?);
    let size = editor.bytes(component)?;
    let is_whole = bytes == 0 && index.is_none() && (ty == whole_type || whole_type == component);
    let is_component = whole_type != component && bytes % size == 0 && (bytes == 0 || index.is_none());
    (is_whole || is_component && editor.bytes(ty)? <= size).then_some(())?;
    let whole = editor.compute(Op::Load, whole_type, &[variable]);
    let value = match index {
        _ if is_whole => whole,
        Some(index) => editor.compute(Op::VectorExtractDynamic, component, &[whole, index]),
        None => editor.compute(Op::CompositeExtract, component, &[whole, (bytes / size) as u32]),
    };
    // A narrower load takes the low bits.
    editor.emit(
        if editor.bytes(ty).is_some_and(|bytes| bytes < size) { Op::UConvert } else { Op::CopyObject },
        &[ty, result, value],
    );
    Some(())
}
