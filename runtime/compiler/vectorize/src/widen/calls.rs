//! Functions that were too large to inline. Each is widened once, for one vector with all its arguments varying.
//!
//! Its last parameter is the mask, of which at least one lane is on. Masks pass in their [stored type](stored_type).

use std::sync::Arc;

use clforge_abi::{Facts, Tile};
use clforge_ir::{Block, Builder, Function, Map, Op, Target, Terminator, Type, Value};

use super::control::widen;
use super::instruction::Instructions;
use super::values::{Parts, Surroundings, TileValues};
use crate::analysis::{Among, Analysed, ContextSlots, Shape, Structured};
use crate::regions::{Scratch, from_stored, stored_type, structure, to_stored};

/// The result types of each function that can be called, as it is for one work-item.
pub type Returns = Map<Arc<str>, Vec<Type>>;

pub fn returns_of(callees: &[Function]) -> Returns {
    callees.iter().map(|callee| (callee.name.clone(), callee.returns.clone())).collect()
}

/// The function that code with so many lanes calls in place of `callee`, which is one of `callees`.
pub fn widen_callee(callee: &Function, callees: &[Function], lanes: u16, target: &Target) -> Function {
    if lanes == 1 {
        return callee.clone();
    }
    let types: Vec<Type> = callee.params().iter().map(|&param| callee[param].ty).chain([Type::BOOL]).collect();
    let passed = |types: &[Type]| types.iter().map(|ty| stored_type(ty.with_lanes(lanes))).collect::<Vec<_>>();
    let mut f = Function::new(callee.name.clone(), &passed(&types), &passed(&callee.returns));
    let (params, mut b) = (f.params().to_vec(), Builder::new(&mut f, Block::ENTRY));
    let mut args: Vec<Parts> =
        params.into_iter().zip(types).map(|(param, ty)| smallvec::smallvec![from_stored(&mut b, param, ty)]).collect();
    let mask = args.pop().map(|mask| mask[0]);

    let code = Structured { arguments: vec![Shape::VARYING; args.len()], ..structure(callee.clone()) };
    let region = Analysed::new(
        &code,
        Among::Tile(Tile { lanes, ..Tile::SCALAR }, 0),
        &ContextSlots::default(),
        &Facts::default(),
    );
    let results = widen_body(&mut b, &region, target, returns_of(callees), args, mask);
    let results = results.iter().map(|result| to_stored(&mut b, result[0])).collect();
    b.end(Terminator::Return(results));
    f
}

/// Appends a function that takes all that it needs as parameters. Each argument is in the form that its shape asks for.
pub fn widen_body(
    b: &mut Builder<'_>,
    region: &Analysed<'_>,
    target: &Target,
    returns: Returns,
    args: Vec<Parts>,
    mask: Option<Value>,
) -> Vec<Parts> {
    let (slots, scratch) = (&ContextSlots::default(), &Scratch::default());
    let mut around = Surroundings {
        target,
        slots,
        scratch,
        params: Vec::new(),
        unplaced: Map::default(),
        slot_row: b.int(Type::I64, 0),
        shared: Map::default(),
        returns,
        windows: usize::MAX,
        ahead: None,
        objects: Map::default(),
        steps: Map::default(),
        has_noted: false,
        temporaries: Vec::new(),
    };
    let mut t = TileValues::new(b, region, &mut around, mask);
    region.code.f.params().iter().zip(args).for_each(|(&param, parts)| t.values[param] = parts);
    widen(t, Instructions::new(region, Block::ENTRY), &[])
}

/// The parts of each result of a call.
pub fn call(t: &mut TileValues, name: &Arc<str>, args: &[Value]) -> Vec<Parts> {
    let returns: Vec<Type> = t.around.returns[name].iter().map(|&ty| t.wide(ty)).collect();
    let is_scalar = t.tile.lanes == 1;
    let mut results = vec![Parts::new(); returns.len()];
    for part in 0..t.tile.parts() {
        let (mut passed, mask): (Vec<Value>, _) =
            (args.iter().map(|&arg| t.vector(arg, part)).collect(), t.active(part));
        if !is_scalar {
            passed = passed.into_iter().chain([mask]).map(|value| to_stored(t.b, value)).collect();
        }
        let any = t.b.any(&[mask]);
        let values = t.b.if_else(any, |b, any| {
            let call = any.then(|| b.push(Op::Call(name.clone()), Type::VOID, &passed));
            let result = |(n, &ty): (u32, &Type)| match call {
                Some(call) if is_scalar => b.push(Op::Result(n), ty, &[call]),
                Some(call) => {
                    let stored = b.push(Op::Result(n), stored_type(ty), &[call]);
                    from_stored(b, stored, ty)
                }
                None => b.undefined(ty),
            };
            (0..).zip(&returns).map(result).collect()
        });
        results.iter_mut().zip(values).for_each(|(parts, value)| parts.push(value));
    }
    results
}
