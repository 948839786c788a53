//! Rebuilds each address as a root, one index and a constant, so that neighbours share all but the constant.
//!
//! If every object is small, the index is computed in 32 bits. An access within its object has a small index, which
//! arithmetic modulo 2^32 gets right whatever the source's types were. So ids cut to `int` or `uint` stay consecutive
//! across lanes, and gathers take narrow indices.

use clforge_abi::Facts;
use clforge_ir::alias::Origin;
use clforge_ir::{Address, Binary, Builder, Function, Linear, Map, Op, Rewriter, Sorting, Type, Value, rewrite};

/// Constants beyond this stay within the index.
const NEAR: u64 = 1 << 25;
/// A CPU scales an index by up to this much for free.
const FREE_SCALE: i64 = 8;

pub fn flatten_addresses(f: &mut Function, facts: &Facts) {
    let (origins, loops, defining) = (f.origins(), f.loops(), f.defining_blocks());
    let old = &*f;
    *f = rewrite(old, |copier, b, value| {
        if !matches!(old[value].op, Op::Load(_) | Op::Store(_) | Op::Atomic(..)) {
            return None;
        }
        let address = old[value].args[0];
        let bounded = match origins[address] {
            Origin::Object(object) => facts.small || old[object].op != Op::Param,
            Origin::Several => facts.small,
            Origin::Nothing | Origin::Unknown => false,
        };
        let mut flat = Flat::of(old, address, if bounded { Type::I32 } else { Type::I64 });
        // What changes least is added first, so that a loop can start with it.
        flat.index.terms.order_by_key(|&(term, _)| (loops.depth(defining[term]), term));
        let mut args = copier.args(b, value);
        args[0] = flat.build(copier, b);
        Some(b.push(old[value].op.clone(), old[value].ty, &args))
    });
}

/// `root + scale * index + bytes`.
struct Flat {
    root: Value,
    scale: i64,
    index: Linear,
    bytes: i64,
}

impl Flat {
    /// `narrow` is the type that does for the index of an address near its object.
    fn of(f: &Function, address: Value, narrow: Type) -> Self {
        let address = Address::of(f, address);
        let (scale, mut bytes) = (address.common_scale(FREE_SCALE), address.offset);
        let mut index = Linear::new(if bytes.unsigned_abs() < NEAR { narrow } else { Type::I64 });
        address.indices.iter().rev().for_each(|&(term, step)| index.add(f, term, step / scale));
        index.rejoin_quotients(f);
        index.constant = index.ty.signed(index.constant as u64);
        if index.constant.unsigned_abs() < NEAR {
            bytes = bytes.wrapping_add(std::mem::take(&mut index.constant) * scale);
        }
        Self { root: address.root, scale, index, bytes }
    }

    fn build(&self, copier: &mut Rewriter<'_>, b: &mut Builder<'_>) -> Value {
        let mut index = b.int(self.index.ty, self.index.constant);
        for &(term, factor) in &self.index.terms {
            let term = copier.value(b, term);
            let term = resize_deeply(b, term, self.index.ty, 4, &mut Map::default());
            let product = b.with(Binary::Mul, term, factor);
            index = b.binary(Binary::Add, index, product);
        }
        let root = copier.value(b, self.root);
        let indexed = b.index(root, index, self.scale);
        b.offset(indexed, self.bytes)
    }
}

/// Resizes a signed integer. A truncation moves down to the arguments of operations whose low bits need no others.
fn resize_deeply(b: &mut Builder<'_>, value: Value, to: Type, depth: u32, done: &mut Map<Value, Value>) -> Value {
    use Binary::*;
    if let Some(&resized) = done.get(&value) {
        return resized;
    }
    let (op, args) = (b.f[value].op.clone(), b.f[value].args.clone());
    let keeps_low_bits = match op {
        Op::Binary(Add | Sub | Mul | And | Or | Xor) | Op::Select => true,
        Op::Binary(SMin | SMax) => args.iter().all(|&arg| b.f[arg].range.fits(to)),
        Op::Binary(LShr) => {
            b.f[args[0]].range.is_natural()
                && b.f[args[0]].range.fits(to)
                && b.f[args[1]].range.is_natural()
                && b.f[args[1]].range.high < 32
        }
        _ => false,
    };
    let resized = if keeps_low_bits && depth > 0 && b.ty(value).bits() > to.bits() {
        let narrow =
            |arg: Value| if b.ty(arg) == Type::BOOL { arg } else { resize_deeply(b, arg, to, depth - 1, done) };
        let args: Vec<Value> = args.into_iter().map(narrow).collect();
        b.push(op, to, &args)
    } else {
        b.resize(value, to, true)
    };
    done.insert(value, resized);
    resized
}
