//! The formats of pixels.

use crate::dispatch::{self, call};
use crate::{ChannelOrder, ChannelType, Context, MemFlags, MemObjectType, RawHandle, Result, sys};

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
