//! The shapes of the six types of image.

use clforge_compiler::image::{self, Format, ImageDescriptor};
use clforge_generated::MemObjectType;

use super::region::{Extent, Region};

/// What sets one type of image apart.
pub struct ImageType {
    pub object_type: MemObjectType,
    /// Not counting the index of an array.
    pub dimensions: usize,
    pub is_array: bool,
    /// The largest width, height or depth.
    pub max_size: usize,
    /// As OpenCL C spells it, without `_t`.
    pub name: &'static str,
}

impl ImageType {
    pub fn of(object_type: MemObjectType) -> Option<Self> {
        let (dimensions, is_array, max_size, name) = match object_type {
            MemObjectType::IMAGE1D => (1, false, image::MAX_SIZE_2D, "image1d"),
            MemObjectType::IMAGE1D_BUFFER => (1, false, image::MAX_BUFFER_PIXELS, "image1d_buffer"),
            MemObjectType::IMAGE1D_ARRAY => (1, true, image::MAX_SIZE_2D, "image1d_array"),
            MemObjectType::IMAGE2D => (2, false, image::MAX_SIZE_2D, "image2d"),
            MemObjectType::IMAGE2D_ARRAY => (2, true, image::MAX_SIZE_2D, "image2d_array"),
            MemObjectType::IMAGE3D => (3, false, image::MAX_SIZE_3D, "image3d"),
            _ => return None,
        };
        Some(Self { object_type, dimensions, is_array, max_size, name })
    }

    pub fn has_slices(&self) -> bool {
        self.is_array || self.dimensions == 3
    }

    pub fn supports(&self, format: Format) -> bool {
        !format.is_depth() || self.dimensions == 2
    }
}

pub struct Image {
    pub image_type: ImageType,
    pub format: Format,
    /// In pixels: width, height, and the depth or the array's size. Each is 1 where the type lacks it.
    pub size: [usize; 3],
    pub row_pitch: usize,
    pub slice_pitch: usize,
}

impl Image {
    /// A host's origin or region in the order of `size`: the host gives a 1D array's index second, not third.
    fn in_order(&self, [x, y, z]: [usize; 3]) -> [usize; 3] {
        if self.image_type.object_type == MemObjectType::IMAGE1D_ARRAY { [x, z, y] } else { [x, y, z] }
    }

    /// The offsets of a box of pixels, or `None` if it is empty or out of bounds.
    pub fn region(&self, origin: [usize; 3], size: [usize; 3]) -> Option<Region> {
        let (origin, size) = (self.in_order(origin), self.in_order(size));
        let fits = |axis: usize| size[axis] > 0 && size[axis] <= self.size[axis].saturating_sub(origin[axis]);
        let in_bytes = |[x, y, z]: [usize; 3]| [x * self.format.element_size(), y, z];
        (0..3).all(fits).then(|| Region::new(in_bytes(origin), in_bytes(size), self.row_pitch, self.slice_pitch))?
    }

    pub fn extent(&self) -> Extent {
        [self.size[0] * self.format.element_size(), self.size[1], self.size[2]]
    }

    /// All of the image, if it starts at `address`.
    pub fn whole(&self, address: usize) -> Region {
        Region { start: address, row_pitch: self.row_pitch, slice_pitch: self.slice_pitch, extent: self.extent() }
    }

    pub fn descriptor(&self, address: usize) -> ImageDescriptor {
        let [width, height, slices] = self.size.map(|size| size as u32);
        let (depth, array_size) = if self.image_type.is_array { (1, slices) } else { (slices, 1) };
        ImageDescriptor {
            data: address as *mut u8,
            row_pitch: self.row_pitch as u64,
            slice_pitch: self.slice_pitch as u64,
            width,
            height,
            depth,
            array_size,
            channel_order: self.format.order,
            channel_type: self.format.channel_type,
        }
    }
}
