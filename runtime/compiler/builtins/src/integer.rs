//! Integer functions, with the extended bit operations and the integer dot products.

use clforge_ir::{Binary, Type, Unary};

use super::call::Like::{Same, SameOrScalar};
use super::call::{Call, Results};
use super::convert::saturate;
use super::expr::Expr;

pub fn emit<'e>(call: &Call<'e>) -> Results<'e> {
    let ty = call.first().filter(|shape| shape.ty.is_integer())?.ty;
    match call.name {
        "abs" => call.map(|[x]| x.abs()),
        "abs_diff" => call.map(|[x, y]| {
            // Unlike the general form, this lets LLVM broadcast an operand straight from memory.
            let excess = |x: Expr<'e>, y: Expr<'e>| x.binary(Binary::USubSaturated, y);
            if x.signed || x.ty.bits() > 16 { x.max(y) - x.min(y) } else { excess(x, y) | excess(y, x) }
        }),
        "add_sat" => call.map(|[x, y]| add_saturated(x, y)),
        "sub_sat" => {
            call.map(|[x, y]| x.binary(if x.signed { Binary::SSubSaturated } else { Binary::USubSaturated }, y))
        }
        "hadd" => call.map(|[x, y]| (x & y) + ((x ^ y) >> 1)),
        "rhadd" => call.map(|[x, y]| (x | y) - ((x ^ y) >> 1)),
        "min" => call.map_with([Same, SameOrScalar], |[x, y]| x.min(y)),
        "max" => call.map_with([Same, SameOrScalar], |[x, y]| x.max(y)),
        "clamp" => call.map_with([Same, SameOrScalar, SameOrScalar], |[x, low, high]| x.clamp(low, high)),
        "clz" => call.map(|[x]| x.unary(Unary::LeadingZeros)),
        "ctz" => call.map(|[x]| x.unary(Unary::TrailingZeros)),
        "popcount" => call.map(|[x]| x.unary(Unary::CountOnes)),
        "rotate" => call.map(|[x, count]| x.binary(Binary::RotateLeft, count)),
        "mul_hi" => call.map(|[x, y]| mul_hi(x, y)),
        "mad_hi" => call.map(|[x, y, z]| mul_hi(x, y) + z),
        "mad_sat" => call.map(|[x, y, z]| mad_saturated(x, y, z)),
        "mul24" if ty == Type::I32 => call.map(|[x, y]| x * y),
        "mad24" if ty == Type::I32 => call.map(|[x, y, z]| x * y + z),
        "upsample" => {
            let wide = doubled(ty)?;
            call.map(|[high, low]| high.to(wide) << i64::from(ty.bits()) | low.unsigned().to(wide))
        }
        "bit_reverse" => call.map(|[x]| x.unary(Unary::ReverseBits)),
        "bitfield_insert" => with_field(call, |[base, insert], offset, count| {
            let offset = shift_count(offset, ty);
            base ^ ((base ^ (insert << offset)) & (low_bits(count, ty) << offset))
        }),
        "bitfield_extract_unsigned" => with_field(call, |[x], offset, count| extract(x, offset, count)),
        "bitfield_extract_signed" => with_field(call, |[x], offset, count| {
            let mask = low_bits(count, ty);
            let sign = mask ^ (mask >> 1);
            (extract(x, offset, count) ^ sign) - sign
        }),
        _ => dot(call).map(|sum| vec![sum]),
    }
}

/// Applies a function to each component of `N` arguments, which a field's offset and width follow.
fn with_field<'e, const N: usize>(
    call: &Call<'e>,
    function: impl Fn([Expr<'e>; N], Expr<'e>, Expr<'e>) -> Expr<'e>,
) -> Results<'e> {
    let [offset, count] = call.args.get(N..)? else { return None };
    let (offset, count) = (offset.integer(Type::I32)?, count.integer(Type::I32)?);
    Some(call.leading([Same; N])?.into_iter().map(|values| function(values, offset, count)).collect())
}

fn doubled(ty: Type) -> Option<Type> {
    Type::integer(2 * ty.bits())
}

fn add_saturated<'e>(x: Expr<'e>, y: Expr<'e>) -> Expr<'e> {
    x.binary(if x.signed { Binary::SAddSaturated } else { Binary::UAddSaturated }, y)
}

pub fn mul_hi<'e>(x: Expr<'e>, y: Expr<'e>) -> Expr<'e> {
    if let Some(wide) = doubled(x.ty) {
        return x.like(((x.to(wide) * y.to(wide)).unsigned() >> i64::from(x.ty.bits())).to(x.ty));
    }
    let halves = |value: Expr<'e>| (value.unsigned() >> 32, value.unsigned() & 0xffff_ffff);
    let ((x_high, x_low), (y_high, y_low)) = (halves(x), halves(y));
    let (carry, middle) = halves(x_high * y_low + ((x_low * y_low) >> 32));
    let high = x_high * y_high + carry + ((x_low * y_high + middle) >> 32);
    if x.signed { x.like(high) - ((x >> 63) & y) - ((y >> 63) & x) } else { high }
}

fn mad_saturated<'e>(x: Expr<'e>, y: Expr<'e>, z: Expr<'e>) -> Expr<'e> {
    if let Some(wide) = doubled(x.ty) {
        return saturate(x.to(wide) * y.to(wide) + z.to(wide), x.ty, x.signed);
    }
    let low = x * y + z;
    let high = mul_hi(x, y) + low.unsigned().lt(z).to(x.ty);
    if !x.signed {
        return low.unless(high.ne(0), -1);
    }
    let high = high + (z >> 63);
    low.unless(high.ne(low >> 63), (high >> 63) ^ i64::MAX)
}

/// An offset may equal the width, when the field is empty.
fn shift_count(count: Expr, ty: Type) -> Expr {
    count.to(ty) & i64::from(ty.bits() - 1)
}

/// A mask of the lowest bits, from none to all.
fn low_bits(count: Expr, ty: Type) -> Expr {
    let ones = count.emitter.int(ty, -1).unsigned();
    (!(ones << shift_count(count, ty))).unless(count.ge(i64::from(ty.bits())), ones)
}

fn extract<'e>(x: Expr<'e>, offset: Expr<'e>, count: Expr<'e>) -> Expr<'e> {
    (x.unsigned() >> shift_count(offset, x.ty)) & low_bits(count, x.ty)
}

fn dot<'e>(call: &Call<'e>) -> Option<Expr<'e>> {
    let (saturates, signs, format_operands) = dot_name(call.name).or_else(|| spirv_dot_name(call))?;
    let accumulator = match (saturates, call.args.get(..call.args.len().checked_sub(format_operands)?)?) {
        (true, [_, _, accumulator]) => Some(accumulator.scalar(Type::I32)?),
        (false, [_, _]) => None,
        _ => return None,
    };
    let bytes = |number: usize| {
        let (argument, sign) = (&call.args[number], signs.map(|signs| signs[number]));
        if let Some(bytes) = argument.vector::<4>(Type::I8) {
            return Some(bytes.map(|byte| byte.with_sign(sign.unwrap_or(byte.signed)).to(Type::I32)));
        }
        let word = argument.scalar(Type::I32)?.with_sign(sign?);
        Some([24, 16, 8, 0].map(|above| (word << above) >> 24))
    };
    let (x, y) = (bytes(0)?, bytes(1)?);
    let sum = (x[0] * y[0] + x[1] * y[1] + (x[2] * y[2] + x[3] * y[3])).with_sign(x[0].signed || y[0].signed);
    Some(accumulator.map_or(sum, |accumulator| add_saturated(sum, accumulator.with_sign(sum.signed))))
}

/// Whether a dot product saturates, its operands' signs if the name gives them, and how many operands end the call unused.
type DotForm = (bool, Option<[bool; 2]>, usize);

fn dot_name(name: &str) -> Option<DotForm> {
    let rest = name.strip_prefix("dot")?;
    let after_accumulation = rest.strip_prefix("_acc_sat");
    let signs = match after_accumulation.unwrap_or(rest) {
        "" => None,
        "_4x8packed_uu_uint" => Some([false, false]),
        "_4x8packed_ss_int" => Some([true, true]),
        "_4x8packed_us_int" => Some([false, true]),
        "_4x8packed_su_int" => Some([true, false]),
        _ => return None,
    };
    Some((after_accumulation.is_some(), signs, 0))
}

/// `llvm-spirv` leaves dot products under the names of their instructions. Packed ones end with their format.
fn spirv_dot_name(call: &Call) -> Option<DotForm> {
    let name = call.name.strip_prefix("__spirv_")?;
    let name = name.strip_suffix("_Rint").or(name.strip_suffix("_Ruint"))?;
    let (signs, form) = name.trim_end_matches("KHR").split_once("Dot")?;
    let signs = match signs {
        "S" => [true, true],
        "U" => [false, false],
        "SU" => [true, false],
        _ => return None,
    };
    matches!(form, "" | "AccSat").then_some((form == "AccSat", Some(signs), usize::from(call.first()?.lanes == 1)))
}
