//! Images and samplers as kernels see them.

#![allow(non_upper_case_globals, reason = "the headers spell `CL_sRGBA` so")]

use clforge_generated::sys::*;
use half::f16;

/// The most pixels along a side of a 1D or a 2D image.
pub const MAX_SIZE_2D: usize = 16384;
/// The most pixels along a side of a 3D image.
pub const MAX_SIZE_3D: usize = 2048;
/// The most images in an array.
pub const MAX_ARRAY_SIZE: usize = 2048;
/// The most pixels in a 1D image that is made from a buffer.
pub const MAX_BUFFER_PIXELS: usize = 1 << 27;

/// What a kernel's image argument points to.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct ImageDescriptor {
    pub data: *mut u8,
    pub row_pitch: u64,
    /// The bytes from one slice, or one image of an array, to the next.
    pub slice_pitch: u64,
    /// Each size is 1 where the image's type lacks it.
    pub width: u32,
    pub height: u32,
    pub depth: u32,
    pub array_size: u32,
    /// A `cl_channel_order`.
    pub channel_order: u32,
    /// A `cl_channel_type`.
    pub channel_type: u32,
}

/// The bits of a `sampler_t`, which are those of OpenCL C's `CLK_` constants.
pub mod sampler {
    pub const NORMALIZED: u32 = 1;
    pub const ADDRESSING: u32 = 0xe;
    pub const CLAMP_TO_EDGE: u32 = 2;
    pub const CLAMP: u32 = 4;
    pub const REPEAT: u32 = 6;
    pub const MIRRORED_REPEAT: u32 = 8;
    pub const NEAREST: u32 = 0x10;
    pub const LINEAR: u32 = 0x20;
}

/// The value of a kernel's sampler argument, or `None` if a mode is unknown.
pub fn sampler_bits(normalized: bool, addressing: cl_addressing_mode, filter: cl_filter_mode) -> Option<u32> {
    let addressing = match addressing {
        CL_ADDRESS_NONE => 0,
        CL_ADDRESS_CLAMP_TO_EDGE => sampler::CLAMP_TO_EDGE,
        CL_ADDRESS_CLAMP => sampler::CLAMP,
        CL_ADDRESS_REPEAT => sampler::REPEAT,
        CL_ADDRESS_MIRRORED_REPEAT => sampler::MIRRORED_REPEAT,
        _ => return None,
    };
    let filter = match filter {
        CL_FILTER_NEAREST => sampler::NEAREST,
        CL_FILTER_LINEAR => sampler::LINEAR,
        _ => return None,
    };
    Some(u32::from(normalized) | addressing | filter)
}

/// What a channel's bits mean.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Encoding {
    Unorm,
    Snorm,
    Srgb,
    Signed,
    Unsigned,
    Float,
}

/// Each channel type that gives every channel whole bytes, and how many.
const PLAIN_TYPES: [(cl_channel_type, Encoding, u32); 12] = [
    (CL_UNORM_INT8, Encoding::Unorm, 1),
    (CL_UNORM_INT16, Encoding::Unorm, 2),
    (CL_SNORM_INT8, Encoding::Snorm, 1),
    (CL_SNORM_INT16, Encoding::Snorm, 2),
    (CL_SIGNED_INT8, Encoding::Signed, 1),
    (CL_SIGNED_INT16, Encoding::Signed, 2),
    (CL_SIGNED_INT32, Encoding::Signed, 4),
    (CL_UNSIGNED_INT8, Encoding::Unsigned, 1),
    (CL_UNSIGNED_INT16, Encoding::Unsigned, 2),
    (CL_UNSIGNED_INT32, Encoding::Unsigned, 4),
    (CL_HALF_FLOAT, Encoding::Float, 2),
    (CL_FLOAT, Encoding::Float, 4),
];

/// Each packed channel type, with the bits of its channels from the lowest up.
const PACKED_TYPES: [(cl_channel_type, &str, &[u32]); 4] = [
    (CL_UNORM_SHORT_565, "bgr", &[5, 6, 5]),
    (CL_UNORM_SHORT_555, "bgr", &[5, 5, 5]),
    (CL_UNORM_INT_101010, "bgr", &[10, 10, 10]),
    (CL_UNORM_INT_101010_2, "abgr", &[2, 10, 10, 10]),
];

/// Each channel order with its channels in memory, and whether we support it.
const ORDERS: [(cl_channel_order, &str, bool); 19] = [
    (CL_RGBA, "rgba", true),
    (CL_BGRA, "bgra", true),
    (CL_ARGB, "argb", true),
    (CL_ABGR, "abgr", true),
    (CL_R, "r", true),
    (CL_A, "a", true),
    (CL_RG, "rg", true),
    (CL_RA, "ra", true),
    (CL_RGB, "rgb", true),
    (CL_INTENSITY, "r", true),
    (CL_LUMINANCE, "r", true),
    (CL_DEPTH, "r", true),
    (CL_sRGBA, "rgba", true),
    (CL_sBGRA, "bgra", true),
    (CL_sRGB, "rgb", false),
    (CL_sRGBx, "rgbx", false),
    (CL_Rx, "rx", false),
    (CL_RGx, "rgx", false),
    (CL_RGBx, "rgbx", false),
];

/// Where in a pixel one component of a colour lies. No channel crosses a 32-bit word.
#[derive(Clone, Copy, Debug)]
pub struct Channel {
    /// 0 to 3, for red, green, blue and alpha.
    pub component: usize,
    pub encoding: Encoding,
    pub first_bit: u32,
    pub bits: u32,
}

/// The bytes in a pixel, or `None` if the specification has no such format.
pub fn element_size(order: cl_channel_order, channel_type: cl_channel_type) -> Option<usize> {
    let format = Format { order, channel_type };
    format.is_valid().then(|| format.element_size())
}

/// An image format.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Format {
    pub order: cl_channel_order,
    pub channel_type: cl_channel_type,
}

impl Format {
    /// The format, if we support it.
    pub fn new(order: cl_channel_order, channel_type: cl_channel_type) -> Option<Self> {
        let supported = ORDERS.iter().any(|known| known.0 == order && known.2);
        Some(Self { order, channel_type }).filter(|format| supported && format.is_valid())
    }

    /// Every format that we support.
    pub fn all() -> impl Iterator<Item = Self> {
        let types = || PLAIN_TYPES.iter().map(|plain| plain.0).chain(PACKED_TYPES.iter().map(|packed| packed.0));
        ORDERS.iter().flat_map(move |order| types().filter_map(|channel_type| Self::new(order.0, channel_type)))
    }

    fn is_valid(self) -> bool {
        let Some(&(_, encoding, bytes)) = PLAIN_TYPES.iter().find(|plain| plain.0 == self.channel_type) else {
            return match self.channel_type {
                CL_UNORM_SHORT_565 | CL_UNORM_SHORT_555 | CL_UNORM_INT_101010 => {
                    [CL_RGB, CL_RGBx].contains(&self.order)
                }
                CL_UNORM_INT_101010_2 => self.order == CL_RGBA,
                _ => false,
            };
        };
        match self.order {
            _ if self.is_srgb() => self.channel_type == CL_UNORM_INT8,
            CL_BGRA | CL_ARGB | CL_ABGR => bytes == 1,
            CL_INTENSITY | CL_LUMINANCE => !matches!(encoding, Encoding::Signed | Encoding::Unsigned),
            CL_DEPTH => matches!(self.channel_type, CL_UNORM_INT16 | CL_FLOAT),
            order => ![CL_RGB, CL_RGBx].contains(&order) && ORDERS.iter().any(|known| known.0 == order),
        }
    }

    fn is_srgb(self) -> bool {
        [CL_sRGB, CL_sRGBx, CL_sRGBA, CL_sBGRA].contains(&self.order)
    }

    /// Whether kernels can write to it.
    pub fn is_writable(self) -> bool {
        !self.is_srgb()
    }

    /// Whether it holds depths, which only 2D images and their arrays can.
    pub fn is_depth(self) -> bool {
        self.order == CL_DEPTH
    }

    /// The bytes in a pixel.
    pub fn element_size(self) -> usize {
        self.channels().map(|channel| channel.bits).sum::<u32>().div_ceil(8) as usize
    }

    /// The bytes that a kernel loads or stores at a time.
    pub fn word_size(self) -> usize {
        self.element_size().min(4)
    }

    /// Whether kernels can reach all of a slice with so many rows. They count its words in 31 bits.
    pub fn can_address(self, row_pitch: usize, height: usize) -> bool {
        row_pitch.saturating_mul(height) < self.word_size() << 31
    }

    pub fn channels(self) -> impl Iterator<Item = Channel> {
        let plain = PLAIN_TYPES.iter().find(|plain| plain.0 == self.channel_type);
        let packed = PACKED_TYPES.iter().find(|packed| packed.0 == self.channel_type);
        let order = ORDERS.iter().find(|known| known.0 == self.order).map_or("", |known| known.1);
        let (encoding, plain_bits) = plain.map_or((Encoding::Unorm, 0), |plain| (plain.1, 8 * plain.2));
        packed.map_or(order, |packed| packed.1).chars().enumerate().scan(0, move |end, (number, name)| {
            let (component, bits) =
                ("rgb".find(name).unwrap_or(3), packed.map_or(plain_bits, |packed| packed.2[number]));
            let encoding = if self.is_srgb() && component < 3 { Encoding::Srgb } else { encoding };
            *end += bits;
            Some(Channel { component, encoding, first_bit: *end - bits, bits })
        })
    }

    /// The colour whose stored channels `read` gives. A missing channel is `zero`, and a missing alpha `one`.
    pub fn color<T: Copy>(self, zero: T, one: T, mut read: impl FnMut(Channel) -> T) -> [T; 4] {
        let mut color = [zero, zero, zero, one];
        self.channels().for_each(|channel| color[channel.component] = read(channel));
        match self.order {
            CL_INTENSITY => [color[0]; 4],
            CL_LUMINANCE => [color[0], color[0], color[0], one],
            _ => color,
        }
    }

    /// The bits of a colour's component that is one.
    pub fn one(self) -> u32 {
        let integer = self.channels().any(|channel| matches!(channel.encoding, Encoding::Signed | Encoding::Unsigned));
        if integer { 1 } else { 1f32.to_bits() }
    }

    /// The pixel for the bits of four `float`s, `int`s or `uint`s, in the first `element_size` bytes.
    pub fn encode(self, color: [u32; 4]) -> [u8; 16] {
        let place = |channel: Channel| {
            u128::from(channel.encode(color[channel.component]) & channel.mask()) << channel.first_bit
        };
        self.channels().map(place).sum::<u128>().to_le_bytes()
    }

    /// The reverse of [`encode`](Self::encode).
    pub fn decode(self, pixel: [u8; 16]) -> [u32; 4] {
        let pixel = u128::from_le_bytes(pixel);
        self.color(0, self.one(), |channel| channel.decode((pixel >> channel.first_bit) as u32 & channel.mask()))
    }
}

impl Channel {
    pub fn mask(self) -> u32 {
        u32::MAX >> (32 - self.bits)
    }

    /// The largest integer that it holds.
    pub fn greatest(self) -> u32 {
        self.mask() >> u32::from(matches!(self.encoding, Encoding::Snorm | Encoding::Signed))
    }

    fn encode(self, bits: u32) -> u32 {
        let (value, greatest) = (f32::from_bits(bits), self.greatest());
        let scaled = |value: f32| (value * greatest as f32).round_ties_even();
        let clamped = |number: i32| number.clamp(!greatest as i32, greatest as i32) as u32;
        match self.encoding {
            Encoding::Unorm => (scaled(value) as u32).min(greatest),
            Encoding::Srgb => {
                let curved = if value > 0.003_130_8 { 1.055 * value.powf(1.0 / 2.4) - 0.055 } else { 12.92 * value };
                (scaled(curved) as u32).min(greatest)
            }
            Encoding::Snorm => clamped(scaled(value) as i32),
            Encoding::Signed => clamped(bits as i32),
            Encoding::Unsigned => bits.min(greatest),
            Encoding::Float if self.bits == 16 => f16::from_f32(value).to_bits().into(),
            Encoding::Float => bits,
        }
    }

    pub fn decode(self, bits: u32) -> u32 {
        let (signed, step) = ((bits << (32 - self.bits)) as i32 >> (32 - self.bits), 1.0 / self.greatest() as f32);
        match self.encoding {
            Encoding::Unorm => (bits as f32 * step).to_bits(),
            Encoding::Srgb => {
                let value = f64::from(bits) / f64::from(self.greatest());
                let linear = if value > 0.04045 { ((value + 0.055) / 1.055).powf(2.4) } else { value / 12.92 };
                (linear as f32).to_bits()
            }
            Encoding::Snorm => (signed as f32 * step).max(-1.0).to_bits(),
            Encoding::Signed => signed as u32,
            Encoding::Float if self.bits == 16 => f16::from_bits(bits as u16).to_f32().to_bits(),
            Encoding::Unsigned | Encoding::Float => bits,
        }
    }
}
