//! The host's types for OpenCL C's scalars and vectors.

use std::fmt;
use std::ops::{Deref, DerefMut};

use bytemuck::{Pod, Zeroable};
use half::f16;

use super::{Element, Type, TypeKind};
use crate::sys;

macro_rules! number {
    ($type:ty, $name:expr) => {
        #[diagnostic::do_not_recommend]
        // SAFETY: integers and floats have no invalid bit patterns.
        unsafe impl Element for $type {
            const TYPE: &'static Type = &Type { name: $name, size: size_of::<Self>(), kind: TypeKind::Number };
        }
    };
}

macro_rules! vector {
    ($vector:ident, $raw:ident, $scalar:ty, $name:literal, $lanes:literal) => {
        #[doc = concat!("OpenCL C's `", $name, $lanes, "`, with its size and alignment. It dereferences to an array.")]
        #[derive(Clone, Copy)]
        #[repr(transparent)]
        pub struct $vector(sys::$raw);

        impl $vector {
            /// A vector of these lanes.
            #[inline]
            pub const fn new(lanes: [$scalar; $lanes]) -> Self {
                // SAFETY: zeros are a vector, and its storage begins with its lanes.
                unsafe {
                    let mut vector: Self = std::mem::zeroed();
                    (&raw mut vector).cast::<[$scalar; $lanes]>().write(lanes);
                    vector
                }
            }

            /// A vector with `value` in every lane.
            #[inline]
            pub const fn splat(value: $scalar) -> Self {
                Self::new([value; $lanes])
            }
        }

        impl Deref for $vector {
            type Target = [$scalar; $lanes];

            #[inline]
            fn deref(&self) -> &Self::Target {
                // SAFETY: the storage begins with the lanes.
                unsafe { &*std::ptr::from_ref(self).cast() }
            }
        }

        impl DerefMut for $vector {
            #[inline]
            fn deref_mut(&mut self) -> &mut Self::Target {
                // SAFETY: the storage begins with the lanes.
                unsafe { &mut *std::ptr::from_mut(self).cast() }
            }
        }

        impl From<[$scalar; $lanes]> for $vector {
            #[inline]
            fn from(lanes: [$scalar; $lanes]) -> Self {
                Self::new(lanes)
            }
        }

        impl From<$vector> for [$scalar; $lanes] {
            #[inline]
            fn from(vector: $vector) -> Self {
                *vector
            }
        }

        impl Default for $vector {
            #[inline]
            fn default() -> Self {
                Self::zeroed()
            }
        }

        impl PartialEq for $vector {
            #[inline]
            fn eq(&self, other: &Self) -> bool {
                **self == **other
            }
        }

        impl fmt::Debug for $vector {
            #[inline]
            fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
                (**self).fmt(formatter)
            }
        }

        // SAFETY: the storage is an array of numbers that fills the type, also where three lanes take the room of four.
        unsafe impl Zeroable for $vector {}
        // SAFETY: as above.
        unsafe impl Pod for $vector {}

        number!($vector, concat!($name, $lanes));
    };
}

macro_rules! numbers {
    ($($scalar:ty, $name:literal: $($lanes:literal $vector:ident $raw:ident),*;)*) => {
        $(number!($scalar, $name);)*

        /// OpenCL C's vector types.
        pub mod vector {
            use super::*;
            $($(vector!($vector, $raw, $scalar, $name, $lanes);)*)*
        }

        pub(crate) const NUMBERS: &[&Type] = &[$(<$scalar>::TYPE, $(vector::$vector::TYPE,)*)*];
        pub(super) const RUST_NAMES: &[&str] = &[$(stringify!($scalar), $(stringify!($vector),)*)*];
    };
}

numbers! {
    i8, "char":
        2 Char2 cl_char2, 3 Char3 cl_char3, 4 Char4 cl_char4, 8 Char8 cl_char8, 16 Char16 cl_char16;
    u8, "uchar":
        2 Uchar2 cl_uchar2, 3 Uchar3 cl_uchar3, 4 Uchar4 cl_uchar4, 8 Uchar8 cl_uchar8, 16 Uchar16 cl_uchar16;
    i16, "short":
        2 Short2 cl_short2, 3 Short3 cl_short3, 4 Short4 cl_short4, 8 Short8 cl_short8, 16 Short16 cl_short16;
    u16, "ushort":
        2 Ushort2 cl_ushort2, 3 Ushort3 cl_ushort3, 4 Ushort4 cl_ushort4, 8 Ushort8 cl_ushort8, 16 Ushort16 cl_ushort16;
    i32, "int":
        2 Int2 cl_int2, 3 Int3 cl_int3, 4 Int4 cl_int4, 8 Int8 cl_int8, 16 Int16 cl_int16;
    u32, "uint":
        2 Uint2 cl_uint2, 3 Uint3 cl_uint3, 4 Uint4 cl_uint4, 8 Uint8 cl_uint8, 16 Uint16 cl_uint16;
    i64, "long":
        2 Long2 cl_long2, 3 Long3 cl_long3, 4 Long4 cl_long4, 8 Long8 cl_long8, 16 Long16 cl_long16;
    u64, "ulong":
        2 Ulong2 cl_ulong2, 3 Ulong3 cl_ulong3, 4 Ulong4 cl_ulong4, 8 Ulong8 cl_ulong8, 16 Ulong16 cl_ulong16;
    f16, "half":
        2 Half2 cl_half2, 3 Half3 cl_half3, 4 Half4 cl_half4, 8 Half8 cl_half8, 16 Half16 cl_half16;
    f32, "float":
        2 Float2 cl_float2, 3 Float3 cl_float3, 4 Float4 cl_float4, 8 Float8 cl_float8, 16 Float16 cl_float16;
    f64, "double":
        2 Double2 cl_double2, 3 Double3 cl_double3, 4 Double4 cl_double4, 8 Double8 cl_double8, 16 Double16 cl_double16;
}
