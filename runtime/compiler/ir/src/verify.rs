//! Checks the rules that every pass relies on.

use crate::code::{
    Atomic, Binary, Block, Cast, Compare, Function, Op, Scalar, SubGroup, Table, Terminator, Type, Unary, Value,
};
use crate::text::Names;

impl Function {
    /// The first broken rule: a use that its definition does not dominate, or types that do not match.
    pub fn verify(&self) -> Result<(), String> {
        let cfg = self.cfg();
        if !cfg.predecessors(Block::ENTRY).is_empty() {
            return Err(format!("an edge leads to the entry of {self}"));
        }
        let mut defining: Table<Value, Option<Block>> = self.per_value(None);
        for &block in &cfg.order {
            let data = &self[block];
            let fault = |what: String| Err(format!("{what}, in b{} of {self}", cfg.position(block)));
            let is_available = |defining: &Table<Value, Option<Block>>, value: Value| match defining[value] {
                Some(home) => cfg.dominates(home, block),
                None => self[value].op.is_unplaced() && self.is_well_typed(value),
            };
            for (n, &value) in data.params.iter().chain(&data.insts).enumerate() {
                let op = &self[value].op;
                let broken = match () {
                    () if (*op == Op::Param) != (n < data.params.len()) || op.is_unplaced() => "is out of place",
                    () if !self[value].args.iter().all(|&arg| is_available(&defining, arg)) => {
                        "uses a value that is not available"
                    }
                    () if !self.is_well_typed(value) => "has the wrong types",
                    () if defining[value].replace(block).is_some() => "stands in two places",
                    () => continue,
                };
                return fault(format!("`{}` {broken}", Names::new(self).definition(value)));
            }
            if !data.terminator.uses().all(|value| is_available(&defining, value)) {
                return fault("the terminator uses a value that is not available".into());
            }
            if !self.ends_well(block) {
                return fault("the terminator passes the wrong types".into());
            }
        }
        Ok(())
    }

    fn types<'f>(&'f self, values: &'f [Value]) -> impl Iterator<Item = Type> + 'f {
        values.iter().map(|&value| self[value].ty)
    }

    fn ends_well(&self, block: Block) -> bool {
        let terminator = &self[block].terminator;
        let operands_fit = match terminator {
            Terminator::Branch(condition, _) => self[*condition].ty == Type::BOOL,
            Terminator::Return(values) => self.types(values).eq(self.returns.iter().copied()),
            Terminator::Jump(_) | Terminator::Unreachable => true,
        };
        operands_fit
            && terminator.edges().iter().all(|edge| self.types(&edge.args).eq(self.types(&self[edge.target].params)))
    }

    /// The match has no catch-all, so that a new operation must state its rule.
    fn is_well_typed(&self, value: Value) -> bool {
        const PTR: Type = Type::PTR;
        let (inst, ty) = (&self[value], self[value].ty);
        let args: smallvec::SmallVec<[Type; 4]> = self.types(&inst.args).collect();
        let (args, is_void) = (&args[..], ty == Type::VOID);
        let mask = |of: Type| Type::BOOL.with_lanes(of.lanes);
        let is_index = |index: Type| matches!(index.scalar, Scalar::I32 | Scalar::I64);
        let are_indices = |indices: Type, of: Type| is_index(indices) && indices.lanes == of.lanes;
        match &inst.op {
            Op::Const(bits) => args.is_empty() && !is_void && bits & !ty.all_ones() == 0,
            Op::Lanes(lanes) => args.is_empty() && lanes.len() == ty.lanes.into(),
            Op::Undefined => args.is_empty(),
            Op::Param | Op::Restore(_) => args.is_empty() && !is_void,
            Op::Global(_) | Op::Data(_) | Op::State | Op::Variables | Op::Scratch(_) => args.is_empty() && ty == PTR,
            Op::Alloca { align, .. } => args.is_empty() && ty == PTR && align.is_power_of_two(),
            Op::Id(_) => args.is_empty() && ty == Type::I64,
            &Op::Unary(operation) => args == [ty] && unary_suits(operation, ty),
            &Op::Binary(operation) => args == [ty; 2] && binary_suits(operation, ty),
            &Op::Compare(comparison) => {
                let of_floats = matches!(comparison, Compare::FEq | Compare::FLt | Compare::FLe | Compare::FUnordered);
                matches!(*args, [a, b] if a == b && ty == mask(a) && a.is_float() == of_floats)
            }
            &Op::Cast(kind) => matches!(*args, [from] if cast_suits(kind, from, ty)),
            Op::Select => args == [Type::BOOL, ty, ty] || args == [mask(ty), ty, ty],
            Op::Fma | Op::MulAdd => args == [ty; 3] && ty.is_float(),
            Op::Lookup(table) => args == [Type::I32.with_lanes(ty.lanes)] && table.len().is_power_of_two(),
            Op::Index(_) => {
                matches!(*args, [base, index] if base.element() == PTR && is_index(index) && ty == PTR.with_lanes(base.lanes.max(index.lanes)))
            }
            Op::Field(_) | Op::Load(_) => args == [PTR] && !is_void,
            Op::Store(_) => matches!(*args, [PTR, stored] if stored != Type::VOID) && is_void,
            Op::Copy { .. } => args == [PTR, PTR, Type::I64] && is_void,
            Op::Fill(_) => args == [PTR, Type::I8, Type::I64] && is_void,
            &Op::Atomic(Atomic::Update(operation), _) => args == [PTR, ty] && binary_suits(operation, ty),
            Op::Atomic(Atomic::Exchange, _) => args == [PTR, ty],
            Op::Atomic(Atomic::CompareExchange, _) => args == [PTR, ty, ty] && !ty.is_float(),
            Op::Fence(_) | Op::Barrier | Op::SubGroup(SubGroup::Barrier) => args.is_empty() && is_void,
            Op::SubGroup(SubGroup::Ballot) => args == [Type::BOOL] && ty == Type::I32,
            Op::SubGroup(SubGroup::Shuffle) => args == [ty, Type::I32],
            &Op::SubGroup(
                SubGroup::Reduce(operation, _)
                | SubGroup::InclusiveScan(operation)
                | SubGroup::ExclusiveScan(operation),
            ) => args == [ty; 2] && binary_suits(operation, ty),
            Op::Call(_) => is_void && !args.contains(&Type::VOID),
            Op::Result(_) => matches!(inst.args[..], [call] if matches!(self[call].op, Op::Call(_))) && !is_void,
            Op::Support { .. } | Op::Intrinsic(_) => !args.contains(&Type::VOID),
            &Op::Get(variable) => args.is_empty() && ty == self[variable],
            &Op::Set(variable) => args == [self[variable]] && is_void,
            Op::Save(_) => args.len() == 1 && is_void,
            Op::Splat => args == [ty.element()],
            Op::Shuffle(lanes) => {
                let picks = |from: Type| lanes.iter().all(|&lane| lane < 2 * from.lanes);
                matches!(*args, [a, b] if a == b && ty == a.with_lanes(lanes.len() as u16) && picks(a))
            }
            Op::Permute => matches!(*args, [vector, lanes] if vector == ty && are_indices(lanes, ty)),
            Op::Prefetch | Op::FarPrefetch => args == [PTR] && is_void,
            Op::PermuteTwo => matches!(*args, [a, b, lanes] if [a, b] == [ty; 2] && are_indices(lanes, ty)),
            Op::Extract => matches!(*args, [vector, lane] if ty == vector.element() && is_index(lane)),
            Op::Insert => {
                matches!(*args, [vector, scalar, lane] if vector == ty && scalar == ty.element() && is_index(lane))
            }
            Op::MaskBits => matches!(*args, [lanes] if lanes == mask(lanes)) && ty == Type::I64,
            Op::Object => args == [PTR] && ty == PTR,
            Op::MaskedLoad => args == [PTR, mask(ty)],
            Op::MaskedStore => matches!(*args, [PTR, stored, on] if on == mask(stored)) && is_void,
            Op::Gather(_) => matches!(*args, [PTR, indices, on] if are_indices(indices, ty) && on == mask(ty)),
            Op::Scatter(_) => {
                matches!(*args, [PTR, indices, stored, on] if are_indices(indices, stored) && on == mask(stored))
                    && is_void
            }
        }
    }
}

fn unary_suits(operation: Unary, ty: Type) -> bool {
    use Unary::*;
    match operation {
        Opaque => ty == Type::I32,
        Unlikely => ty.scalar == Scalar::Bool,
        Abs | LeadingZeros | TrailingZeros | CountOnes | SwapBytes | ReverseBits => ty.is_integer(),
        Canonical | FNeg | FAbs | Sqrt | Floor | Ceil | RoundToZero | RoundToEven => ty.is_float(),
        ReciprocalEstimate | RsqrtEstimate | Exponent | Mantissa => matches!(ty.scalar, Scalar::F32 | Scalar::F64),
    }
}

fn binary_suits(operation: Binary, ty: Type) -> bool {
    use Binary::*;
    if matches!(operation, FAdd | FSub | FMul | FDiv | FMin | FMax | CopySign | Scale) {
        ty.is_float()
    } else {
        ty.is_integer()
    }
}

fn cast_suits(kind: Cast, from: Type, to: Type) -> bool {
    let are_integers = from.is_integer() && to.is_integer();
    match kind {
        Cast::Bits => from.bits() * u32::from(from.lanes) == to.bits() * u32::from(to.lanes),
        _ if from.lanes != to.lanes => false,
        Cast::Truncate => are_integers && to.bits() < from.bits(),
        Cast::ZeroExtend | Cast::SignExtend => are_integers && to.bits() > from.bits(),
        Cast::FloatResize => from.is_float() && to.is_float() && from != to,
        Cast::FloatToSigned | Cast::FloatToUnsigned => from.is_float() && to.is_integer(),
        Cast::SignedToFloat | Cast::UnsignedToFloat => from.is_integer() && to.is_float(),
    }
}
