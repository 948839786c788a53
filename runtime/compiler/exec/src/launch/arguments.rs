//! A launch's arguments, laid out as compiled code reads them.

use std::mem::offset_of;

use clforge_abi::entry::{ALIGNMENT, argument_alignment, argument_offsets};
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
        /// Whether it is the host's own memory, which the system may protect against writes.
        is_lent: bool,
        allocation: Allocation,
    },
    /// Bytes of local memory.
    Local(usize),
    Image(ImageDescriptor),
    Sampler(u32),
}

/// All the memory that a kernel may reach from a pointer, before it as well as after it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Allocation {
    pub start: usize,
    pub size: usize,
}

impl Allocation {
    /// That of a pointer to any of the host's memory.
    pub const UNKNOWN: Self = Self { start: 0, size: usize::MAX };

    fn overlaps(self, other: Self) -> bool {
        let end = |allocation: Self| allocation.start.saturating_add(allocation.size);
        self.start.max(other.start) < end(self).min(end(other))
    }
}

impl Argument<'_> {
    /// Memory that is a whole allocation, and that the kernel may write.
    pub fn buffer(address: *mut u8, size: usize) -> Self {
        Self::Memory {
            address,
            size,
            writable: true,
            is_lent: false,
            allocation: Allocation { start: address.addr(), size },
        }
    }
}

pub(super) struct Arguments {
    bytes: AlignedBytes,
    places: SmallVec<[std::ops::Range<u32>; 8]>,
    pub local_bytes: u64,
    pub small: bool,
    pub disjoint: bool,
}

/// Zeroed bytes at an aligned address. Those that need more than a word's alignment are on the heap, so they never move.
struct AlignedBytes {
    words: SmallVec<[u64; 12]>,
    /// The words before the first aligned one.
    padding: usize,
}

impl AlignedBytes {
    fn new(length: usize, alignment: usize) -> Self {
        if alignment <= size_of::<u64>() {
            return Self { words: smallvec::smallvec![0; length.div_ceil(8)], padding: 0 };
        }
        let mut words = SmallVec::<[u64; 12]>::new();
        words.resize((length + alignment).div_ceil(8).max(words.inline_size() + 1), 0);
        Self { padding: words.as_ptr().addr().wrapping_neg() % alignment / 8, words }
    }

    fn get(&self) -> &[u8] {
        bytemuck::cast_slice(&self.words[self.padding..])
    }

    fn get_mut(&mut self) -> &mut [u8] {
        bytemuck::cast_slice_mut(&mut self.words[self.padding..])
    }
}

impl Arguments {
    pub fn new<'a>(signature: &KernelSignature, arguments: impl IntoIterator<Item = Argument<'a>>) -> Self {
        let places: SmallVec<_> =
            argument_offsets(signature).map(|place| place.start as u32..place.end as u32).collect();
        let length = places.last().map_or(0, |last: &std::ops::Range<u32>| last.end as usize);
        let alignment = signature.parameters.iter().map(|parameter| argument_alignment(parameter.kind)).max();
        let bytes = AlignedBytes::new(length, alignment.unwrap_or(1));
        let mut this = Self { bytes, places, local_bytes: 0, small: true, disjoint: true };
        let mut objects: SmallVec<[(Allocation, bool); 8]> = SmallVec::new();
        for (place, argument) in this.places.iter().zip(arguments) {
            let place = &mut this.bytes.get_mut()[place.start as usize..place.end as usize];
            let mut put = |bytes: &[u8]| {
                let length = bytes.len().min(place.len());
                place[..length].copy_from_slice(&bytes[..length]);
            };
            match argument {
                Argument::Value(bytes) => put(bytes),
                Argument::Sampler(bits) => put(&bits.to_ne_bytes()),
                Argument::Memory { address, writable, allocation, .. } => {
                    put(&address.expose_provenance().to_ne_bytes());
                    objects.push((allocation, writable));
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
                    objects.push((Allocation { start: image.data.addr(), size: size as usize }, true));
                }
            }
        }
        for (n, &(allocation, writable)) in objects.iter().enumerate() {
            this.small &= allocation.size as u64 <= SMALL_BYTES;
            this.disjoint &=
                !objects[..n].iter().any(|&(other, also)| (writable || also) && allocation.overlaps(other));
        }
        this
    }

    pub fn address(&self) -> *const u8 {
        self.bytes.get().as_ptr()
    }

    fn known(&self, index: usize, field: Option<u32>) -> KnownArgument {
        let place = &self.places[index];
        let place = field.map_or(place.clone(), |offset| place.start + offset..place.start + offset + 4);
        let bytes = &self.bytes.get()[place.start as usize..place.end as usize];
        KnownArgument { index, field, bits: bytes.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte)) }
    }

    /// The values that code may take for constants, and how many of them, from the first, are formats and samplers.
    ///
    /// Code that does not know those is many times slower. Integers give loops their bounds and arrays their strides.
    pub fn constants(&self, signature: &KernelSignature) -> (Vec<KnownArgument>, usize) {
        const FORMAT: [usize; 2] =
            [offset_of!(ImageDescriptor, channel_order), offset_of!(ImageDescriptor, channel_type)];
        let (mut known, mut formats) = (Vec::new(), 0);
        for (index, parameter) in signature.parameters.iter().enumerate() {
            let mut add_format = |field| {
                known.insert(formats, self.known(index, field));
                formats += 1;
            };
            match parameter.kind {
                ParameterKind::Image(_) => FORMAT.iter().for_each(|&offset| add_format(Some(offset as u32))),
                ParameterKind::Sampler => add_format(None),
                ParameterKind::Value { lanes: 1, .. }
                    if !matches!(&*parameter.base_type_name, "float" | "double" | "half") =>
                {
                    known.push(self.known(index, None));
                }
                ParameterKind::Value { lanes: lanes @ 2..=4, .. }
                    if parameter.base_type_name.trim_start_matches('u').starts_with("int") =>
                {
                    known.extend((0..u32::from(lanes)).map(|lane| self.known(index, Some(4 * lane))));
                }
                _ => {}
            }
        }
        (known, formats)
    }
}
