use clforge::{Image, Queue, RawHandle, Result, sys};

struct Dangling;

impl RawHandle for Dangling {
    type Raw = sys::cl_mem;

    fn as_raw(&self) -> Self::Raw {
        std::ptr::dangling_mut()
    }

    unsafe fn from_borrowed(_: Self::Raw) -> Result<Self> {
        Ok(Self)
    }
}

#[derive(Clone, Copy, clforge::Element)]
#[repr(C)]
struct Padded {
    byte: u8,
    word: u16,
}

fn fill(queue: &Queue, image: &mut Image<f32>, channel: Padded) {
    let _ = queue.fill_image(image, image.region(), [channel; 4]);
}

fn main() {}
