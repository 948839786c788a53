//! Rebuilds each address as a root, one index and a constant, so that neighbours share all but the constant.
//!
//! If every object is small, the index is computed in 32 bits. An access within its object has a small index, which
//! arithmetic modulo 2^32 gets right whatever the source's types were. So ids cut to `int` or `uint` stay consecutive
//! across lanes, and gathers take narrow indices.

use clforge_ir::{Binary, Builder, Cast, Cfg, Function, Loops, Map, Op, Rewriter, Type, Value, rewrite};

use super::alias::{Origin, origins};

/// Constants beyond this stay within the index.
const NEAR: u64 = 1 << 25;
/// How many instructions are looked through for one address.
const STEPS: u32 = 32;

/// `small` says that no object that a parameter points to has more than [`SMALL_BYTES`](clforge_abi::SMALL_BYTES).
pub fn flatten_addresses(f: &mut Function, small: bool) {
    let cfg = Cfg::new(f);
    let (origins, loops, homes) = (origins(f, &cfg), Loops::new(&cfg), f.defining_blocks());
    let old = &*f;
    *f = rewrite(old, |copier, b, value| {
        if !matches!(old[value].op, Op::Load(_) | Op::Store(_) | Op::Atomic(..)) {
            return None;
        }
        let address = old[value].args[0];
        let bounded = match origins[address.index()] {
            Origin::Object(object) => small || old[object].op != Op::Param,
            Origin::Several => small,
            Origin::Nothing | Origin::Unknown => false,
        };
        let mut sum = Sum::of(old, address, bounded);
        // What changes least is added first, so that a loop can start with it.
        sum.terms.sort_by_key(|&(term, _)| (loops.depth(homes[term.index()]), term));
        let mut args = copier.args(b, value);
        args[0] = sum.build(copier, b);
        Some(b.push(old[value].op.clone(), old[value].ty, &args))
    });
}

/// `root + scale * (the sum of each term times its factor + constant) + bytes`.
struct Sum {
    root: Value,
    ty: Type,
    scale: i64,
    terms: Vec<(Value, i64)>,
    constant: i64,
    bytes: i64,
    steps: u32,
}

impl Sum {
    fn of(f: &Function, address: Value, bounded: bool) -> Self {
        let (mut root, mut bytes, mut indices) = (address, 0i64, Vec::new());
        for _ in 0..STEPS {
            let Op::Index(scale) = f[root].op else { break };
            match f.signed_constant(f[root].args[1]) {
                Some(index) => bytes = bytes.wrapping_add(index.wrapping_mul(scale)),
                None => indices.push((f[root].args[1], scale)),
            }
            root = f[root].args[0];
        }
        // A CPU scales an index by up to 8 for free.
        let scale = 1 << indices.iter().fold(8, |bits, &(_, scale)| bits | scale).trailing_zeros();
        let ty = if bounded && bytes.unsigned_abs() < NEAR { Type::I32 } else { Type::I64 };
        let mut sum = Self { root, ty, scale, terms: Vec::new(), constant: 0, bytes, steps: STEPS };
        indices.into_iter().for_each(|(index, step)| sum.add(f, index, step / scale));
        sum.constant = ty.signed(sum.constant as u64);
        if sum.constant.unsigned_abs() < NEAR {
            sum.bytes = sum.bytes.wrapping_add(std::mem::take(&mut sum.constant) * scale);
        }
        sum
    }

    fn add(&mut self, f: &Function, value: Value, factor: i64) {
        let (inst, arg) = (&f[value], |n: usize| f[value].args[n]);
        if let Some(constant) = f.signed_constant(value) {
            self.constant = self.constant.wrapping_add(constant.wrapping_mul(factor));
            return;
        }
        let transparent = self.steps > 0 && inst.ty.bits() >= self.ty.bits();
        self.steps = self.steps.saturating_sub(1);
        match inst.op {
            Op::Binary(operation @ (Binary::Add | Binary::Sub)) if transparent => {
                self.add(f, arg(0), factor);
                self.add(f, arg(1), if operation == Binary::Add { factor } else { factor.wrapping_neg() });
            }
            Op::Binary(Binary::Mul) if transparent && let Some(by) = f.signed_constant(arg(1)) => {
                self.add(f, arg(0), factor.wrapping_mul(by))
            }
            Op::Cast(Cast::Truncate | Cast::ZeroExtend | Cast::SignExtend)
                if transparent && f[arg(0)].ty.bits() >= self.ty.bits() =>
            {
                self.add(f, arg(0), factor)
            }
            _ => match self.terms.iter_mut().find(|(term, _)| *term == value) {
                Some((_, before)) => *before = before.wrapping_add(factor),
                None => self.terms.push((value, factor)),
            },
        }
    }

    fn build(&self, copier: &mut Rewriter<'_>, b: &mut Builder<'_>) -> Value {
        let mut index = b.int(self.ty, self.constant);
        for &(term, factor) in &self.terms {
            let term = copier.value(b, term);
            let term = resize_deeply(b, term, self.ty, 4, &mut Map::default());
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
