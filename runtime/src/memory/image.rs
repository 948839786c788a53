//! Images, and the commands on them.

use std::marker::PhantomData;
use std::ptr;

use super::slice::{Memory, Storage};
use super::transfer::reserve;
use crate::dispatch::{self, call, create};
use crate::handle::{Owned, RawHandle};
use crate::queue::{Slot, enqueue};
use crate::{
    ChannelOrder, ChannelType, Context, DeviceSlice, Element, Error, ErrorCode, Event, MemFlags, MemObjectType,
};
use crate::{Queue, Result, info, query, sys};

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

/// An image's type and its size in pixels.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ImageShape {
    /// `image1d_t`: width.
    Line(usize),
    /// `image2d_t`: width and height.
    Plane(usize, usize),
    /// `image3d_t`: width, height and depth.
    Volume(usize, usize, usize),
    /// `image1d_array_t`: width and layers.
    LineArray(usize, usize),
    /// `image2d_array_t`: width, height and layers.
    PlaneArray(usize, usize, usize),
}

/// A box of pixels. A layer's index follows the last spatial coordinate. Unused dimensions have origin 0 and size 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Region {
    /// Its first pixel.
    pub origin: [usize; 3],
    /// Its size in pixels.
    pub size: [usize; 3],
}

impl ImageShape {
    /// All the pixels.
    pub fn region(self) -> Region {
        let size = match self {
            Self::Line(x) => [x, 1, 1],
            Self::Plane(x, y) | Self::LineArray(x, y) => [x, y, 1],
            Self::Volume(x, y, z) | Self::PlaneArray(x, y, z) => [x, y, z],
        };
        Region { origin: [0; 3], size }
    }

    /// The type of the parameters that take it.
    pub(crate) fn type_name(self) -> &'static str {
        match self {
            Self::Line(_) => "image1d_t",
            Self::Plane(..) => "image2d_t",
            Self::Volume(..) => "image3d_t",
            Self::LineArray(..) => "image1d_array_t",
            Self::PlaneArray(..) => "image2d_array_t",
        }
    }

    fn descriptor(self) -> sys::cl_image_desc {
        let (image_type, image_width, image_height, image_depth, image_array_size) = match self {
            Self::Line(x) => (sys::CL_MEM_OBJECT_IMAGE1D, x, 0, 0, 0),
            Self::Plane(x, y) => (sys::CL_MEM_OBJECT_IMAGE2D, x, y, 0, 0),
            Self::Volume(x, y, z) => (sys::CL_MEM_OBJECT_IMAGE3D, x, y, z, 0),
            Self::LineArray(x, layers) => (sys::CL_MEM_OBJECT_IMAGE1D_ARRAY, x, 0, 0, layers),
            Self::PlaneArray(x, y, layers) => (sys::CL_MEM_OBJECT_IMAGE2D_ARRAY, x, y, 0, layers),
        };
        // SAFETY: zero means "none" for each of the other fields.
        sys::cl_image_desc {
            image_type,
            image_width,
            image_height,
            image_depth,
            image_array_size,
            ..unsafe { std::mem::zeroed() }
        }
    }
}

/// An image whose pixels the host sees as `P`, such as `[u8; 4]` or `f32`.
#[derive(Debug)]
pub struct Image<P> {
    handle: Owned<sys::cl_mem>,
    pub(crate) home: Context,
    shape: ImageShape,
    pixel: PhantomData<P>,
}

impl<P: Element> Image<P> {
    /// An image with a copy of `pixels`, row after row.
    pub fn from_pixels(context: &Context, shape: ImageShape, format: ImageFormat, pixels: &[P]) -> Result<Self> {
        let mut image = Self::allocate(context, shape, format)?;
        let queue = context.own_queue()?;
        queue.write_image(&mut image, shape.region(), pixels)?;
        queue.finish()?;
        Ok(image)
    }

    /// An image of zeros.
    pub fn zeroed(context: &Context, shape: ImageShape, format: ImageFormat) -> Result<Self> {
        let mut image = Self::allocate(context, shape, format)?;
        context.own_queue()?.fill_image(&mut image, shape.region(), [0_u32; 4])?.confirm()?;
        Ok(image)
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
        Self::wrap(unsafe { Owned::adopt(raw) }, context.clone(), shape)
    }

    fn wrap(handle: Owned<sys::cl_mem>, home: Context, shape: ImageShape) -> Result<Self> {
        let (theirs, ours) = (info::get(&handle, query::CL_IMAGE_ELEMENT_SIZE)?, size_of::<P>());
        if theirs != ours {
            let cause = format_args!("a pixel of this format takes {theirs} bytes, but {} takes {ours}", P::TYPE);
            return Err(Error::new("Image::new", ErrorCode::IMAGE_FORMAT_MISMATCH, cause));
        }
        Ok(Self { handle, home, shape, pixel: PhantomData })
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
        queue.home().check_same(call, &self.home, "the image")?;
        let limits = self.region().size;
        let fits =
            |axis: usize| region.origin[axis].checked_add(region.size[axis]).is_some_and(|end| end <= limits[axis]);
        if (0..3).all(fits) && !region.size.contains(&0) {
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

impl Queue {
    /// Copies a region of `image` to the host, row after row. Blocks.
    pub fn read_image<P: Element>(&self, image: &Image<P>, region: Region) -> Result<Vec<P>> {
        let (mut pixels, len) = (Vec::<P>::new(), image.count("Queue::read_image", self, region)?);
        reserve(&mut pixels, len)?;
        let (origin, size, host) = (region.origin.as_ptr(), region.size.as_ptr(), pixels.as_mut_ptr().cast());
        // SAFETY: the vector has room for the region, and the blocking read sets every pixel.
        unsafe {
            self.send_confirmed(|slot| {
                enqueue!(slot, clEnqueueReadImage(image.as_raw(), sys::CL_TRUE, origin, size, 0, 0, host))
            })?;
            pixels.set_len(len);
        }
        Ok(pixels)
    }

    /// Copies `pixels` to a region of `image`. Blocks until they have been read.
    pub fn write_image<P: Element>(&self, image: &mut Image<P>, region: Region, pixels: &[P]) -> Result<()> {
        image.check_count("Queue::write_image", self, region, pixels.len())?;
        let (origin, size, host) = (region.origin.as_ptr(), region.size.as_ptr(), pixels.as_ptr().cast());
        // SAFETY: there are as many pixels as the region has, and the command blocks.
        self.send_blocking(|slot| unsafe {
            enqueue!(slot, clEnqueueWriteImage(image.as_raw(), sys::CL_TRUE, origin, size, 0, 0, host))
        })
    }

    /// Starts to set a region to a colour, given as a kernel would write it: four `f32`, or for a format of
    /// integers four `i32` or `u32`.
    pub fn fill_image<P: Element, C: Element>(
        &self,
        image: &mut Image<P>,
        region: Region,
        colour: [C; 4],
    ) -> Result<Event> {
        const { assert!(size_of::<C>() == 4, "a colour is four `f32`, `i32` or `u32`") };
        image.count("Queue::fill_image", self, region)?;
        let (origin, size, colour) = (region.origin.as_ptr(), region.size.as_ptr(), colour.as_ptr().cast());
        // SAFETY: the driver copies the 16 bytes of the colour before it returns.
        self.send_for_event(|slot| unsafe { enqueue!(slot, clEnqueueFillImage(image.as_raw(), colour, origin, size)) })
    }

    /// Starts to copy a region of `source` to `origin` in `target`, which has the same format.
    pub fn copy_image<P: Element>(
        &self,
        source: &Image<P>,
        region: Region,
        target: &mut Image<P>,
        origin: [usize; 3],
    ) -> Result<Event> {
        source.count("Queue::copy_image", self, region)?;
        target.count("Queue::copy_image", self, Region { origin, ..region })?;
        let (from, to, size) = (region.origin.as_ptr(), origin.as_ptr(), region.size.as_ptr());
        // SAFETY: both images are of this context.
        self.send_for_event(|slot| unsafe {
            enqueue!(slot, clEnqueueCopyImage(source.as_raw(), target.as_raw(), from, to, size))
        })
    }

    /// Starts to copy a region of `source` into a buffer with as many items.
    pub fn copy_image_to_buffer<P: Element>(
        &self,
        source: &Image<P>,
        region: Region,
        target: &mut DeviceSlice<P>,
    ) -> Result<Event> {
        const CALL: &str = "Queue::copy_image_to_buffer";
        source.check_count(CALL, self, region, target.len())?;
        let (origin, size) = (region.origin.as_ptr(), region.size.as_ptr());
        // SAFETY: both objects are of this context.
        self.send_with_buffer(CALL, target.memory(), |slot, buffer| unsafe {
            enqueue!(slot, clEnqueueCopyImageToBuffer(source.as_raw(), buffer, origin, size, 0))
        })
    }

    /// Starts to copy a buffer to a region of `target` with as many pixels.
    pub fn copy_buffer_to_image<P: Element>(
        &self,
        source: &DeviceSlice<P>,
        target: &mut Image<P>,
        region: Region,
    ) -> Result<Event> {
        const CALL: &str = "Queue::copy_buffer_to_image";
        target.check_count(CALL, self, region, source.len())?;
        let (origin, size) = (region.origin.as_ptr(), region.size.as_ptr());
        // SAFETY: both objects are of this context.
        self.send_with_buffer(CALL, source.memory(), |slot, buffer| unsafe {
            enqueue!(slot, clEnqueueCopyBufferToImage(buffer, target.as_raw(), 0, origin, size))
        })
    }

    fn send_with_buffer(
        &self,
        call: &'static str,
        memory: &Memory,
        command: impl FnOnce(Slot, sys::cl_mem) -> Result<()>,
    ) -> Result<Event> {
        let Storage::Buffer(buffer) = &memory.storage else {
            return Err(Error::new(
                call,
                ErrorCode::INVALID_MEM_OBJECT,
                "this needs a buffer, not shared virtual memory",
            ));
        };
        memory.used_by(call, self, || self.send_for_event(|slot| command(slot, buffer.get())))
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

impl<P: Element> RawHandle for Image<P> {
    type Raw = sys::cl_mem;

    fn as_raw(&self) -> Self::Raw {
        self.handle.get()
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
        Self::wrap(handle, home, shape)
    }
}
