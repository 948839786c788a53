//! The closed list of functions that a kernel's code may call.

use half::f16;

use crate::float_mode::unflushed;

/// The address of a helper of our built-in functions, or of a function that LLVM calls in place of an instruction.
pub(super) fn resolve(name: &str) -> Option<*const ()> {
    from_c_library(name).or_else(|| of_our_own(name)).or_else(|| crate::support::resolve(name))
}

macro_rules! c_library {
    ($($name:ident)*) => {
        fn from_c_library(name: &str) -> Option<*const ()> {
            // Only their addresses are used, so their types do not matter.
            #[allow(clashing_extern_declarations)]
            unsafe extern "C" {
                $(fn $name();)*
            }
            match name {
                $(stringify!($name) => Some($name as *const ()),)*
                _ => None,
            }
        }
    };
}

// Each has one right result, so all C libraries agree.
c_library! {
    memcpy memmove memset
    ceil ceilf floor floorf trunc truncf round roundf rint rintf nearbyint nearbyintf
    fma fmaf fmax fmaxf fmin fminf fmod fmodf sqrt sqrtf ldexp ldexpf
}

/// What older C libraries lack. A `half` travels in the low bits of a floating-point register, as an `f32` does.
fn of_our_own(name: &str) -> Option<*const ()> {
    extern "C" fn to_single(half: f32) -> f32 {
        unflushed(|| f16::from_bits(half.to_bits() as u16).to_f32())
    }
    extern "C" fn to_double(half: f32) -> f64 {
        unflushed(|| to_single(half).into())
    }
    extern "C" fn from_single(value: f32) -> f32 {
        unflushed(|| f32::from_bits(f16::from_f32(value).to_bits().into()))
    }
    extern "C" fn from_double(value: f64) -> f32 {
        unflushed(|| {
            // Rounding to odd on the way keeps the second rounding right.
            let near = value as f32;
            let toward_zero = near.to_bits() - u32::from(f64::from(near).abs() > value.abs());
            from_single(f32::from_bits(toward_zero | u32::from(f64::from(near) != value)))
        })
    }
    extern "C" fn round_even_single(value: f32) -> f32 {
        unflushed(|| value.round_ties_even())
    }
    extern "C" fn round_even_double(value: f64) -> f64 {
        unflushed(|| value.round_ties_even())
    }
    Some(match name {
        "__extendhfsf2" => to_single as *const (),
        "__extendhfdf2" => to_double as *const (),
        "__truncsfhf2" => from_single as *const (),
        "__truncdfhf2" => from_double as *const (),
        "roundevenf" => round_even_single as *const (),
        "roundeven" => round_even_double as *const (),
        _ => return None,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_double_is_rounded_to_half_once() {
        // SAFETY: this is the type of the function of that name.
        let convert: extern "C" fn(f64) -> f32 = unsafe { std::mem::transmute(resolve("__truncdfhf2").unwrap()) };
        let (tie, hair) = (1.0 + 2f64.powi(-11), 2f64.powi(-40));
        let values = [tie, tie + hair, -tie - hair, 65520.0 - 2f64.powi(-30), 1e300, 1e-300, 2f64.powi(-25) + hair];
        assert_eq!(values.map(|value| convert(value).to_bits()), [0x3c00, 0x3c01, 0xbc01, 0x7bff, 0x7c00, 0, 1]);
    }
}
