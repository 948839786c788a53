//! Images.

mod commands;
mod format;
mod map;
mod shape;

use std::marker::PhantomData;
use std::ptr;

pub use format::{Channel, ImageFormat};
pub use map::{ImageMap, ImageMapMut};
pub use shape::{ImageShape, Region};

use super::rect::lies_within;
use super::slice::size_of_items;
use super::storage::{Memory, Storage};
use crate::dispatch::create;
use crate::handle::{Owned, RawHandle};
use crate::{Context, Element, Error, ErrorCode, Queue, Result, info, query, sys};

/// An image whose pixels the host sees as `P`, such as `[u8; 4]` or `f32`.
#[derive(Debug)]
pub struct Image<P> {
    pub(crate) memory: Memory,
    shape: ImageShape,
    pixel: PhantomData<P>,
}

impl<P: Element> Image<P> {
    /// An image with a copy of `pixels`, row after row.
    pub fn from_pixels(context: &Context, shape: ImageShape, format: ImageFormat, pixels: &[P]) -> Result<Self> {
        let mut image = Self::allocate(context, shape, format)?;
        context.own_queue()?.write_image(&mut image, shape.region(), pixels)?;
        Ok(image)
    }

    /// An image of zeros.
    pub fn zeroed(context: &Context, shape: ImageShape, format: ImageFormat) -> Result<Self> {
        let mut image = Self::allocate(context, shape, format)?;
        context.own_queue()?.fill_image(&mut image, shape.region(), [0_u32; 4])?;
        image.memory.usage.settle(image.memory.writing(), None).map(|()| image)
    }

    fn allocate(context: &Context, shape: ImageShape, format: ImageFormat) -> Result<Self> {
        let raw_format =
            sys::cl_image_format { image_channel_order: format.order.0, image_channel_data_type: format.data_type.0 };
        let (flags, descriptor) = (sys::CL_MEM_READ_WRITE, shape.descriptor());
        // SAFETY: there is no host memory.
        let created = unsafe {
            create!(clCreateImage(
                context.as_raw(),
                flags,
                &raw const raw_format,
                &raw const descriptor,
                ptr::null_mut()
            ))
        };
        let raw = created.map_err(|error| context.explain(error.noting(format_args!("{shape:?} in {format:?}"))))?;
        // SAFETY: the new image comes with one reference.
        Self::wrap(unsafe { Owned::adopt(raw) }, context, shape)
    }

    fn wrap(handle: Owned<sys::cl_mem>, context: &Context, shape: ImageShape) -> Result<Self> {
        let (theirs, ours) = (info::get(&handle, query::CL_IMAGE_ELEMENT_SIZE)?, size_of::<P>());
        if theirs != ours {
            let cause = format_args!("a pixel of this format takes {theirs} bytes, but {} takes {ours}", P::TYPE);
            return Err(Error::new("Image::new", ErrorCode::IMAGE_FORMAT_MISMATCH, cause));
        }
        let bytes = size_of_items::<P>("Image::new", shape.region().size.iter().product())?;
        Ok(Self { memory: Memory::new(context, Storage::Object(handle), bytes), shape, pixel: PhantomData })
    }

    /// Its type and size.
    pub fn shape(&self) -> ImageShape {
        self.shape
    }

    /// All its pixels.
    pub fn region(&self) -> Region {
        self.shape.region()
    }

    /// The number of pixels in `region`, if `queue` can work on them.
    fn count(&self, call: &'static str, queue: &Queue, region: Region) -> Result<usize> {
        queue.home().check_same(call, &self.memory.context, "the image")?;
        if lies_within(region.origin, region.size, self.region().size) && !region.size.contains(&0) {
            return Ok(region.size.iter().product());
        }
        let cause = format_args!("{region:?} is empty, or does not fit in {:?}", self.shape);
        Err(Error::new(call, ErrorCode::INVALID_VALUE, cause))
    }

    fn check_count(&self, call: &'static str, queue: &Queue, region: Region, len: usize) -> Result<()> {
        match self.count(call, queue, region)? {
            count if count == len => Ok(()),
            count => Err(Error::new(
                call,
                ErrorCode::INVALID_VALUE,
                format_args!("the region has {count} pixels, not {len}"),
            )),
        }
    }
}

impl<P: Element> RawHandle for Image<P> {
    type Raw = sys::cl_mem;

    fn as_raw(&self) -> Self::Raw {
        self.memory.handle()
    }

    unsafe fn from_borrowed(raw: Self::Raw) -> Result<Self> {
        use info::get;
        // SAFETY: the caller's promise.
        let handle = unsafe { Owned::retain(raw) };
        let (x, y) = (get(&handle, query::CL_IMAGE_WIDTH)?, get(&handle, query::CL_IMAGE_HEIGHT)?);
        let (z, layers) = (get(&handle, query::CL_IMAGE_DEPTH)?, get(&handle, query::CL_IMAGE_ARRAY_SIZE)?);
        let (kind, home) = (get(&handle, query::CL_MEM_TYPE)?, get(&handle, query::CL_MEM_CONTEXT)?);
        use ImageShape::*;
        let shapes = [Line(x), Plane(x, y), Volume(x, y, z), LineArray(x, layers), PlaneArray(x, y, layers)];
        let unknown =
            || Error::new("Image::from_raw", ErrorCode::INVALID_MEM_OBJECT, format_args!("{kind} has no `ImageShape`"));
        let shape = shapes.into_iter().find(|shape| shape.descriptor().image_type == kind.0).ok_or_else(unknown)?;
        Self::wrap(handle, &home, shape)
    }
}
