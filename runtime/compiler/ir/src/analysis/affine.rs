//! Addresses and integers as sums of terms, for all who ask how one moves or where it points.
//!
//! With `float *a`, the address of `a[2 * i + j + 3]` is the [`Address`] `a + 4 * (2 * i + j + 3)`, which has one index.
//! Looking into that gives the [`Linear`] form `a + 8 * i + 4 * j + 12`.

use smallvec::SmallVec;

use crate::code::{Binary, Cast, Function, Op, Type, Value};

/// How many instructions are looked through for one address or one sum. What lies beyond is taken as it stands.
const STEPS: u32 = 32;

/// A pointer as `root + offset + the sum of each index times its scale`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Address {
    pub root: Value,
    /// The signed indices that are not constants, from the one nearest to the root.
    pub indices: SmallVec<[(Value, i64); 2]>,
    pub offset: i64,
}

impl Address {
    pub fn of(f: &Function, pointer: Value) -> Self {
        let mut address = Self { root: pointer, indices: SmallVec::new(), offset: 0 };
        for _ in 0..STEPS {
            let (&Op::Index(scale), &[base, index]) = (&f[address.root].op, &f[address.root].args[..]) else { break };
            match f.signed_constant(index) {
                Some(index) => address.offset = address.offset.wrapping_add(index.wrapping_mul(scale)),
                None => address.indices.insert(0, (index, scale)),
            }
            address.root = base;
        }
        address
    }

    /// The greatest number that divides each scale of these addresses, or 0 if they have no indices.
    pub fn stride_of<'a>(addresses: impl IntoIterator<Item = &'a Self>) -> i64 {
        let gcd = |mut a: u64, mut b: u64| {
            while b != 0 {
                (a, b) = (b, a % b);
            }
            a
        };
        let scales = addresses.into_iter().flat_map(|address| &address.indices).map(|(_, scale)| scale.unsigned_abs());
        scales.fold(0, gcd).min(i64::MAX as u64) as i64
    }

    /// The greatest power of two, up to `most`, that divides each scale.
    pub fn common_scale(&self, most: i64) -> i64 {
        1 << self.indices.iter().fold(most, |bits, &(_, scale)| bits | scale).trailing_zeros()
    }

    /// The greatest power of two, up to `most`, that is sure to divide the distance from the root.
    pub fn alignment(&self, most: i64) -> i64 {
        self.common_scale(most | self.offset)
    }
}

/// A number as `constant + the sum of each term times its factor`, right in as many low bits as its type has.
///
/// A term that is narrower than that is sign-extended.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Linear {
    pub ty: Type,
    /// No term stands twice.
    pub terms: SmallVec<[(Value, i64); 4]>,
    pub constant: i64,
    steps: u32,
}

impl Linear {
    /// Zero.
    pub fn new(ty: Type) -> Self {
        Self { ty, terms: SmallVec::new(), constant: 0, steps: STEPS }
    }

    /// An integer or a pointer, in the low bits that `ty` has. A pointer's root is one of its terms.
    pub fn of(f: &Function, value: Value, ty: Type) -> Self {
        let (mut sum, address) = (Self::new(ty), Address::of(f, value));
        sum.constant = address.offset;
        sum.add(f, address.root, 1);
        address.indices.into_iter().for_each(|(index, scale)| sum.add(f, index, scale));
        sum
    }

    /// Adds a multiple of a value, taken apart as far as its low bits allow.
    pub fn add(&mut self, f: &Function, value: Value, factor: i64) {
        let (inst, arg) = (&f[value], |n: usize| f[value].args[n]);
        if let Some(constant) = f.signed_constant(value) {
            self.constant = self.constant.wrapping_add(constant.wrapping_mul(factor));
            return;
        }
        let is_transparent = self.steps > 0 && inst.ty.bits() >= self.ty.bits();
        self.steps = self.steps.saturating_sub(1);
        match inst.op {
            Op::Binary(operation @ (Binary::Add | Binary::Sub)) if is_transparent => {
                self.add(f, arg(0), factor);
                self.add(f, arg(1), if operation == Binary::Add { factor } else { factor.wrapping_neg() });
            }
            Op::Binary(Binary::Mul) if is_transparent && let Some(by) = f.signed_constant(arg(1)) => {
                self.add(f, arg(0), factor.wrapping_mul(by))
            }
            Op::Cast(Cast::Truncate | Cast::ZeroExtend | Cast::SignExtend)
                if is_transparent && f[arg(0)].ty.bits() >= self.ty.bits() =>
            {
                self.add(f, arg(0), factor)
            }
            _ => match self.terms.iter_mut().find(|(term, _)| *term == value) {
                Some((_, before)) => *before = before.wrapping_add(factor),
                None => self.terms.push((value, factor)),
            },
        }
    }

    /// Puts a number in place of its quotient and its remainder, as in `tile[i / 20][i % 20]` where a row has 20 elements.
    pub fn rejoin_quotients(&mut self, f: &Function) {
        let parts = |term: Value| {
            let (&Op::Binary(operation), &[x, y]) = (&f[term].op, &f[term].args[..]) else { return None };
            let (by, is_wide) = (f.signed_constant(y)?, f[term].ty.bits() >= self.ty.bits());
            let (kind, divisor) = match operation {
                Binary::LShr | Binary::AShr if (0..31).contains(&by) => (Binary::UDiv, 1 << by),
                Binary::And if (0..1 << 30).contains(&by) && (by + 1).count_ones() == 1 => (Binary::URem, by + 1),
                _ => (operation, by),
            };
            (is_wide && divisor > 0).then_some((kind, x, divisor))
        };
        let pair = |&(remainder, factor): &(Value, i64)| {
            let (kind, x, divisor) = parts(remainder)?;
            let division =
                [(Binary::URem, Binary::UDiv), (Binary::SRem, Binary::SDiv)].into_iter().find(|own| own.0 == kind)?.1;
            let fits = |&&(term, own): &&(Value, i64)| {
                parts(term) == Some((division, x, divisor)) && own == factor.wrapping_mul(divisor)
            };
            Some((self.terms.iter().find(fits)?.0, remainder, x, factor))
        };
        if let Some((quotient, remainder, x, factor)) = self.terms.iter().find_map(pair) {
            self.terms.retain(|(term, _)| ![quotient, remainder].contains(term));
            self.add(f, x, factor);
        }
    }

    /// Takes a term out, and gives the factor that it had.
    pub fn remove(&mut self, term: Value) -> Option<i64> {
        Some(self.terms.remove(self.terms.iter().position(|&(own, _)| own == term)?).1)
    }
}
