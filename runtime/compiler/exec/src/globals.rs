//! Program-scope variables: their initial values, and the one block in which an executable keeps them.

use std::alloc::{self, Layout};
use std::ptr::NonNull;
use std::slice;

use clforge_ir::{Error, Module, Result, limits};
use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;

/// What a new block holds. All that is not mentioned is zero.
#[derive(Clone, Serialize, Deserialize)]
pub struct Image {
    size: usize,
    align: usize,
    /// Bytes, by their offset.
    values: Vec<(usize, ByteBuf)>,
    /// The offset of each pointer, and the offset that it points to.
    pointers: Vec<(usize, i64)>,
}

impl Image {
    pub fn of(module: &Module) -> Result<Self> {
        let (offsets, size) = module.block_layout();
        limits::check_size("the program-scope variables", size as usize, limits::GLOBAL_VARIABLE_BYTES)?;
        let mut image = Self { size: size as usize, align: 1, values: Vec::new(), pointers: Vec::new() };
        for (global, offset) in module.globals.iter().zip(&offsets) {
            let Some(offset) = *offset else { continue };
            image.align = image.align.max(global.align as usize);
            image.values.push((offset as usize, ByteBuf::from(&*global.initial)));
            for relocation in &global.relocations {
                let target = offsets[relocation.target.0 as usize].expect("the block holds all that it points to");
                image.pointers.push(((offset + relocation.offset) as usize, target as i64 + relocation.addend));
            }
        }
        Ok(image)
    }

    pub fn size(&self) -> usize {
        self.size
    }
}

pub struct Block {
    start: NonNull<u8>,
    layout: Layout,
}

// SAFETY: once it is made, only kernels touch the block, and their races are the kernel author's affair.
unsafe impl Send for Block {}
// SAFETY: as above.
unsafe impl Sync for Block {}

impl Block {
    pub fn new(image: &Image) -> Result<Self> {
        let layout = Layout::from_size_align(image.size.max(1), image.align).map_err(Error::internal)?;
        // SAFETY: the size is not zero.
        let start = NonNull::new(unsafe { alloc::alloc_zeroed(layout) });
        let block =
            Self { start: start.ok_or_else(|| Error::internal("no memory for program-scope variables"))?, layout };
        // SAFETY: the allocation is initialised, and nothing else knows of it yet.
        let bytes = unsafe { slice::from_raw_parts_mut(block.address(), image.size) };
        let mut write = |offset: usize, value: &[u8]| {
            let place = bytes.get_mut(offset..).and_then(|rest| rest.get_mut(..value.len()));
            place
                .map(|place| place.copy_from_slice(value))
                .ok_or_else(|| Error::internal("a value outgrows its variable"))
        };
        image.values.iter().try_for_each(|(offset, value)| write(*offset, value))?;
        for &(offset, target) in &image.pointers {
            write(offset, &(block.address() as u64).wrapping_add_signed(target).to_ne_bytes())?;
        }
        Ok(block)
    }

    pub fn address(&self) -> *mut u8 {
        self.start.as_ptr()
    }
}

impl Drop for Block {
    fn drop(&mut self) {
        // SAFETY: `new` allocated it with this layout.
        unsafe { alloc::dealloc(self.address(), self.layout) }
    }
}
