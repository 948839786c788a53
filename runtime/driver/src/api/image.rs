//! Creating images, and asking about them.

use std::ffi::c_void;
use std::ptr;
use std::sync::Arc;

use clforge_compiler::image::{self, Format};
use clforge_generated::sys::{cl_image_desc, cl_image_format, cl_mem_properties};
use clforge_generated::{ChannelOrder, Error, ImageInfo, MemFlags, MemObjectType};
use clforge_macros::{answer, entry_point};

use super::extensions::has_images;
use super::ffi::{Answer, Listing, Properties, Query, from_handle, handle_or_null};
use super::{Result, memory, require};
use crate::core::context::Context;
use crate::core::image::{Image, ImageType};
use crate::core::memory::{Backing, Memory};
use crate::core::storage;
use crate::object::{Counted, Object};

#[entry_point(clCreateImage)]
fn create(
    context: &Context,
    flags: MemFlags,
    format: Option<cl_image_format>,
    description: Option<cl_image_desc>,
    host: *mut c_void,
) -> Result<Arc<Memory>> {
    create_with(context, Properties(&[]), flags, format, description, host)
}

#[entry_point(clCreateImageWithProperties)]
fn create_with(
    context: &Context,
    properties: Properties<cl_mem_properties>,
    flags: MemFlags,
    format: Option<cl_image_format>,
    description: Option<cl_image_desc>,
    host: *mut c_void,
) -> Result<Arc<Memory>> {
    require(has_images(), Error::INVALID_OPERATION)?;
    let properties = properties.values([], Error::INVALID_PROPERTY).map(|[]| properties.0.to_vec())?;
    memory::check_flags(flags)?;
    let format = check_format(format)?;
    let description = description.ok_or(Error::INVALID_IMAGE_DESCRIPTOR)?;
    let parent = check_parent(context, &description)?;
    let own_flags = parent.map_or(Ok(flags), |parent| memory::inherit_flags(flags, parent))?;
    memory::check_host_pointer(flags, host)?;
    let mut image = check_shape(format, &description, parent.is_some() || !host.is_null())?;
    require(is_supported(format, &image.image_type, own_flags), Error::IMAGE_FORMAT_NOT_SUPPORTED)?;

    let backing = match parent {
        Some(parent) => view(&mut image, parent, description.image_row_pitch)?,
        None => memory::place(context, flags, image.whole(host as usize))?,
    };
    if let Backing::Owned(_) = backing {
        let [row_bytes, height, _] = image.extent();
        (image.row_pitch, image.slice_pitch) = (row_bytes, row_bytes * height);
    }
    let size = image.slice_pitch * image.size[2];
    Ok(Memory::new(context, own_flags, properties, backing, size, Some(image)))
}

#[entry_point(clCreateImage2D)]
fn create_2d(
    context: &Context,
    flags: MemFlags,
    format: Option<cl_image_format>,
    width: usize,
    height: usize,
    row_pitch: usize,
    host: *mut c_void,
) -> Result<Arc<Memory>> {
    create_as_in_1_1(context, flags, format, MemObjectType::IMAGE2D, [width, height, 1], (row_pitch, 0), host)
}

#[entry_point(clCreateImage3D)]
fn create_3d(
    context: &Context,
    flags: MemFlags,
    format: Option<cl_image_format>,
    width: usize,
    height: usize,
    depth: usize,
    pitches: (usize, usize),
    host: *mut c_void,
) -> Result<Arc<Memory>> {
    require(depth > 1, Error::INVALID_IMAGE_SIZE)?;
    create_as_in_1_1(context, flags, format, MemObjectType::IMAGE3D, [width, height, depth], pitches, host)
}

fn create_as_in_1_1(
    context: &Context,
    flags: MemFlags,
    format: Option<cl_image_format>,
    image_type: MemObjectType,
    [image_width, image_height, image_depth]: [usize; 3],
    (image_row_pitch, image_slice_pitch): (usize, usize),
    host: *mut c_void,
) -> Result<Arc<Memory>> {
    let description = cl_image_desc {
        image_type: image_type.0,
        image_width,
        image_height,
        image_depth,
        image_array_size: 0,
        image_row_pitch,
        image_slice_pitch,
        num_mip_levels: 0,
        num_samples: 0,
        buffer: ptr::null_mut(),
    };
    let rename = |error| if error == Error::INVALID_IMAGE_DESCRIPTOR { Error::INVALID_IMAGE_SIZE } else { error };
    create(context, flags, format, Some(description), host).map_err(rename)
}

fn check_format(format: Option<cl_image_format>) -> Result<Format> {
    let cl_image_format { image_channel_order: order, image_channel_data_type: channel_type } =
        format.ok_or(Error::INVALID_IMAGE_FORMAT_DESCRIPTOR)?;
    image::element_size(order, channel_type).ok_or(Error::INVALID_IMAGE_FORMAT_DESCRIPTOR)?;
    Format::new(order, channel_type).ok_or(Error::IMAGE_FORMAT_NOT_SUPPORTED)
}

fn is_supported(format: Format, image_type: &ImageType, flags: MemFlags) -> bool {
    image_type.supports(format) && (format.is_writable() || flags.contains(MemFlags::READ_ONLY))
}

/// The buffer or image whose bytes a new image is to share.
fn check_parent<'a>(context: &Context, description: &'a cl_image_desc) -> Result<Option<&'a Memory>> {
    // SAFETY: the host passes null or a memory object here.
    let parent = (!description.buffer.is_null()).then(|| unsafe { from_handle::<Memory>(description.buffer) });
    let parent = parent.transpose().or(Err(Error::INVALID_IMAGE_DESCRIPTOR))?;
    let parent_type = parent.map(|parent| parent.image.as_ref().map(|image| image.image_type.object_type));
    let allowed = match MemObjectType(description.image_type) {
        MemObjectType::IMAGE1D_BUFFER => parent_type == Some(None),
        MemObjectType::IMAGE2D => parent_type.flatten().is_none_or(|image| image == MemObjectType::IMAGE2D),
        _ => parent.is_none(),
    };
    require(allowed && parent.is_none_or(|parent| parent.context.is(context)), Error::INVALID_IMAGE_DESCRIPTOR)?;
    Ok(parent)
}

/// The image with the pitches that the host has described. It may give some only if it also gives the bytes.
fn check_shape(format: Format, description: &cl_image_desc, has_bytes: bool) -> Result<Image> {
    let invalid = Error::INVALID_IMAGE_DESCRIPTOR;
    let image_type = ImageType::of(MemObjectType(description.image_type)).ok_or(invalid)?;
    require(description.num_mip_levels == 0 && description.num_samples == 0, invalid)?;
    let size_if = |present: bool, size: usize, max: usize| match present {
        true => require((1..=max).contains(&size), Error::INVALID_IMAGE_SIZE).map(|()| size),
        false => Ok(1),
    };
    let width = size_if(true, description.image_width, image_type.max_size)?;
    let height = size_if(image_type.dimensions >= 2, description.image_height, image_type.max_size)?;
    let slices = size_if(image_type.dimensions == 3, description.image_depth, image_type.max_size)?
        * size_if(image_type.is_array, description.image_array_size, image::MAX_ARRAY_SIZE)?;

    let pitch = |given: usize, least: Option<usize>, unit: usize| {
        let least = least.ok_or(invalid)?;
        require(given == 0 || has_bytes && given >= least && given.is_multiple_of(unit), invalid)?;
        Ok(given.max(least))
    };
    let element = format.element_size();
    let row_pitch = pitch(description.image_row_pitch, Some(width * element), element)?;
    let given = if image_type.has_slices() { description.image_slice_pitch } else { 0 };
    let slice_pitch = pitch(given, row_pitch.checked_mul(height), row_pitch)?;
    let fits =
        slice_pitch.checked_mul(slices).is_some_and(storage::is_allowed) && format.can_address(row_pitch, height);
    require(fits, Error::INVALID_IMAGE_SIZE)?;
    Ok(Image { image_type, format, size: [width, height, slices], row_pitch, slice_pitch })
}

/// Makes `image` a view of `parent`'s bytes.
fn view(image: &mut Image, parent: &Memory, given_row_pitch: usize) -> Result<Backing> {
    match &parent.image {
        None => require(image.slice_pitch <= parent.size, Error::INVALID_IMAGE_SIZE)?,
        Some(original) => {
            let same_shape = original.size == image.size && [0, original.row_pitch].contains(&given_row_pitch);
            require(same_shape, Error::INVALID_IMAGE_DESCRIPTOR)?;
            let bits = |format: Format| (linear(ChannelOrder(format.order)), format.channel_type);
            require(bits(original.format) == bits(image.format), Error::INVALID_IMAGE_FORMAT_DESCRIPTOR)?;
            (image.row_pitch, image.slice_pitch) = (original.row_pitch, original.slice_pitch);
        }
    }
    Ok(Backing::Parent { parent: parent.share(), offset: 0 })
}

/// The plain order that stores its channels as `order` does.
fn linear(order: ChannelOrder) -> ChannelOrder {
    match order {
        ChannelOrder::sRGB => ChannelOrder::RGB,
        ChannelOrder::sRGBx => ChannelOrder::RGBx,
        ChannelOrder::sRGBA => ChannelOrder::RGBA,
        ChannelOrder::sBGRA => ChannelOrder::BGRA,
        ChannelOrder::DEPTH => ChannelOrder::R,
        other => other,
    }
}

fn c_format(format: Format) -> cl_image_format {
    cl_image_format { image_channel_order: format.order, image_channel_data_type: format.channel_type }
}

#[entry_point(clGetSupportedImageFormats)]
fn supported_formats(
    _: &Context,
    flags: MemFlags,
    image_type: MemObjectType,
    listing: Listing<cl_image_format>,
) -> Result<()> {
    memory::check_flags(flags & !MemFlags::KERNEL_READ_AND_WRITE)?;
    let image_type = ImageType::of(image_type).ok_or(Error::INVALID_VALUE)?;
    listing.require_room(1)?;
    let both_ways = clforge_compiler::features::has("__opencl_c_read_write_images");
    let any = has_images() && (both_ways || !flags.contains(MemFlags::KERNEL_READ_AND_WRITE));
    let formats = || Format::all().filter(|&format| any && is_supported(format, &image_type, flags));
    listing.fill(formats().count(), formats().map(c_format));
    Ok(())
}

#[entry_point(clGetImageInfo)]
fn info(memory: &Memory, query: Query<ImageInfo>) -> Result<Answer> {
    let Image { image_type, format, size, row_pitch, slice_pitch } =
        memory.image.as_ref().ok_or(Error::INVALID_MEM_OBJECT)?;
    let or_zero = |present: bool, value: usize| if present { value } else { 0 };
    answer!(query {
        CL_IMAGE_FORMAT => c_format(*format),
        CL_IMAGE_ELEMENT_SIZE => format.element_size(),
        CL_IMAGE_ROW_PITCH => row_pitch,
        CL_IMAGE_SLICE_PITCH => or_zero(image_type.has_slices(), *slice_pitch),
        CL_IMAGE_WIDTH => size[0],
        CL_IMAGE_HEIGHT => or_zero(image_type.dimensions >= 2, size[1]),
        CL_IMAGE_DEPTH => or_zero(image_type.dimensions == 3, size[2]),
        CL_IMAGE_ARRAY_SIZE => or_zero(image_type.is_array, size[2]),
        CL_IMAGE_BUFFER => handle_or_null(memory.parent().map(|(parent, _)| parent).filter(|parent| parent.image.is_none())),
        CL_IMAGE_NUM_MIP_LEVELS | CL_IMAGE_NUM_SAMPLES => 0,
    })
}
