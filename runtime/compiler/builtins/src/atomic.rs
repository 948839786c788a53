//! The atomic functions of OpenCL C 1.x and of C11, and fences.

use clforge_ir::{Access, Atomic, Binary, Op, Space, Type};

use super::call::{Argument, Call, Pointer, Results};
use super::emitter::Emitter;
use super::expr::Expr;

// The values of clang's `memory_order` and `memory_scope`.
const RELAXED: u64 = 0;
const SEQUENTIALLY_CONSISTENT: u64 = 5;
const SCOPES_WITHIN_A_GROUP: [u64; 3] = [0, 1, 4];

pub fn emit<'e>(call: &Call<'e>) -> Results<'e> {
    let e = call.emitter;
    match (call.name, &call.args[..]) {
        ("mem_fence" | "read_mem_fence" | "write_mem_fence", [flags]) => {
            flags.scalar(Type::I32)?;
            // Programs older than memory scopes count on these to order their accesses for the whole device.
            Ordering { relaxed: false, total: false, shared: true }.fence(e);
            Some(Vec::new())
        }
        ("atomic_work_item_fence", [flags, rest @ ..]) if rest.len() == 2 => {
            flags.scalar(Type::I32)?;
            Ordering::parse(rest, Space::Generic)?.fence(e);
            Some(Vec::new())
        }
        (name, [pointer, rest @ ..]) => {
            let name = name.strip_prefix("atomic_").or_else(|| name.strip_prefix("atom_"))?;
            let pointer = pointer.pointer()?;
            let fits = pointer.target.ty.is_float() || matches!(pointer.target.ty, Type::I32 | Type::I64);
            (fits && pointer.target.lanes == 1).then_some(())?;
            operate(name.strip_suffix("_explicit").unwrap_or(name), pointer, rest)
        }
        _ => None,
    }
}

/// What an operation's memory order and scope ask for. Whatever is not a constant counts as the strongest.
struct Ordering {
    relaxed: bool,
    total: bool,
    /// Other threads are concerned. A work-group runs on one.
    shared: bool,
}

impl Ordering {
    /// Reads the optional order and scope.
    fn parse(args: &[Argument], space: Space) -> Option<Self> {
        let values = args.iter().map(|arg| arg.scalar(Type::I32)).collect::<Option<Vec<_>>>()?;
        let known = |number: usize| values.get(number).and_then(|value| value.constant());
        let order = known(0).unwrap_or(SEQUENTIALLY_CONSISTENT);
        let within_group =
            space == Space::Local || known(1).is_some_and(|scope| SCOPES_WITHIN_A_GROUP.contains(&scope));
        let total = order == SEQUENTIALLY_CONSISTENT;
        (values.len() <= 2).then_some(Self { relaxed: order == RELAXED, total, shared: !within_group })
    }

    /// An x86 CPU reorders nothing but a load with an earlier store, so only a total order needs an instruction there.
    fn fence(&self, e: Emitter) {
        if !self.relaxed {
            e.effect(Op::Fence(self.shared && (self.total || !e.target().orders_loads)), &[]);
        }
    }
}

fn operate<'e>(name: &str, pointer: Pointer<'e>, args: &[Argument<'e>]) -> Results<'e> {
    let Pointer { address, space, target } = pointer;
    let (e, ty) = (address.emitter, target.ty);
    let volatile = Access { volatile: true, ..space.into() };
    let atomic = |kind: Atomic, operands: &[Expr<'e>]| {
        e.push(Op::Atomic(kind, space), operands[0].ty, &[&[address], operands].concat())
    };
    let store = |value: Expr<'e>, ordering: Ordering| {
        if ordering.total && ordering.shared {
            atomic(Atomic::Exchange, &[value.bits()]);
        } else {
            ordering.fence(e);
            address.store(volatile, value);
        }
        Vec::new()
    };
    let ordering = |rest: &[Argument]| Ordering::parse(rest, space);
    Some(match (name, args) {
        ("init", [value]) => store(value.scalar(ty)?, Ordering { relaxed: true, total: false, shared: false }),
        ("store", [value, rest @ ..]) => store(value.scalar(ty)?, ordering(rest)?),
        ("flag_clear", rest) => store(e.int(ty, 0), ordering(rest)?),
        ("load", rest) => {
            let (ordering, value) = (ordering(rest)?, address.load(volatile, ty));
            // Stores in the total order are exchanges, which leaves a load only to acquire.
            Ordering { total: false, ..ordering }.fence(e);
            vec![value]
        }
        ("flag_test_and_set", rest) => ordering(rest).map(|_| vec![atomic(Atomic::Exchange, &[e.int(ty, 1)]).ne(0)])?,
        ("xchg" | "exchange", [value, rest @ ..]) => {
            ordering(rest)?;
            vec![atomic(Atomic::Exchange, &[value.scalar(ty)?.bits()]).reinterpret(ty)]
        }
        ("inc" | "dec", []) if ty.is_integer() => {
            vec![atomic(Atomic::Update(Binary::Add), &[e.int(ty, if name == "inc" { 1 } else { -1 })])]
        }
        ("cmpxchg", [expected, value]) if ty.is_integer() => {
            vec![atomic(Atomic::CompareExchange, &[expected.scalar(ty)?, value.scalar(ty)?])]
        }
        ("compare_exchange_strong" | "compare_exchange_weak", [expected, value, rest @ ..]) => {
            ordering(rest.get(1..).unwrap_or_default())?;
            let (slot, value) = (expected.pointer()?, value.scalar(ty)?.bits());
            let expected = slot.address.load(slot.space, ty).bits();
            let found = atomic(Atomic::CompareExchange, &[expected, value]);
            let update = || slot.address.store(slot.space, found.reinterpret(ty));
            // Other work-items may watch memory that is not private, and success must not write to it.
            if slot.space == Space::Private {
                update()
            } else {
                e.if_then(found.ne(expected), update)
            }
            vec![found.eq(expected)]
        }
        (_, [value, rest @ ..]) => {
            let (ordering, value) = (ordering(rest)?, value.scalar(ty)?);
            // The instruction orders all by itself. This keeps our own passes from delaying an earlier update past it.
            if name.starts_with("fetch_") && ordering.shared {
                Ordering { shared: false, ..ordering }.fence(e);
            }
            let (operation, value) = match name.strip_prefix("fetch_").unwrap_or(name) {
                "sub" => (combination("add", value)?.0, -value),
                "mul" => return None,
                name => (combination(name, value)?.0, value),
            };
            vec![atomic(Atomic::Update(operation), &[value])]
        }
        _ => return None,
    })
}

/// The operation with a name such as `min` for values like `x`, and its identity.
pub fn combination<'e>(name: &str, x: Expr<'e>) -> Option<(Binary, Expr<'e>)> {
    use Binary::*;
    let (float, greatest) = (x.ty.is_float(), (x.ty.all_ones() >> u32::from(x.signed)) as i64);
    Some(match name {
        "add" => (x.by_kind(FAdd, Add, Add), x.same(0)),
        "mul" => (x.by_kind(FMul, Mul, Mul), x.same(1)),
        "min" => (x.by_kind(FMin, SMin, UMin), if float { x.same(f64::INFINITY) } else { x.same(greatest) }),
        "max" => (x.by_kind(FMax, SMax, UMax), if float { x.same(f64::NEG_INFINITY) } else { x.same(!greatest) }),
        "and" if !float => (And, x.same(-1)),
        "or" if !float => (Or, x.same(0)),
        "xor" if !float => (Xor, x.same(0)),
        _ => return None,
    })
}
