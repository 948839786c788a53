//! The types and sizes of images, and their regions.

use crate::sys;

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

    pub(super) fn descriptor(self) -> sys::cl_image_desc {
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
