//! OpenCL C's built-in functions. Each is written once, for scalars, and emitted as our IR where it is called.
//!
//! A family of functions has one `emit`, which both recognises an overload and builds it. So what is known to the
//! linker is exactly what can be built.

#![cfg_attr(not(test), forbid(unsafe_code))]

mod atomic;
mod block_io;
mod call;
mod clock;
mod collective;
mod convert;
mod emitter;
mod expr;
mod float;
mod geometric;
mod image;
mod integer;
mod math;
mod memory;
mod pixel;
mod printf;
mod relational;
#[cfg(test)]
mod tests;
mod work_item;

use std::cell::RefCell;

use clforge_ir::mangling::{Prototype, SPACE_CASTS};
use clforge_ir::{Block, Builder, Function, Op, Target, Type, Value};

use self::call::{Argument, Call, Results};
use self::emitter::Emitter;
use self::expr::Expr;
pub use self::image::{ImageAccess, ImageCoordinate};

const FAMILIES: &[for<'e> fn(&Call<'e>) -> Results<'e>] = &[
    work_item::emit,
    convert::emit,
    integer::emit,
    geometric::emit,
    math::emit,
    relational::emit,
    memory::emit,
    atomic::emit,
    collective::emit,
    block_io::emit,
    image::emit,
    clock::emit,
];

/// Whether we have this overload.
pub fn is_builtin(mangled: &str) -> bool {
    instantiate(mangled, &Target::BASELINE).is_some()
}

/// Whether the built-in waits for, or exchanges values with, other work-items.
pub fn synchronises(mangled: &str) -> bool {
    let may = mangled.contains("barrier") || mangled.contains("group_");
    may && instantiate(mangled, &Target::BASELINE)
        .is_some_and(|f| f.contains(|op| matches!(op, Op::Barrier | Op::SubGroup(_))))
}

/// Builds a call to a built-in. Arguments and results have a value for each component.
///
/// If there is no such overload, or the arguments are not of its types, the function is left fit only to be dropped.
pub fn emit(b: &mut Builder, target: &Target, mangled: &str, args: &[Value]) -> Option<Vec<Value>> {
    let shared = (RefCell::new(b), target);
    let emitter = Emitter(&shared);
    let args: Vec<Expr> = args.iter().map(|&arg| emitter.wrap(arg)).collect();
    let Some(prototype) = Prototype::parse(mangled) else {
        return unmangled(emitter, mangled, &args).map(|result| vec![result.value]);
    };
    let call = bind(emitter, &prototype, &args)?;
    let results = FAMILIES.iter().find_map(|family| family(&call))?;
    Some(results.iter().map(|result| result.value).collect())
}

/// Builds what checked mode tests before a call, if that reads or writes an image.
pub fn image_access(b: &mut Builder, target: &Target, mangled: &str, args: &[Value]) -> Option<ImageAccess> {
    let shared = (RefCell::new(b), target);
    let emitter = Emitter(&shared);
    let args: Vec<Expr> = args.iter().map(|&arg| emitter.wrap(arg)).collect();
    image::access(&bind(emitter, &Prototype::parse(mangled)?, &args)?)
}

/// Deals the components out to the parameters, if they fit.
fn bind<'e>(emitter: Emitter<'e>, prototype: &'e Prototype<'e>, mut rest: &[Expr<'e>]) -> Option<Call<'e>> {
    let mut call = Call { emitter, name: prototype.name, args: Vec::new() };
    for param in &prototype.params {
        let shape = param.shape();
        let lanes = rest.split_off(..shape.lanes).filter(|lanes| lanes.iter().all(|lane| lane.ty == shape.ty))?;
        call.args.push(Argument { param, lanes: lanes.iter().map(|lane| lane.with_sign(shape.signed)).collect() });
    }
    rest.is_empty().then_some(call)
}

/// The few built-ins that clang calls by a plain name.
fn unmangled<'e>(emitter: Emitter<'e>, name: &str, args: &[Expr<'e>]) -> Option<Expr<'e>> {
    let pointer = || args.first().copied().filter(|arg| args.len() == 1 && arg.ty == Type::PTR);
    match name {
        "printf" => printf::emit(emitter, args),
        _ => Some(memory::cast_to_space(pointer()?, SPACE_CASTS.iter().find(|(cast, _)| *cast == name)?.1)),
    }
}

/// A built-in as a function of its own, of whose arguments nothing is known.
pub fn instantiate(mangled: &str, target: &Target) -> Option<Function> {
    let params = Prototype::parse(mangled).map_or(vec![Type::PTR], |prototype| {
        prototype.params.iter().flat_map(|param| vec![param.shape().ty; param.shape().lanes]).collect()
    });
    let mut function = Function::new(mangled, &params, &[]);
    let args = function.params().to_vec();
    let mut b = Builder::new(&mut function, Block::ENTRY);
    let results = emit(&mut b, target, mangled, &args)?;
    b.f.returns = results.iter().map(|&result| b.ty(result)).collect();
    b.end(clforge_ir::Terminator::Return(results));
    Some(function)
}
