//! Writes the facts of a launch into a kernel, as constants and as bounds on its ids.

use clforge_abi::entry::parameter_sources;
use clforge_abi::signature::{KernelSignature, ParameterKind};
use clforge_abi::{Facts, MAX_WORK_GROUP_SIZE, SMALL_RANGE};
use clforge_ir::{Binary, Block, Builder, Function, Id, Op, Range, Rewriter, Space, Type, Value, rewrite};

/// What stands for each parameter of `kernel`, an empty function: itself, or the value of a known sampler. The known
/// formats of images are noted in the function.
///
/// Built-ins see these facts and no others. Their code is many times smaller for it, and gives the same bits.
pub fn known_formats(kernel: &mut Function, signature: &KernelSignature, facts: &Facts) -> Vec<Value> {
    for (n, (index, _)) in parameter_sources(signature).enumerate() {
        let known = facts.arguments.iter().filter(|known| known.index == index);
        kernel.known_fields.extend(known.filter_map(|known| Some(((n, known.field?), known.bits))));
    }
    known_parameters(kernel, signature, facts, |kind| kind == ParameterKind::Sampler)
}

fn known_parameters(
    kernel: &mut Function,
    signature: &KernelSignature,
    facts: &Facts,
    is_wanted: fn(ParameterKind) -> bool,
) -> Vec<Value> {
    let (params, mut b) = (kernel.params().to_vec(), Builder::new(kernel, Block::ENTRY));
    let value = |((index, lane), param): ((usize, u8), Value)| {
        let kind = signature.parameters[index].kind;
        let field = matches!(kind, ParameterKind::Value { lanes: 2.., .. }).then(|| 4 * u32::from(lane));
        let known = facts.arguments.iter().find(|known| known.index == index && known.field == field);
        known.filter(|_| is_wanted(kind)).map_or(param, |known| b.bits(b.ty(param), known.bits))
    };
    parameter_sources(signature).zip(params).map(value).collect()
}

/// Writes in the known arguments and the bounds of the ids.
pub fn specialize(f: &mut Function, signature: &KernelSignature, facts: &Facts) {
    let mut new = f.empty_copy();
    let arguments = known_parameters(&mut new, signature, facts, |_| true);
    let bound = &mut |copier: &mut Rewriter<'_>, b: &mut Builder<'_>, value: Value| {
        bounded_if_id(b, &copier.old[value].op, facts)
    };
    Rewriter::new(f).copy_body(&mut Builder::new(&mut new, Block::ENTRY), &arguments, None, bound);
    *f = new;
}

fn bounded_if_id(b: &mut Builder<'_>, op: &Op, facts: &Facts) -> Option<Value> {
    if let Op::Id(id) = *op { Some(bounded_id(b, id, facts)) } else { None }
}

/// An id with the bounds that the facts give it, or its value if they leave only one.
pub fn bounded_id(b: &mut Builder<'_>, id: Id, facts: &Facts) -> Value {
    let exactly = |n: u64| (n, n);
    let limit = if facts.small { SMALL_RANGE } else { i64::MAX as u64 };
    let global = |d: u8| facts.global_size.map_or((1, limit), |size| exactly(size[usize::from(d)]));
    let local = |d: u8| {
        facts.local_size.map_or((1, MAX_WORK_GROUP_SIZE.min(global(d).1)), |size| exactly(size[usize::from(d)]))
    };
    let groups = |d: u8| (global(d).0.div_ceil(local(d).1), global(d).1.div_ceil(local(d).0));
    let is_unused = |d: u8| facts.dimensions.is_some_and(|count| d >= count);
    let (low, high) = match id {
        Id::Global(d) | Id::GlobalOffset(d) | Id::Local(d) | Id::Group(d) if is_unused(d) => exactly(0),
        Id::GlobalSize(d) | Id::LocalSize(d) | Id::EnqueuedLocalSize(d) | Id::GroupCount(d) if is_unused(d) => {
            exactly(1)
        }
        Id::GlobalOffset(_) if facts.zero_offset => exactly(0),
        Id::Global(d) if facts.zero_offset && facts.small => (0, global(d).1 - 1),
        Id::Global(_) | Id::GlobalOffset(_) if facts.small => (0, limit),
        Id::GlobalSize(d) if facts.small => global(d),
        Id::GroupCount(d) if facts.small => groups(d),
        Id::Group(d) if facts.small => (0, groups(d).1 - 1),
        Id::Local(d) => (0, local(d).1 - 1),
        Id::LocalSize(d) => local(d),
        Id::EnqueuedLocalSize(d) if facts.local_size.is_some() => local(d),
        Id::EnqueuedLocalSize(_) => (1, MAX_WORK_GROUP_SIZE),
        Id::Dimensions => (1, 3),
        _ => return b.id(id),
    };
    id_within(b, id, low, high)
}

pub fn id_within(b: &mut Builder<'_>, id: Id, low: u64, high: u64) -> Value {
    if low == high {
        return b.bits(Type::I64, low);
    }
    let value = b.id(id);
    b.f[value].range = Range::new(low as i64, high as i64);
    value
}

pub fn bound_ids(f: &Function, facts: &Facts) -> Function {
    rewrite(f, |_, b, value| bounded_if_id(b, &f[value].op, facts))
}

/// Turns `group id * local size + local id` back into the global id, which leaves many kernels blind to their groups.
pub fn recover_global_ids(kernel: &mut Function, facts: &Facts) {
    let f = &*kernel;
    let Some(size) = facts.local_size.filter(|_| facts.zero_offset && facts.small) else { return };
    let dimension_of = |start: Value, within: Value| {
        let Id::Local(d) = f.as_id(within)? else { return None };
        let [group, length] = f[start].args[..] else { return None };
        let scaled = f[start].op == Op::Binary(Binary::Mul) && f.constant(length) == Some(size[usize::from(d)]);
        (scaled && f.as_id(group) == Some(Id::Group(d))).then_some(d)
    };
    let recovers = |value: Value| {
        let (Op::Binary(Binary::Add), &[x, y]) = (&f[value].op, &f[value].args[..]) else { return None };
        dimension_of(x, y).or_else(|| dimension_of(y, x))
    };
    if f.insts().any(|inst| recovers(inst).is_some()) {
        *kernel = rewrite(f, |_, b, value| {
            let global = bounded_id(b, Id::Global(recovers(value)?), facts);
            Some(b.resize(global, f[value].ty, false))
        });
    }
}

/// Where each group is one work-item, writes the groups' ids and number as the work-items'.
pub fn groups_as_items(kernel: &mut Function, facts: &Facts) {
    assert_eq!(facts.local_size, Some([1; 3]), "only then are they the same");
    let f = &*kernel;
    *kernel = rewrite(f, |_, b, value| match f[value].op {
        Op::Id(Id::Group(d)) if facts.zero_offset => Some(bounded_id(b, Id::Global(d), facts)),
        Op::Id(Id::GroupCount(d)) => Some(bounded_id(b, Id::GlobalSize(d), facts)),
        _ => None,
    });
}

/// Who decides how work-items are grouped.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Grouping {
    /// The kernel can tell, so it runs in the groups that it was enqueued with.
    AsEnqueued,
    /// It would do the same in any groups, so the launch chooses them.
    Free,
}

pub fn grouping(f: &Function, signature: &KernelSignature) -> Grouping {
    let tells = |op: &Op| match op {
        Op::Id(id) => !matches!(id, Id::Global(_) | Id::GlobalSize(_) | Id::GlobalOffset(_) | Id::Dimensions),
        _ => matches!(op, Op::Barrier | Op::SubGroup(_) | Op::Alloca { space: Space::Local, .. }),
    };
    let ignores_groups = !f.contains(tells)
        && !f.uses().any(|(_, value)| tells(&f[value].op))
        && signature.parameters.iter().all(|p| p.kind != ParameterKind::Local);
    if ignores_groups { Grouping::Free } else { Grouping::AsEnqueued }
}
