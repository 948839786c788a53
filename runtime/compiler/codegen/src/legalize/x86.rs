//! The operations that become x86's own intrinsics: the parts of a float, and permutations by numbers that are not constants.

use clforge_ir::shuffles::{concatenate, shuffle, slice};
use clforge_ir::{Binary, Builder, Cast, Compare, Op, Scalar, Space, Target, Type, Value};

pub const POSITIVE_FROM_ONE_TO_TWO: i64 = 4;
const CURRENT_ROUNDING: i64 = 4;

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

pub fn avx512(b: &mut Builder<'_>, name: &str, args: &[Value], immediate: Option<i64>) -> Value {
    // Those that are named for their mask also take a rounding mode, at the full width.
    let rounds = name.starts_with("mask.");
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

/// Picks from a 256-bit register of 32-bit integers.
fn permute_one(b: &mut Builder<'_>, register: Value, index: Value) -> Value {
    let ty = b.ty(register);
    in_pieces(b, &[index], ty.lanes.into(), |b, index| {
        b.push(Op::Intrinsic("llvm.x86.avx2.permd".into()), ty, &[register, index[0]])
    })
}

/// Picks from two such registers, or from two 512-bit ones of 32- or 64-bit integers.
pub fn permute_two(b: &mut Builder<'_>, [low, high]: [Value; 2], index: Value) -> Value {
    let ty = b.ty(low);
    if u32::from(ty.lanes) * ty.bits() == 256 {
        let (upper, [low, high]) = (b.with(Binary::Shl, index, 28), [low, high].map(|own| permute_one(b, own, index)));
        let is_upper = b.compare_with(Compare::SLt, upper, 0);
        return b.select(is_upper, high, low);
    }
    let name = format!("llvm.x86.avx512.vpermi2var.{}.512", if ty.bits() == 32 { "d" } else { "q" });
    let index = b.resize(index, ty.with_lanes(b.ty(index).lanes), false);
    in_pieces(b, &[index], ty.lanes.into(), |b, index| {
        b.push(Op::Intrinsic(name.as_str().into()), ty, &[low, index[0], high])
    })
}

pub fn look_up(b: &mut Builder<'_>, target: &Target, table: &[u64], ty: Type, index: Value) -> Value {
    let integer = if ty.bits() == 64 { Type::I64 } else { Type::I32 };
    if ty.is_vector() && table.len() as u64 * integer.bytes() <= target.table_bytes(integer.bytes()) {
        let in_register = target.vector_bits as usize / integer.bits() as usize;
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
            permute_one(b, low, index)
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

pub fn permute(b: &mut Builder<'_>, target: &Target, vector: Value, lanes: Value, place: Value) -> Value {
    let ty = b.ty(vector);
    if target.can_permute(ty.bits(), ty.lanes) {
        let bits = b.cast(Cast::Bits, vector, ty.as_integer());
        let picked =
            if target.permuted_registers == 2 { permute_two(b, [bits; 2], lanes) } else { permute_one(b, bits, lanes) };
        return b.cast(Cast::Bits, picked, ty);
    }
    b.store(Space::Private, place, vector);
    let lanes = b.with(Binary::And, lanes, i64::from(ty.lanes) - 1);
    read_elements(b, ty, place, lanes)
}
