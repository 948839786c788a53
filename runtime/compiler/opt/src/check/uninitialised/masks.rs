//! Computes the mask of each value that may be uninitialised.
//!
//! Operations that move bits move their masks exactly, since that is how unions, padding and packed vectors are put
//! together and taken apart. For any other, one uninitialised bit in an operand spoils the whole result.
//!
//! ```text
//! y = x & 0xff        mask(y) = mask(x) & 0xff
//! z = y + w           mask(z) = mask(y) | mask(w) ? all ones : 0
//! ```

use clforge_ir::{Binary, Block, Builder, Cast, Compare, Function, Map, Op, SubGroup, Type, Unary, Value};

use super::{MASK_OF, TAINTED, UNWRITTEN, is, spread};

/// Leaves none of the stand-ins.
pub fn compute_masks(f: &mut Function) {
    let cfg = f.cfg();
    let suspect = spread(f, |value| [TAINTED, UNWRITTEN].iter().any(|name| is(&f[value].op, name)).into());
    let (mut masks, mut replacements) = (Masks::default(), Map::default());
    // The places of each block's parameters that have masks, which are its new, last parameters.
    let mut places: Map<Block, Vec<usize>> = Map::default();
    for &block in &cfg.order[1..] {
        for (n, param) in f[block].params.clone().into_iter().enumerate().filter(|&(_, param)| suspect[param] != 0) {
            masks.0.insert(param, f.add_param(block, f[param].ty.as_integer()));
            places.entry(block).or_default().push(n);
        }
    }
    for &block in &cfg.order {
        let (insts, mut terminator) = (std::mem::take(&mut f[block].insts), std::mem::take(&mut f[block].terminator));
        let b = &mut Builder::new(f, block);
        for inst in insts {
            let (op, args) = (b.f[inst].op.clone(), b.f[inst].args.clone());
            b.location = b.f[inst].location;
            if is(&op, MASK_OF) {
                replacements.insert(inst, masks.of(b, args[0]));
            } else if is(&op, TAINTED) {
                replacements.insert(inst, args[0]);
                masks.0.insert(inst, args[1]);
            } else if is(&op, UNWRITTEN) {
                replacements.insert(inst, b.bits(Type::I8, 0));
                masks.0.insert(inst, b.int(Type::I8, -1));
            } else {
                b.append(inst);
                if suspect[inst] != 0 {
                    let mask = masks.compute(b, &op, b.ty(inst).as_integer(), &args);
                    masks.0.insert(inst, mask);
                }
            }
        }
        for edge in terminator.edges_mut() {
            for &n in places.get(&edge.target).into_iter().flatten() {
                edge.args.push(masks.of(b, edge.args[n]));
            }
        }
        b.end(terminator);
    }
    f.replace_uses(&replacements);
}

#[derive(Default)]
struct Masks(Map<Value, Value>);

impl Masks {
    fn of(&self, b: &mut Builder<'_>, value: Value) -> Value {
        self.0.get(&value).copied().unwrap_or_else(|| b.bits(b.ty(value).as_integer(), 0))
    }

    /// Whether any bit of any of the values is uninitialised.
    fn any(&self, b: &mut Builder<'_>, values: &[Value]) -> Value {
        values.iter().fold(b.boolean(false), |any, &value| {
            let mask = self.of(b, value);
            let here = if b.ty(mask) == Type::BOOL { mask } else { b.compare_with(Compare::Ne, mask, 0) };
            b.binary(Binary::Or, any, here)
        })
    }

    /// `mask`, or all ones if any bit of the values is uninitialised.
    fn spoil(&self, b: &mut Builder<'_>, mask: Value, values: &[Value]) -> Value {
        let any = self.any(b, values);
        let all = b.resize(any, b.ty(mask), true);
        b.binary(Binary::Or, mask, all)
    }

    /// The mask, of type `ty`, of an operation's result.
    fn compute(&self, b: &mut Builder<'_>, op: &Op, ty: Type, args: &[Value]) -> Value {
        use Binary::*;
        let (masks, zero): (Vec<Value>, _) = (args.iter().map(|&arg| self.of(b, arg)).collect(), b.bits(ty, 0));
        match *op {
            Op::Cast(Cast::Bits) | Op::Unary(Unary::Unlikely) => masks[0],
            Op::Cast(Cast::Truncate | Cast::ZeroExtend | Cast::SignExtend)
            | Op::Unary(Unary::SwapBytes | Unary::ReverseBits)
            | Op::SubGroup(SubGroup::Ballot) => b.push(op.clone(), ty, &masks),
            Op::Binary(Xor) => b.binary(Or, masks[0], masks[1]),
            Op::Binary(operation @ (And | Or)) => {
                // A bit of one operand matters unless the other's is known to decide the result.
                let [x, y] = [0, 1].map(|n| {
                    let passes = if operation == And { args[n] } else { b.not(args[n]) };
                    b.binary(Or, passes, masks[n])
                });
                let (either, open) = (b.binary(Or, masks[0], masks[1]), b.binary(And, x, y));
                b.binary(And, either, open)
            }
            Op::Binary(Shl | LShr | AShr | RotateLeft) | Op::SubGroup(SubGroup::Shuffle) => {
                let moved = b.push(op.clone(), ty, &[masks[0], args[1]]);
                self.spoil(b, moved, &args[1..])
            }
            // The builder makes a product of each shift to the left by a constant.
            Op::Binary(Mul) if b.f.constant(args[1]).is_some_and(u64::is_power_of_two) => {
                b.binary(Mul, masks[0], args[1])
            }
            Op::Binary(Mul) => {
                let [x, y] = [0, 1].map(|n| {
                    let may_be_set = b.binary(Or, args[n], masks[n]);
                    b.compare_with(Compare::Ne, may_be_set, 0)
                });
                let (neither_is_zero, any) = (b.binary(And, x, y), self.any(b, args));
                let is_spoilt = b.binary(And, neither_is_zero, any);
                b.resize(is_spoilt, ty, true)
            }
            Op::Select => {
                let chosen = b.select(args[0], masks[1], masks[2]);
                self.spoil(b, chosen, &args[..1])
            }
            Op::SubGroup(across) => {
                let across = match across {
                    SubGroup::Reduce(_, cluster) => SubGroup::Reduce(Or, cluster),
                    SubGroup::InclusiveScan(_) => SubGroup::InclusiveScan(Or),
                    _ => SubGroup::ExclusiveScan(Or),
                };
                let own = self.spoil(b, zero, &args[..1]);
                b.push(Op::SubGroup(across), ty, &[own, zero])
            }
            _ => self.spoil(b, zero, args),
        }
    }
}
