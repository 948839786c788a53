//! LLVM's intrinsics, which come from clang's own built-ins and from `llvm-spirv`.

use clforge_ir::{Binary, Cast, Compare, Op, Space, Type, Unary, Value};
use smallvec::smallvec;

use super::body::Body;
use super::operand::{Scalars, Typed};
use super::types::Layout;
use super::{Result, malformed, unsupported};

impl Body<'_, '_> {
    /// `name` lacks `llvm.`, and ends with the types of the overload.
    pub fn intrinsic(&mut self, name: &str, arguments: &[Typed], returns: &Layout) -> Result<Scalars> {
        let refuse = || unsupported(format_args!("the intrinsic `llvm.{name}`"));
        let mut words = name.split('.');
        let (stem, variant) = (words.next().unwrap_or_default(), words.next().unwrap_or_default());
        let Some(first) = arguments.first() else { return refuse() };
        match (stem, variant, arguments) {
            ("expect" | "annotation", ..) | ("ptr", "annotation", _) => return Ok(first.scalars.clone()),
            ("is", "constant", _) => return Ok(smallvec![self.b.boolean(false)]),
            ("memcpy" | "memmove" | "memset", _, [to, from, bytes, _]) => {
                return self.transfer(stem, to, from, bytes).map(|()| Scalars::new());
            }
            (_, "with", [x, y]) if matches!(x.ty.integer_bits(), Ok(..=64)) && x.ty.scalars()? == y.ty.scalars()? => {
                return self.with_overflow(stem, x.ty.integer_bits()?, x.single()?, y.single()?);
            }
            _ => {}
        }
        if first.ty.leaves()?.iter().any(|leaf| leaf.bits != leaf.ty.bits()) || first.ty.element().count != 1 {
            return refuse();
        }
        let lane = |n: usize| {
            let args = arguments.iter().map(|argument| argument.scalars.get(n).or(argument.scalars.first()).copied());
            let args = args.collect::<Option<Vec<Value>>>()?;
            if first.ty.float().is_ok() {
                self.float_intrinsic(stem, variant, &args)
            } else {
                first.ty.integer_bits().ok().and_then(|_| self.integer_intrinsic(stem, variant, &args))
            }
        };
        (0..returns.leaves()?.len()).map(lane).collect::<Option<Scalars>>().map_or_else(refuse, Ok)
    }

    /// Applies an operation to the first `count` arguments, if they have one type.
    fn apply(&mut self, op: Op, count: usize, args: &[Value]) -> Option<Value> {
        let (args, ty) = (args.get(..count)?, self.b.ty(args[0]));
        args.iter().all(|&arg| self.b.ty(arg) == ty).then(|| self.b.push(op, ty, args))
    }

    fn float_intrinsic(&mut self, stem: &str, variant: &str, args: &[Value]) -> Option<Value> {
        let (op, count) = match stem {
            "fmuladd" => (Op::MulAdd, 3),
            "fma" => (Op::Fma, 3),
            "fabs" => (Op::Unary(Unary::FAbs), 1),
            "sqrt" => (Op::Unary(Unary::Sqrt), 1),
            "floor" => (Op::Unary(Unary::Floor), 1),
            "ceil" => (Op::Unary(Unary::Ceil), 1),
            "trunc" => (Op::Unary(Unary::RoundToZero), 1),
            "rint" | "nearbyint" | "roundeven" => (Op::Unary(Unary::RoundToEven), 1),
            "minnum" | "minimumnum" => (Op::Binary(Binary::FMin), 2),
            "maxnum" | "maximumnum" => (Op::Binary(Binary::FMax), 2),
            "copysign" => (Op::Binary(Binary::CopySign), 2),
            "canonicalize" | "arithmetic" => return Some(args[0]),
            "is" if variant == "fpclass" => {
                return Some(self.is_in_classes(args[0], self.b.f.constant(*args.get(1)?)?));
            }
            "powi" => return Some(self.call_math("pown", args)),
            "sin" | "cos" | "tan" | "asin" | "acos" | "atan" | "atan2" | "sinh" | "cosh" | "tanh" | "exp" | "exp2"
            | "exp10" | "log" | "log2" | "log10" | "pow" | "round" | "ldexp" => {
                return Some(self.call_math(stem, args));
            }
            _ => return None,
        };
        self.apply(op, count, args)
    }

    fn integer_intrinsic(&mut self, stem: &str, variant: &str, args: &[Value]) -> Option<Value> {
        let (op, count) = match (stem, variant) {
            ("abs", _) => (Op::Unary(Unary::Abs), 1),
            ("ctlz", _) => (Op::Unary(Unary::LeadingZeros), 1),
            ("cttz", _) => (Op::Unary(Unary::TrailingZeros), 1),
            ("ctpop", _) => (Op::Unary(Unary::CountOnes), 1),
            ("bswap", _) => (Op::Unary(Unary::SwapBytes), 1),
            ("bitreverse", _) => (Op::Unary(Unary::ReverseBits), 1),
            ("smin", _) => (Op::Binary(Binary::SMin), 2),
            ("smax", _) => (Op::Binary(Binary::SMax), 2),
            ("umin", _) => (Op::Binary(Binary::UMin), 2),
            ("umax", _) => (Op::Binary(Binary::UMax), 2),
            ("sadd", "sat") => (Op::Binary(Binary::SAddSaturated), 2),
            ("uadd", "sat") => (Op::Binary(Binary::UAddSaturated), 2),
            ("ssub", "sat") => (Op::Binary(Binary::SSubSaturated), 2),
            ("usub", "sat") => (Op::Binary(Binary::USubSaturated), 2),
            ("fshl" | "fshr", _) => return self.funnel_shift(stem == "fshl", args),
            _ => return None,
        };
        self.apply(op, count, args)
    }

    /// Shifts two integers as one, and keeps the high one if `left`.
    fn funnel_shift(&mut self, left: bool, args: &[Value]) -> Option<Value> {
        let (b, &[high, low, count]) = (&mut self.b, args) else { return None };
        let ty = Some(b.ty(high)).filter(|&ty| ty == b.ty(low) && ty == b.ty(count))?;
        let (zero, last) = (b.bits(ty, 0), i64::from(ty.bits() - 1));
        if high == low {
            let count = if left { count } else { b.binary(Binary::Sub, zero, count) };
            return Some(b.binary(Binary::RotateLeft, high, count));
        }
        let (kept, entering, forward, backward) =
            if left { (high, low, Binary::Shl, Binary::LShr) } else { (low, high, Binary::LShr, Binary::Shl) };
        let count = b.with(Binary::And, count, last);
        let (rest, entering) = (b.with(Binary::Xor, count, last), b.with(backward, entering, 1));
        let (kept, entering) = (b.binary(forward, kept, count), b.binary(backward, entering, rest));
        Some(b.binary(Binary::Or, kept, entering))
    }

    /// Computes the exact result at twice the width.
    fn with_overflow(&mut self, stem: &str, bits: u32, x: Value, y: Value) -> Result<Scalars> {
        let operation = match stem {
            "sadd" | "uadd" => Binary::Add,
            "ssub" | "usub" => Binary::Sub,
            "smul" | "umul" => Binary::Mul,
            _ => return unsupported(format_args!("the intrinsic `llvm.{stem}.with.overflow`")),
        };
        let (signed, wide) = (stem.starts_with('s'), bits * 2);
        let [x, y] = [x, y].map(|x| self.resize(&[x], bits, wide, signed));
        let exact = self.integer_binary(operation, wide, &x, &y)?;
        let result = self.resize(&exact, wide, bits, false);
        let widened = self.resize(&result, bits, wide, signed);
        Ok(smallvec![result[0], self.compare_integers("ne", wide, &exact, &widened)?])
    }

    /// From the lowest, the bits of `classes` stand for the two kinds of NaN, then for each class from -∞ to ∞.
    fn is_in_classes(&mut self, x: Value, classes: u64) -> Value {
        let (ty, b) = (self.b.ty(x), &mut self.b);
        let normal: u64 =
            1 << [(Type::F16, 10), (Type::F32, 23)].iter().find(|row| row.0 == ty).map_or(52, |row| row.1);
        let sign: u64 = 1 << (ty.bits() - 1);
        let (infinity, bits) = (sign - normal, b.cast(Cast::Bits, x, ty.as_integer()));
        let quiet = infinity + normal / 2;
        // Each row is a run of magnitudes, with its class when negative and when positive.
        let rows = [
            (0, 1, 5, 6),
            (1, normal, 4, 7),
            (normal, infinity, 3, 8),
            (infinity, infinity + 1, 2, 9),
            (infinity + 1, quiet, 0, 0),
            (quiet, sign, 1, 1),
        ];
        let mut result = b.boolean(false);
        for (start, end, negative, positive) in rows {
            for (_, sign) in
                [(negative, sign), (positive, 0)].into_iter().filter(|(class, _)| classes >> class & 1 != 0)
            {
                let distance = b.with(Binary::Sub, bits, (sign | start) as i64);
                let is_within = b.compare_with(Compare::ULt, distance, (end - start) as i64);
                result = b.binary(Binary::Or, result, is_within);
            }
        }
        result
    }

    fn transfer(&mut self, stem: &str, to: &Typed, from: &Typed, bytes: &Typed) -> Result<()> {
        let (destination, to) = to.pointer()?;
        let bytes = self.resize(&bytes.scalars, bytes.ty.integer_bits()?, 64, false)[0];
        if stem == "memset" {
            let byte = from.single()?;
            if self.b.ty(byte) != Type::I8 {
                return malformed("memset takes a byte");
            }
            self.effect(Op::Fill(to), Type::VOID, &[destination, byte, bytes]);
            return Ok(());
        }
        let (source, from) = from.pointer()?;
        if stem == "memcpy" {
            self.effect(Op::Copy { to, from }, Type::VOID, &[destination, source, bytes]);
        } else {
            self.move_bytes((destination, to), (source, from), bytes);
        }
        Ok(())
    }

    /// Copies one byte at a time, in the direction that an overlap does not spoil.
    fn move_bytes(&mut self, to: (Value, Space), from: (Value, Space), bytes: Value) {
        self.unchanged.resume(None);
        let b = &mut self.b;
        let (zero, last) = (b.bits(Type::I64, 0), b.with(Binary::Sub, bytes, 1));
        let forward = b.compare(Compare::ULt, to.0, from.0);
        b.for_loop(zero, bytes, 1, |b, n| {
            let mirrored = b.binary(Binary::Sub, last, n);
            let n = b.select(forward, n, mirrored);
            let (destination, source) = (b.index(to.0, n, 1), b.index(from.0, n, 1));
            let byte = b.load(from.1, Type::I8, source);
            b.store(to.1, destination, byte);
        });
    }
}
