//! Replaces the operations that LLVM lacks, would make slow, or would let trap.

use clforge_ir::shuffles::{concatenate, shuffle, slice};
use clforge_ir::{
    Access, Atomic, Binary, Builder, Cast, Compare, Function, Op, Scalar, Space, Target, Type, Unary, Value, rewrite,
};

pub fn legalize(f: &Function, target: &Target) -> Function {
    let mut spare = None;
    rewrite(f, |copier, b, value| {
        let inst = &f[value];
        if inst.op.is_unplaced() {
            return None;
        }
        let (ty, args) = (inst.ty, copier.args(b, value));
        match (&inst.op, &args[..]) {
            (&Op::Binary(operation), &[x, y]) if operation.divides() => divide(b, operation, x, y),
            (Op::Binary(Binary::Scale), _) => Some(avx512(b, "mask.scalef", &args, None, true)),
            (Op::Unary(Unary::ReciprocalEstimate), _) => Some(avx512(b, "rcp14", &args, None, false)),
            (Op::Unary(Unary::RsqrtEstimate), _) => Some(avx512(b, "rsqrt14", &args, None, false)),
            (Op::Unary(Unary::Exponent), _) => Some(avx512(b, "mask.getexp", &args, None, true)),
            (Op::Unary(Unary::Mantissa), _) => {
                Some(avx512(b, "mask.getmant", &args, Some(POSITIVE_FROM_ONE_TO_TWO), true))
            }
            (Op::Lookup(table), &[index]) => Some(look_up(b, target, table, ty, index)),
            (Op::Permute, &[vector, lanes]) => {
                let place = *spare.get_or_insert_with(|| b.alloca(Space::Private, 8 * u64::from(ty.lanes), 64));
                Some(permute(b, target, vector, lanes, place))
            }
            (Op::PermuteTwo, &[low, high, lanes]) => Some(permute_two(b, [low, high], lanes)),
            // One thread runs the whole work-group.
            (&Op::Atomic(operation, space @ (Space::Local | Space::Private)), &[address, operand, ..]) => {
                let old = b.load(space, ty, address);
                let new = match operation {
                    Atomic::Update(operation) => b.binary(operation, old, operand),
                    Atomic::Exchange => operand,
                    Atomic::CompareExchange => {
                        let expected = b.compare(Compare::Eq, old, operand);
                        b.select(expected, args[2], old)
                    }
                };
                b.store(space, address, new);
                Some(old)
            }
            // An exchange that fails is only a load. This one takes no lock, and leaves the cache line shared.
            (&Op::Atomic(Atomic::CompareExchange, space), &[address, expected, _]) if target.orders_loads => {
                let seen = b.load(Access { volatile: true, ..space.into() }, ty, address);
                let may_succeed = b.compare(Compare::Eq, seen, expected);
                Some(
                    b.if_else(may_succeed, |b, tries| {
                        vec![if tries { b.push(inst.op.clone(), ty, &args) } else { seen }]
                    })[0],
                )
            }
            _ => None,
        }
    })
}

const POSITIVE_FROM_ONE_TO_TWO: i64 = 4;
const CURRENT_ROUNDING: i64 = 4;

/// A division that cannot trap. Vectors of up to 32 bits divide exactly as floats with twice the bits.
fn divide(b: &mut Builder<'_>, operation: Binary, x: Value, y: Value) -> Option<Value> {
    let (ty, signed) = (b.ty(x), matches!(operation, Binary::SDiv | Binary::SRem));
    if b.f.signed_constant(y).is_some_and(|divisor| divisor != 0 && divisor != -1) {
        return None;
    }
    if !ty.is_vector() || ty.bits() == 64 {
        let one = b.int(ty, 1);
        let mut traps = b.compare_with(Compare::Eq, y, 0);
        if signed {
            let (least, minus_one) =
                (b.compare_with(Compare::Eq, x, i64::MIN >> (64 - ty.bits())), b.compare_with(Compare::Eq, y, -1));
            let overflows = b.binary(Binary::And, least, minus_one);
            traps = b.binary(Binary::Or, traps, overflows);
        }
        let divisor = b.select(traps, one, y);
        return Some(b.binary(operation, x, divisor));
    }
    let (word, float) =
        (Type::I32.with_lanes(ty.lanes), if ty.bits() == 32 { Type::F64 } else { Type::F32 }.with_lanes(ty.lanes));
    let [dividend, divisor] = [x, y].map(|value| {
        let wide = b.resize(value, word, signed);
        b.cast(if signed { Cast::SignedToFloat } else { Cast::UnsignedToFloat }, wide, float)
    });
    let quotient = if b.f[y].op == Op::Splat {
        // The reciprocal can leave the loop. Its error is far below the half that keeps a quotient clear of the integers.
        let (one, half) = (b.float(float, 1.0), b.float(float, 0.5));
        let (reciprocal, half) = (
            b.binary(Binary::FDiv, one, divisor),
            if signed { b.binary(Binary::CopySign, half, dividend) } else { half },
        );
        let dividend = b.binary(Binary::FAdd, dividend, half);
        b.binary(Binary::FMul, dividend, reciprocal)
    } else {
        b.binary(Binary::FDiv, dividend, divisor)
    };
    let quotient =
        b.cast(if signed || ty.bits() < 32 { Cast::FloatToSigned } else { Cast::FloatToUnsigned }, quotient, word);
    let quotient = b.resize(quotient, ty, signed);
    if matches!(operation, Binary::SDiv | Binary::UDiv) {
        return Some(quotient);
    }
    let whole = b.binary(Binary::Mul, quotient, y);
    Some(b.binary(Binary::Sub, x, whole))
}

/// Applies `operation` to vectors of exactly `lanes`, cut from or padded out of the arguments.
fn in_pieces(
    b: &mut Builder<'_>,
    args: &[Value],
    lanes: usize,
    mut operation: impl FnMut(&mut Builder<'_>, &[Value]) -> Value,
) -> Value {
    let own = usize::from(b.ty(args[0]).lanes);
    let piece = |start: usize| {
        let cut = |&arg: &Value| match own {
            1 => b.push(Op::Splat, b.ty(arg).with_lanes(lanes as u16), &[arg]),
            _ => shuffle(b, [arg; 2], (0..lanes).map(|lane| (start + lane) % own)),
        };
        let args: Vec<Value> = args.iter().map(cut).collect();
        operation(b, &args)
    };
    let pieces: Vec<Value> = (0..own).step_by(lanes).map(piece).collect();
    let whole = concatenate(b, &pieces);
    slice(b, whole, 0..own)
}

fn avx512(b: &mut Builder<'_>, name: &str, args: &[Value], immediate: Option<i64>, rounds: bool) -> Value {
    let ty = b.ty(args[0]);
    let bits = (u32::from(ty.lanes) * ty.bits()).clamp(128, 512);
    let name = format!("llvm.x86.avx512.{name}.{}.{bits}", if ty.scalar == Scalar::F32 { "ps" } else { "pd" });
    in_pieces(b, args, (bits / ty.bits()) as usize, |b, args| {
        let (mut args, ty) = (args.to_vec(), b.ty(args[0]));
        args.extend(immediate.map(|immediate| b.int(Type::I32, immediate)));
        args.extend([b.bits(ty, 0), b.int(if ty.lanes == 16 { Type::I16 } else { Type::I8 }, -1)]);
        args.extend((rounds && bits == 512).then(|| b.int(Type::I32, CURRENT_ROUNDING)));
        b.push(Op::Intrinsic(name.as_str().into()), ty, &args)
    })
}

/// Picks from two 512-bit registers of 32- or 64-bit integers.
fn permute_two(b: &mut Builder<'_>, [low, high]: [Value; 2], index: Value) -> Value {
    let ty = b.ty(low);
    let name = format!("llvm.x86.avx512.vpermi2var.{}.512", if ty.bits() == 32 { "d" } else { "q" });
    let index = b.resize(index, ty.with_lanes(b.ty(index).lanes), false);
    in_pieces(b, &[index], ty.lanes.into(), |b, index| {
        b.push(Op::Intrinsic(name.as_str().into()), ty, &[low, index[0], high])
    })
}

fn look_up(b: &mut Builder<'_>, target: &Target, table: &[u64], ty: Type, index: Value) -> Value {
    let integer = if ty.bits() == 64 { Type::I64 } else { Type::I32 };
    if ty.is_vector() && table.len() as u64 * integer.bytes() <= target.table_bytes(integer.bytes()) {
        let in_register = 32 * usize::from(target.lanes()) / integer.bits() as usize;
        let reach = if target.permuted_registers == 2 { 2 * in_register } else { in_register };
        let register = |b: &mut Builder<'_>, start: usize| {
            let entries: Vec<u64> = (start..start + in_register).map(|n| table[n % table.len()]).collect();
            b.lanes(integer.with_lanes(in_register as u16), &entries)
        };
        let pick = |start: usize| {
            let low = register(b, start);
            if target.permuted_registers == 2 {
                let high = register(b, start + in_register);
                return permute_two(b, [low, high], index);
            }
            in_pieces(b, &[index], in_register, |b, index| {
                b.push(Op::Intrinsic("llvm.x86.avx2.permd".into()), b.ty(low), &[low, index[0]])
            })
        };
        let mut found: Vec<Value> = (0..table.len()).step_by(reach).map(pick).collect();
        for bit in (0..found.len().ilog2()).map(|level| (reach as i64) << level) {
            let upper = b.with(Binary::And, index, bit);
            let upper = b.compare_with(Compare::Ne, upper, 0);
            found = found.chunks(2).map(|pair| b.select(upper, pair[1], pair[0])).collect();
        }
        let bits = b.resize(found[0], ty.as_integer(), false);
        return b.cast(Cast::Bits, bits, ty);
    }
    let bytes = table.iter().flat_map(|entry| entry.to_le_bytes().into_iter().take(ty.bytes() as usize)).collect();
    let (data, index) = (b.push(Op::Data(bytes), Type::PTR, &[]), b.with(Binary::And, index, table.len() as i64 - 1));
    read_elements(b, ty, data, index)
}

fn read_elements(b: &mut Builder<'_>, ty: Type, array: Value, index: Value) -> Value {
    if ty.is_vector() {
        let all = b.bits(Type::BOOL.with_lanes(ty.lanes), 1);
        return b.push(Op::Gather(ty.bytes() as u8), ty, &[array, index, all]);
    }
    let address = b.index(array, index, ty.bytes() as i64);
    b.load(Space::Private, ty, address)
}

fn permute(b: &mut Builder<'_>, target: &Target, vector: Value, lanes: Value, place: Value) -> Value {
    let ty = b.ty(vector);
    if target.permuted_registers == 2 && ty.bits() * u32::from(ty.lanes) == 512 && ty.bits() >= 32 {
        let bits = b.cast(Cast::Bits, vector, ty.as_integer());
        let picked = permute_two(b, [bits; 2], lanes);
        return b.cast(Cast::Bits, picked, ty);
    }
    b.store(Space::Private, place, vector);
    let lanes = b.with(Binary::And, lanes, i64::from(ty.lanes) - 1);
    read_elements(b, ty, place, lanes)
}
