//! Functions that the work-items of a sub-group or of a work-group compute together.

use clforge_ir::{Atomic, Binary, Id, Op, Space, SubGroup, Type, Unary};

use super::atomic::combination;
use super::call::{Argument, Call, Results};
use super::emitter::Emitter;
use super::expr::Expr;
use super::work_item::{linear, local_linear_id, max_sub_group_size, sub_group_local_id, whole_sub_group};

pub fn emit<'e>(call: &Call<'e>) -> Results<'e> {
    let computes = call.name.ends_with("_add") || call.name.ends_with("_mul");
    Some(named(call)?.into_iter().map(|result| if computes { result.canonical() } else { result }).collect())
}

fn named<'e>(call: &Call<'e>) -> Results<'e> {
    let e = call.emitter;
    if let Some(name) = call.name.strip_prefix("work_group_") {
        let (value, rest) = call.args.split_first()?;
        return value.number().and_then(|_| value.lanes.iter().map(|&x| work_group(name, x, rest)).collect());
    }
    if let Some(name @ ("up" | "down")) = call.name.strip_prefix("intel_sub_group_shuffle_") {
        return shuffle_across_two(name == "up", call.arguments()?);
    }
    if let Some(name) = call.name.strip_prefix("intel_").unwrap_or(call.name).strip_prefix("sub_group_") {
        let name = name.strip_prefix("non_uniform_").unwrap_or(name);
        return vote(e, name, &call.args).or_else(|| exchange(name, &call.args)).or_else(|| combine(name, &call.args));
    }
    let relation = call.name.strip_prefix("get_sub_group_")?.strip_suffix("_mask")?;
    call.arguments::<0>()?;
    Some(mask_vector(lane_mask(e, relation)?))
}

/// A group runs on one thread in the order of its local ids, so one slot in local memory serves to combine its values.
/// The first barrier keeps the slot's previous use, in a loop, apart from this one.
fn work_group<'e>(name: &str, x: Expr<'e>, rest: &[Argument<'e>]) -> Option<Expr<'e>> {
    let e = x.emitter;
    let slot = e.alloca(Space::Local, x.ty.bytes());
    let start = |writer: Expr<'e>, value: Expr<'e>| {
        e.effect(Op::Barrier, &[]);
        e.if_then(local_linear_id(e).eq(writer), || slot.store(Space::Local, value));
    };
    let finish = || {
        e.effect(Op::Barrier, &[]);
        slot.load(Space::Local, x.ty)
    };
    let name = match (name, rest.len()) {
        ("broadcast", 1..=3) => {
            let id = |d: usize| rest.get(d).map_or(Some(e.int(Type::I64, 0)), |id| id.integer(Type::I64));
            start(linear(e, [id(0)?, id(1)?, id(2)?], Id::LocalSize), x);
            return Some(finish());
        }
        ("any", 0) => "reduce_logical_or",
        ("all", 0) => "reduce_logical_and",
        (_, 0) => name,
        _ => return None,
    };
    let Combination { kind, operation, identity, x } = Combination::parse(name, x)?;
    start(e.int(Type::I64, 0), identity);
    let before = e.push(Op::Atomic(Atomic::Update(operation), Space::Local), x.ty, &[slot, x]);
    match kind {
        "reduce" => Some(finish()),
        "scan_exclusive" => Some(before),
        "scan_inclusive" => Some(before.binary(operation, x)),
        _ => None,
    }
}

/// A reduction or a scan, from a name such as `scan_inclusive_add` or `reduce_logical_and`.
struct Combination<'n, 'e> {
    kind: &'n str,
    operation: Binary,
    identity: Expr<'e>,
    /// The work-item's own operand.
    x: Expr<'e>,
}

impl<'n, 'e> Combination<'n, 'e> {
    fn parse(name: &'n str, x: Expr<'e>) -> Option<Self> {
        let (kind, operation) = name.rsplit_once('_')?;
        if let Some(kind) = kind.strip_suffix("_logical") {
            let x = x.ty.is_integer().then(|| x.ne(0).to(x.ty))?;
            let (operation, identity) = combination(operation, x)?;
            return Some(Self { kind, operation, identity: identity & 1, x });
        }
        let (operation, identity) = combination(operation, x)?;
        // `llvm-spirv` has a spelling of its own.
        Some(Self { kind: kind.strip_suffix("_bitwise").unwrap_or(kind), operation, identity, x })
    }
}

fn ballot(condition: Expr) -> Expr {
    condition.emitter.push(Op::SubGroup(SubGroup::Ballot), Type::I32, &[condition]).unsigned()
}

fn first_active(e: Emitter) -> Expr {
    ballot(e.int(Type::BOOL, 1)).unary(Unary::TrailingZeros)
}

fn shuffle<'e>(x: Expr<'e>, lane: Expr<'e>) -> Expr<'e> {
    x.emitter.push(Op::SubGroup(SubGroup::Shuffle), x.ty, &[x, lane])
}

/// The bits of the sub-group's work-items whose id stands in this relation to ours.
fn lane_mask<'e>(e: Emitter<'e>, relation: &str) -> Option<Expr<'e>> {
    let one = e.int(Type::I32, 1).unsigned();
    let (own, all) = (one << sub_group_local_id(e), || whole_mask(e));
    Some(match relation {
        "eq" => own,
        "lt" => own - 1,
        "le" => own + own - 1,
        "ge" => -own & all(),
        "gt" => -(own + own) & all(),
        _ => return None,
    })
}

/// The bits of a mask that count: those of the launch's largest sub-group, even within a smaller one.
fn whole_mask(e: Emitter) -> Expr {
    let ones = e.int(Type::I32, -1).unsigned();
    ones >> (ones.same(32) - max_sub_group_size(e))
}

/// A mask as the `uint4` that kernels see.
fn mask_vector(mask: Expr) -> Vec<Expr> {
    vec![mask, mask.same(0), mask.same(0), mask.same(0)]
}

fn vote<'e>(e: Emitter<'e>, name: &str, args: &[Argument<'e>]) -> Results<'e> {
    let word = |mask: &Argument<'e>| mask.vector::<4>(Type::I32).map(|words| words[0].unsigned());
    let members = |mask| word(mask).map(|word| word & whole_mask(e));
    let result = match (name, args) {
        ("ballot", [x]) => return Some(mask_vector(ballot(x.scalar(Type::I32)?.ne(0)))),
        ("any", [x]) => ballot(x.scalar(Type::I32)?.ne(0)).ne(0),
        ("all", [x]) => ballot(x.scalar(Type::I32)?.eq(0)).eq(0),
        ("all_equal", [x]) => {
            let differs = x.number().and(Some(&x.lanes))?.iter().map(|&x| x.ne(shuffle(x, first_active(e))));
            ballot(differs.reduce(|any, differs| any | differs)?).eq(0)
        }
        ("elect", []) => sub_group_local_id(e).eq(first_active(e)),
        ("inverse_ballot", [mask]) => (word(mask)? >> sub_group_local_id(e)) & 1,
        ("ballot_bit_extract", [mask, index]) => {
            let index = index.integer(Type::I32)?;
            (super::relational::pick(&mask.vector::<4>(Type::I32)?, index >> 5) >> (index & 31)) & 1
        }
        ("ballot_bit_count", [mask]) => members(mask)?.unary(Unary::CountOnes),
        ("ballot_inclusive_scan", [mask]) => (word(mask)? & lane_mask(e, "le")?).unary(Unary::CountOnes),
        ("ballot_exclusive_scan", [mask]) => (word(mask)? & lane_mask(e, "lt")?).unary(Unary::CountOnes),
        ("ballot_find_lsb", [mask]) => members(mask)?.unary(Unary::TrailingZeros),
        ("ballot_find_msb", [mask]) => members(mask)?.unary(Unary::LeadingZeros) ^ 31,
        _ => return None,
    };
    Some(vec![result.to(Type::I32)])
}

/// Broadcasts, shuffles and rotations.
fn exchange<'e>(name: &str, args: &[Argument<'e>]) -> Results<'e> {
    let (value, rest) = args.split_first().filter(|(value, _)| value.number().is_some())?;
    let numbers = rest.iter().map(|arg| arg.integer(Type::I32)).collect::<Option<Vec<_>>>()?;
    let e = value.lanes[0].emitter;
    let own = || sub_group_local_id(e);
    let lane = match (name, &numbers[..]) {
        ("broadcast" | "shuffle", &[lane]) => lane,
        ("broadcast_first", []) => first_active(e),
        ("shuffle_xor", &[mask]) => own() ^ mask,
        ("shuffle_up", &[delta]) => own() - delta,
        ("shuffle_down" | "rotate", &[delta]) => own() + delta,
        ("clustered_rotate", &[delta, size]) => (own() & -size) | ((own() + delta) & (size - 1)),
        _ => return None,
    };
    Some(value.lanes.iter().map(|&x| shuffle(x, lane)).collect())
}

/// Intel's shuffles up and down, which take the sub-group's two values as one row of twice the length.
fn shuffle_across_two<'e>(is_up: bool, [low, high, delta]: &[Argument<'e>; 3]) -> Results<'e> {
    let (shape, other, delta) = (low.number()?, high.number()?, delta.integer(Type::I32)?);
    (shape.ty == other.ty && shape.lanes == other.lanes).then_some(())?;
    let (own, size) = (sub_group_local_id(delta.emitter), max_sub_group_size(delta.emitter));
    let place = if is_up { own - delta + size } else { own + delta };
    let pick = |(&low, &high)| place.lt(size).select(shuffle(low, place), shuffle(high, place - size));
    Some(low.lanes.iter().zip(&high.lanes).map(pick).collect())
}

/// Reductions and scans.
fn combine<'e>(name: &str, args: &[Argument<'e>]) -> Results<'e> {
    let (value, rest) = args.split_first().filter(|(value, _)| value.number().is_some())?;
    let component = |&x: &Expr<'e>| {
        let Combination { kind, operation, identity, x } = Combination::parse(name, x)?;
        let across = |kind: SubGroup| x.emitter.push(Op::SubGroup(kind), x.ty, &[x, identity]);
        Some(match (kind, rest) {
            ("reduce", []) => across(SubGroup::Reduce(operation, whole_sub_group(x.emitter) as u8)),
            ("scan_inclusive", []) => across(SubGroup::InclusiveScan(operation)),
            ("scan_exclusive", []) => across(SubGroup::ExclusiveScan(operation)),
            ("clustered_reduce", [size]) => clustered(operation, size.integer(Type::I32)?, x, across),
            _ => return None,
        })
    };
    value.lanes.iter().map(component).collect()
}

/// The size must be a constant in the source. Where it has not become one here, each size is computed and one chosen.
fn clustered<'e>(operation: Binary, size: Expr<'e>, x: Expr<'e>, across: impl Fn(SubGroup) -> Expr<'e>) -> Expr<'e> {
    let sizes = (1..=whole_sub_group(x.emitter).ilog2()).map(|log| 1u8 << log);
    sizes.fold(x, |smaller, lanes| {
        let reaches = size.ge(i64::from(lanes));
        if reaches.constant() == Some(0) {
            smaller
        } else {
            smaller.unless(reaches, across(SubGroup::Reduce(operation, lanes)))
        }
    })
}
