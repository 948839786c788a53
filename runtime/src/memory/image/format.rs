//! The formats of pixels.

use bytemuck::Pod;

use crate::dispatch::{self, call};
use crate::{ChannelOrder, ChannelType, Context, Error, ErrorCode, MemFlags, MemObjectType, RawHandle, Result, sys};

/// Which channels a pixel has, and how each is stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ImageFormat {
    /// The channels.
    pub order: ChannelOrder,
    /// The storage of each.
    pub data_type: ChannelType,
}

impl ImageFormat {
    /// Pixels of `[u8; 4]`, which a kernel sees as floats from 0 to 1.
    pub const RGBA8: Self = Self { order: ChannelOrder::RGBA, data_type: ChannelType::UNORM_INT8 };
    /// Pixels of `[f32; 4]`.
    pub const RGBA_FLOAT: Self = Self { order: ChannelOrder::RGBA, data_type: ChannelType::FLOAT };
}

/// One channel of a colour as a kernel writes it: `f32`, or for a format of integers `i32` or `u32`.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a channel of a colour",
    note = "a colour is four `f32`, `i32` or `u32`"
)]
pub trait Channel: Pod + sealed::Channel {}

mod sealed {
    pub trait Channel {
        const IS_INTEGER: bool;
    }
}

macro_rules! channels {
    ($($type:ty: $is_integer:literal),*) => {$(
        impl Channel for $type {}

        impl sealed::Channel for $type {
            const IS_INTEGER: bool = $is_integer;
        }
    )*};
}

channels!(f32: false, i32: true, u32: true);

impl ImageFormat {
    /// Refuses a colour whose bits a driver would take for those of another type.
    pub(super) fn check_colour<C: Channel>(self, call: &'static str, colour: [C; 4]) -> Result<()> {
        use ChannelType as Type;
        let integers = [Type::SIGNED_INT8, Type::SIGNED_INT16, Type::SIGNED_INT32]
            .into_iter()
            .chain([Type::UNSIGNED_INT8, Type::UNSIGNED_INT16, Type::UNSIGNED_INT32])
            .any(|integer| integer == self.data_type);
        if integers == C::IS_INTEGER || bytemuck::bytes_of(&colour) == [0; 16] {
            return Ok(());
        }
        let wanted = if integers { "`i32` or `u32`" } else { "`f32`" };
        Err(Error::new(call, ErrorCode::INVALID_VALUE, format_args!("a colour of {} is four {wanted}", self.data_type)))
    }
}

impl From<sys::cl_image_format> for ImageFormat {
    fn from(raw: sys::cl_image_format) -> Self {
        Self { order: ChannelOrder(raw.image_channel_order), data_type: ChannelType(raw.image_channel_data_type) }
    }
}

impl Context {
    /// The formats that images of one type can have, for one kind of access.
    pub fn image_formats(&self, image_type: MemObjectType, access: MemFlags) -> Result<Vec<ImageFormat>> {
        let formats = dispatch::list(|capacity, items, count| {
            // SAFETY: `list` passes room for `capacity` items.
            unsafe { call!(clGetSupportedImageFormats(self.as_raw(), access.0, image_type.0, capacity, items, count)) }
        });
        Ok(formats?.into_iter().map(ImageFormat::from).collect())
    }
}
