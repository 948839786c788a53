//! Checks the rules that every pass relies on.

use super::{Block, Cfg, Function, Op, Scalar, Terminator, Type, Value};

impl Function {
    /// The first broken rule: a use that its definition does not dominate, or types that do not match.
    pub fn verify(&self) -> Result<(), String> {
        let cfg = Cfg::new(self);
        let mut homes: Vec<Option<Block>> = vec![None; self.values.len()];
        for &block in &cfg.order {
            let data = &self[block];
            let fault = |what: String| Err(format!("{what}, in b{} of {self}", cfg.position(block)));
            let available = |homes: &[Option<Block>], value: Value| {
                self[value].op.is_unplaced() || homes[value.index()].is_some_and(|home| cfg.dominates(home, block))
            };
            data.params.iter().for_each(|param| homes[param.index()] = Some(block));
            for &value in &data.insts {
                if let Some(&arg) = self[value].args.iter().find(|&&arg| !available(&homes, arg)) {
                    return fault(format!("{:?} uses {:?} before its definition", self[value].op, self[arg].op));
                }
                if !self.is_well_typed(value) {
                    return fault(format!("{:?} has arguments of the wrong types", self[value].op));
                }
                homes[value.index()] = Some(block);
            }
            if !data.terminator.uses().all(|value| available(&homes, value)) {
                return fault("the terminator uses a value before its definition".into());
            }
            let types = |values: &[Value]| values.iter().map(|&value| self[value].ty).collect::<Vec<_>>();
            let operands_fit = match &data.terminator {
                Terminator::Branch(condition, _) => self[*condition].ty == Type::BOOL,
                Terminator::Return(values) => types(values) == self.returns,
                _ => true,
            };
            if !operands_fit
                || data.terminator.edges().iter().any(|edge| types(&edge.args) != types(&self[edge.target].params))
            {
                return fault("the terminator passes the wrong types".into());
            }
        }
        Ok(())
    }

    fn is_well_typed(&self, value: Value) -> bool {
        let (inst, ty) = (&self[value], self[value].ty);
        let args: Vec<Type> = inst.args.iter().map(|&arg| self[arg].ty).collect();
        match (&inst.op, &args[..]) {
            (Op::Unary(_), &[a]) => a == ty,
            (Op::Binary(_), &[a, b]) => a == ty && b == ty && ty.scalar != Scalar::Ptr,
            (Op::Fma | Op::MulAdd, &[a, b, c]) => [a, b, c] == [ty; 3],
            (Op::Compare(_), &[a, b]) => a == b && ty == Type::BOOL.with_lanes(a.lanes),
            (Op::Select, &[condition, a, b]) => condition.scalar == Scalar::Bool && a == ty && b == ty,
            (Op::Index(_), &[base, index]) => {
                base.scalar == Scalar::Ptr && matches!(index.scalar, Scalar::I32 | Scalar::I64)
            }
            (Op::Load(_) | Op::Store(_) | Op::Atomic(..) | Op::Field(_), [address, ..]) => *address == Type::PTR,
            (Op::Set(variable), &[a]) => self.variables[variable.0 as usize] == a,
            (Op::Unary(_) | Op::Binary(_) | Op::Compare(_) | Op::Select | Op::Index(_) | Op::Param, _) => false,
            (op, _) => !op.is_unplaced(),
        }
    }
}
