//! A launch's arguments, laid out as compiled code reads them.

use std::mem::offset_of;

use clforge_abi::entry::{ALIGNMENT, argument_offsets};
use clforge_abi::image::ImageDescriptor;
use clforge_abi::signature::{KernelSignature, ParameterKind};
use clforge_abi::{KnownArgument, SMALL_BYTES};
use smallvec::SmallVec;

#[derive(Clone, Copy, Debug)]
pub enum Argument<'a> {
    /// The bytes of a scalar, a vector or a struct.
    Value(&'a [u8]),
    /// `size` counts from `address` on. It is `usize::MAX` if unknown, and 0 for a null pointer.
    Memory {
        address: *mut u8,
        size: usize,
        writable: bool,
    },
    /// Bytes of local memory.
    Local(usize),
    Image(ImageDescriptor),
    Sampler(u32),
}

pub(super) struct Arguments {
    /// Words, for the alignment of what is in them.
    words: SmallVec<[u64; 12]>,
    places: SmallVec<[std::ops::Range<u32>; 8]>,
    pub local_bytes: u64,
    pub small: bool,
    pub disjoint: bool,
}

impl Arguments {
    pub fn new<'a>(signature: &KernelSignature, arguments: impl IntoIterator<Item = Argument<'a>>) -> Self {
        let places: SmallVec<_> =
            argument_offsets(signature).map(|place| place.start as u32..place.end as u32).collect();
        let length = places.last().map_or(0, |last: &std::ops::Range<u32>| last.end.div_ceil(8) as usize);
        let mut this =
            Self { words: smallvec::smallvec![0; length], places, local_bytes: 0, small: true, disjoint: true };
        let mut objects: SmallVec<[(usize, usize, bool); 8]> = SmallVec::new();
        for (place, argument) in this.places.iter().zip(arguments) {
            let place =
                &mut bytemuck::cast_slice_mut::<u64, u8>(&mut this.words)[place.start as usize..place.end as usize];
            let mut put = |bytes: &[u8]| {
                let length = bytes.len().min(place.len());
                place[..length].copy_from_slice(&bytes[..length]);
            };
            match argument {
                Argument::Value(bytes) => put(bytes),
                Argument::Sampler(bits) => put(&bits.to_ne_bytes()),
                Argument::Memory { address, size, writable } => {
                    put(&address.expose_provenance().to_ne_bytes());
                    objects.push((address.addr(), size, writable));
                }
                Argument::Local(size) => {
                    put(&this.local_bytes.to_ne_bytes());
                    this.local_bytes =
                        this.local_bytes.saturating_add(size.div_ceil(ALIGNMENT as usize) as u64 * ALIGNMENT);
                }
                Argument::Image(image) => {
                    // SAFETY: a descriptor is `repr(C)` and has no padding.
                    put(unsafe { std::slice::from_raw_parts((&raw const image).cast(), size_of_val(&image)) });
                    let slices = u64::from(image.depth) * u64::from(image.array_size);
                    let size = (image.slice_pitch * slices).max(image.row_pitch * u64::from(image.height));
                    objects.push((image.data.addr(), size as usize, true));
                }
            }
        }
        for (n, &(start, size, writable)) in objects.iter().enumerate() {
            this.small &= size as u64 <= SMALL_BYTES;
            // Of memory with an unknown size, not even the start is known.
            let overlaps = |start_b: usize, size_b: usize| {
                size.max(size_b) == usize::MAX || (start < start_b + size_b && start_b < start + size)
            };
            this.disjoint &=
                !objects[..n].iter().any(|&(other, size, also)| (writable || also) && overlaps(other, size));
        }
        this
    }

    pub fn address(&self) -> *const u8 {
        self.words.as_ptr().cast()
    }

    fn known(&self, index: usize, field: Option<u32>) -> KnownArgument {
        let place = &self.places[index];
        let place = field.map_or(place.clone(), |offset| place.start + offset..place.start + offset + 4);
        let bytes = &bytemuck::cast_slice::<u64, u8>(&self.words)[place.start as usize..place.end as usize];
        KnownArgument { index, field, bits: bytes.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte)) }
    }

    pub fn has(&self, known: &KnownArgument) -> bool {
        self.known(known.index, known.field) == *known
    }

    /// The samplers, and the formats of the images. Code that does not know these is many times larger.
    pub fn formats<'s>(&'s self, signature: &'s KernelSignature) -> impl Iterator<Item = KnownArgument> + 's {
        const FORMAT: [Option<u32>; 2] = [
            Some(offset_of!(ImageDescriptor, channel_order) as u32),
            Some(offset_of!(ImageDescriptor, channel_type) as u32),
        ];
        signature.parameters.iter().enumerate().flat_map(move |(index, parameter)| {
            let fields: &[Option<u32>] = match parameter.kind {
                ParameterKind::Image(_) => &FORMAT,
                ParameterKind::Sampler => &[None],
                _ => &[],
            };
            fields.iter().map(move |&field| self.known(index, field))
        })
    }

    /// The integer scalars, which give loops their bounds and arrays their strides.
    pub fn integers<'s>(&'s self, signature: &'s KernelSignature) -> impl Iterator<Item = KnownArgument> + 's {
        let integers = signature.parameters.iter().enumerate().filter(|(_, parameter)| {
            matches!(parameter.kind, ParameterKind::Value { lanes: 1, .. })
                && !["float", "double", "half"].contains(&&*parameter.base_type_name)
        });
        integers.map(|(index, _)| self.known(index, None))
    }
}
