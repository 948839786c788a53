//! LLVM's intrinsics, which come from clang's own built-ins and from `llvm-spirv`.

use clforge_ir::{Binary, Cast, Compare, Op, Space, Type, Unary, Value};
use smallvec::smallvec;

use super::body::Body;
use super::call::{call_builtin, mangled};
use super::float::fraction_bits;
use super::instruction::lanes;
use super::operand::{Scalars, Typed};
use super::types::{Kind, Layout};
use super::{Result, malformed, unsupported};

impl Body<'_, '_> {
    /// `name` lacks `llvm.`, and ends with the types of the overload.
    pub fn intrinsic(&mut self, name: &str, arguments: &[Typed], returns: &Layout) -> Result<Scalars> {
        let refuse = || unsupported(format_args!("the intrinsic `llvm.{name}`"));
        let mut words = name.split('.');
        let (stem, variant) = (words.next().unwrap_or_default(), words.next().unwrap_or_default());
        match (stem, variant) {
            ("readcyclecounter" | "readsteadycounter", _) => {
                return Ok(smallvec![call_builtin(&mut self.b, "clock_read_device", "v", &[], Type::I64)]);
            }
            // To nearest.
            ("get", "rounding") => return Ok(smallvec![self.b.bits(Type::I32, 1)]),
            ("stacksave" | "returnaddress" | "frameaddress", _) | ("invariant", "start") => {
                return Ok(smallvec![self.b.bits(Type::PTR, 0)]);
            }
            _ => {}
        }
        let Some(first) = arguments.first() else { return refuse() };
        match (stem, variant, arguments) {
            ("expect" | "annotation" | "launder" | "strip", ..) | ("ptr", "annotation", _) => {
                return Ok(first.scalars.clone());
            }
            // The size is unknown, which is 0 if a lower bound is asked for and otherwise the greatest number.
            ("objectsize", _, [_, is_lower_bound, ..]) => {
                let is_upper_bound = self.b.not(is_lower_bound.single()?);
                return Ok(self.resize(&[is_upper_bound], 1, returns.integer_bits()?, true));
            }
            ("ptrmask", _, [pointer, mask]) if mask.ty.integer_bits() == Ok(64) => {
                // As an offset, so that the result is known to lie in the same object.
                let (pointer, dropped) = (pointer.pointer()?.0, self.b.not(mask.single()?));
                let address = self.b.cast(Cast::Bits, pointer, Type::I64);
                let excess = self.b.binary(Binary::And, address, dropped);
                return Ok(smallvec![self.b.index(pointer, excess, -1)]);
            }
            ("vector", "reduce", _) => {
                return self.reduction(words.next().unwrap_or_default(), arguments).map_or_else(refuse, Ok);
            }
            ("frexp" | "modf" | "sincos", _, [x]) => return self.two_results(stem, x),
            ("is", "constant", _) => return Ok(smallvec![self.b.boolean(false)]),
            ("memcpy" | "memmove" | "memset", _, [to, from, bytes, _]) => {
                return self.transfer(stem, to, from, bytes).map(|()| Scalars::new());
            }
            _ => {}
        }
        let mut results = [Scalars::new(), Scalars::new()];
        for n in 0..first.ty.length().unwrap_or(1) as usize {
            // A scalar beside vectors serves every lane.
            let args = arguments.iter().map(|arg| lanes(&arg.ty, &arg.scalars).nth(n).or(arg.scalars.get(..1)));
            let Some(args) = args.collect::<Option<Vec<&[Value]>>>() else { return refuse() };
            if let ("with", &[x, y]) = (variant, &args[..])
                && arguments[1].ty.scalars()? == first.ty.scalars()?
            {
                let (result, overflows) = self.with_overflow(stem, first.ty.integer_bits()?, x, y)?;
                results[0].extend(result);
                results[1].push(overflows);
            } else {
                let Some(lane) = self.lane(stem, variant, first.ty.element(), returns.element(), &args)? else {
                    return refuse();
                };
                results[0].extend(lane);
            }
        }
        Ok(results.into_iter().flatten().collect())
    }

    /// One lane of an intrinsic that works on each by itself. `from` is the type of the first argument.
    fn lane(
        &mut self,
        stem: &str,
        variant: &str,
        from: &Layout,
        to: &Layout,
        args: &[&[Value]],
    ) -> Result<Option<Scalars>> {
        let scalars: Vec<Value> = args.iter().map(|arg| arg[0]).collect();
        let native = match (stem, &from.kind) {
            ("lround" | "llround" | "lrint" | "llrint", Kind::Float(_)) => {
                let whole = self.float_intrinsic(stem.trim_start_matches('l'), "", &scalars);
                return whole.map(|whole| self.convert("fptosi", &[whole], from, to)).transpose();
            }
            (_, Kind::Float(_)) => self.float_intrinsic(stem, variant, &scalars),
            (_, Kind::Integer(8 | 16 | 32 | 64)) => self.integer_intrinsic(stem, variant, &scalars),
            _ => None,
        };
        match (native, &from.kind) {
            (Some(value), _) => Ok(Some(smallvec![value])),
            (None, &Kind::Integer(bits)) => self.at_any_width(stem, bits, to.integer_bits()?, args),
            _ => Ok(None),
        }
    }

    /// The intrinsics that need not have one of our own integer types.
    fn at_any_width(&mut self, stem: &str, bits: u32, to: u32, args: &[&[Value]]) -> Result<Option<Scalars>> {
        let count = |this: &mut Self, operation| {
            let count = this.count_bits(operation, bits, args[0]);
            this.resize(&[count], 64, bits, false)
        };
        let less = if stem.starts_with('s') { "slt" } else { "ult" };
        Ok(Some(match (stem, args) {
            ("ctlz", _) => count(self, Unary::LeadingZeros),
            ("cttz", _) => count(self, Unary::TrailingZeros),
            ("ctpop", _) => count(self, Unary::CountOnes),
            ("abs", _) => self.split_sign(true, bits, args[0])?.1,
            ("smin" | "umin" | "smax" | "umax" | "scmp" | "ucmp", &[x, y])
                if x.len() == y.len() && self.b.ty(x[0]) == self.b.ty(y[0]) =>
            {
                let (below, above) =
                    (self.compare_integers(less, bits, x, y)?, self.compare_integers(less, bits, y, x)?);
                if stem.ends_with("cmp") {
                    let [below, above] = [below, above].map(|truth| self.resize(&[truth], 1, to, false));
                    self.integer_binary(Binary::Sub, to, &above, &below)?
                } else {
                    self.select_each(if stem.ends_with("min") { below } else { above }, x, y)
                }
            }
            _ => return Ok(None),
        }))
    }

    /// Combines a vector's components in order. Sums and products of floats have their start before the vector.
    fn reduction(&mut self, name: &str, arguments: &[Typed]) -> Option<Scalars> {
        let ty = arguments.last()?.ty.element();
        let mut values = arguments.iter().flat_map(|argument| lanes(&argument.ty, &argument.scalars));
        let first = Scalars::from(values.next()?);
        values.try_fold(first, |sum, x| {
            (sum.len() == x.len() && self.b.ty(sum[0]) == self.b.ty(x[0])).then_some(())?;
            let operation = match name {
                "add" => Binary::Add,
                "mul" => Binary::Mul,
                "and" => Binary::And,
                "or" => Binary::Or,
                "xor" => Binary::Xor,
                "fadd" => Binary::FAdd,
                "fmul" => Binary::FMul,
                "fmin" => Binary::FMin,
                "fmax" => Binary::FMax,
                _ => return self.lane(name.trim_start_matches('f'), "", ty, ty, &[&sum, x]).ok()?,
            };
            match ty.kind {
                Kind::Integer(bits) => self.integer_binary(operation, bits, &sum, x).ok(),
                _ => Some(smallvec![self.b.binary(operation, sum[0], x[0])]),
            }
        })
    }

    /// The built-in of the same name stores its second result through a pointer.
    fn two_results(&mut self, name: &str, x: &Typed) -> Result<Scalars> {
        let float = x.ty.float()?;
        let second = if name == "frexp" { Type::I32 } else { float };
        let (params, slot) = (format!("{}P{}", mangled(float), mangled(second)), self.alloca(8, 8)?);
        let results = |&x: &Value| {
            (call_builtin(&mut self.b, name, &params, &[x, slot], float), self.b.load(Space::Private, second, slot))
        };
        let (first, second): (Scalars, Scalars) = x.scalars.iter().map(results).unzip();
        Ok(first.into_iter().chain(second).collect())
    }

    /// IEEE 754's `minimum` or `maximum`: a NaN wins, and -0 is less than 0.
    fn strict_extreme(&mut self, is_minimum: bool, args: &[Value]) -> Option<Value> {
        let usual = self.apply(Op::Binary(if is_minimum { Binary::FMin } else { Binary::FMax }), 2, args)?;
        let (b, x, y) = (&mut self.b, args[0], args[1]);
        let ty = b.ty(x);
        let [x_bits, y_bits] = [x, y].map(|value| b.cast(Cast::Bits, value, ty.as_integer()));
        let zero = b.binary(if is_minimum { Binary::Or } else { Binary::And }, x_bits, y_bits);
        let (zero, nan) = (b.cast(Cast::Bits, zero, ty), b.binary(Binary::FAdd, x, y));
        let (are_equal, has_nan) = (b.compare(Compare::FEq, x, y), b.compare(Compare::FUnordered, x, y));
        let ordered = b.select(are_equal, zero, usual);
        Some(b.select(has_nan, nan, ordered))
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
            "minimum" | "maximum" => return self.strict_extreme(stem == "minimum", args),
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
    fn with_overflow(&mut self, stem: &str, bits: u32, x: &[Value], y: &[Value]) -> Result<(Scalars, Value)> {
        let operation = match stem {
            "sadd" | "uadd" => Binary::Add,
            "ssub" | "usub" => Binary::Sub,
            "smul" | "umul" => Binary::Mul,
            _ => return unsupported(format_args!("the intrinsic `llvm.{stem}.with.overflow`")),
        };
        let (signed, wide) = (stem.starts_with('s'), bits * 2);
        let [x, y] = [x, y].map(|x| self.resize(x, bits, wide, signed));
        let exact = self.integer_binary(operation, wide, &x, &y)?;
        let result = self.resize(&exact, wide, bits, false);
        let widened = self.resize(&result, bits, wide, signed);
        Ok((result, self.compare_integers("ne", wide, &exact, &widened)?))
    }

    /// From the lowest, the bits of `classes` stand for the two kinds of NaN, then for each class from -∞ to ∞.
    fn is_in_classes(&mut self, x: Value, classes: u64) -> Value {
        let (ty, b) = (self.b.ty(x), &mut self.b);
        let normal: u64 = 1 << fraction_bits(ty);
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
        self.contents.resume(None);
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
