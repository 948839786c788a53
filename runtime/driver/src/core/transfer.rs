//! Copies and fills. Large ones use every worker, and the largest write past the cache.

use std::ptr;

use clforge_compiler::launch::Workers;

use super::region::Region;
use crate::os;

/// Below this, one thread is done before another could be woken.
const PARALLEL_FROM: usize = 512 << 10;
/// The least that a worker takes at once. A multiple of every pattern's size.
const PIECE: usize = 64 << 10;
/// The largest fill pattern, `long16`.
pub const MAX_PATTERN: usize = 128;
const LINE: usize = 64;

/// A fill pattern, repeated so that a whole block of it can be read from any point of its period.
#[derive(Clone, Copy)]
pub struct Pattern([u8; 2 * MAX_PATTERN]);

impl Pattern {
    /// `None` unless the size is a power of two, and at most [`MAX_PATTERN`].
    pub fn new(bytes: &[u8]) -> Option<Self> {
        let fits = bytes.len().is_power_of_two() && bytes.len() <= MAX_PATTERN;
        fits.then(|| Self(std::array::from_fn(|index| bytes[index & (bytes.len() - 1)])))
    }
}

/// Copies between regions of the same extent.
///
/// # Safety
///
/// `from` may be read and `to` written. They do not overlap, unless they are the same.
pub unsafe fn copy(workers: &impl Workers, from: Region, to: Region) {
    // A host may read a buffer into the very memory that it has lent to it.
    if from.start == to.start && from.span() == to.span() {
        return;
    }
    to.mark_written();
    let streaming = outgrows_cache(2 * to.bytes());
    for_each_run(workers, [from, to], |[from, to], size| {
        let (from, to) = (from as *const u8, to as *mut u8);
        // SAFETY: the run lies in both regions.
        unsafe {
            let (head, body) = if streaming { streamable(to, size) } else { (size, 0) };
            ptr::copy(from, to, head);
            if head < size {
                stream(to.add(head), body, |offset| read_ahead(from.add(head + offset)));
                ptr::copy(from.add(head + body), to.add(head + body), size - head - body);
            }
        }
    });
}

/// Fills each row of `to` with repeats of `pattern`.
///
/// # Safety
///
/// `to` may be written, and its rows hold a whole number of patterns.
pub unsafe fn fill(workers: &impl Workers, to: Region, pattern: &Pattern) {
    to.mark_written();
    let streaming = outgrows_cache(to.bytes());
    for_each_run(workers, [to], |[to], size| {
        let to = to as *mut u8;
        let (head, body) = streamable(to, size);
        let (first, block) = (pattern.0.as_ptr(), &pattern.0[head..head + MAX_PATTERN]);
        // SAFETY: the run lies in the region, and neither end is longer than a block.
        unsafe {
            ptr::copy_nonoverlapping(first, to, head);
            if streaming {
                stream(to.add(head), body, |offset| block.as_ptr().add(offset % MAX_PATTERN));
            } else {
                let block = block.as_ptr().cast::<[u8; MAX_PATTERN]>().read();
                std::slice::from_raw_parts_mut(to.add(head).cast(), body / MAX_PATTERN).fill(block);
            }
            ptr::copy_nonoverlapping(block.as_ptr(), to.add(head + body), size - head - body);
        }
    });
}

/// Whether the start of so many bytes will have left the cache by the time that their end is reached.
fn outgrows_cache(bytes: usize) -> bool {
    bytes >= PARALLEL_FROM && bytes as u64 > os::processor().cache_size
}

/// Splits a run into the bytes before a cache line starts, and the whole blocks after that.
fn streamable(to: *mut u8, size: usize) -> (usize, usize) {
    let head = to.align_offset(LINE).min(size);
    (head, (size - head) / MAX_PATTERN * MAX_PATTERN)
}

/// Calls `run` with the starts and the size of contiguous runs that make up the regions, which have one extent.
#[inline]
fn for_each_run<const N: usize>(workers: &impl Workers, regions: [Region; N], run: impl Fn([usize; N], usize) + Sync) {
    let (rows, bytes) = (regions[0].rows(), regions[0].bytes());
    let packed = rows == 1 || regions.iter().all(Region::is_packed);
    if packed && bytes < PARALLEL_FROM {
        return run(regions.map(|region| region.start), bytes);
    }
    let row_bytes = regions[0].extent[0];
    let (units, grain) = if packed { (bytes, PIECE) } else { (rows, PIECE.div_ceil(row_bytes)) };
    let job = |part: std::ops::Range<u64>| {
        let part = part.start as usize..part.end as usize;
        match packed {
            true => run(regions.map(|region| region.start + part.start), part.len()),
            false => part.for_each(|row| run(regions.map(|region| region.row(row)), row_bytes)),
        }
    };
    if bytes < PARALLEL_FROM { job(0..units as u64) } else { workers.for_each(units as u64, grain as u64, &job) }
}

/// Starts to fetch what a copy from `source` will need soon, and returns `source`.
#[inline]
fn read_ahead(source: *const u8) -> *const u8 {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: a prefetch accepts any address.
    unsafe {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        _mm_prefetch(source.wrapping_add(32 * LINE).cast(), _MM_HINT_T0);
    }
    source
}

/// Writes `size` bytes, a cache line at a time from `source(offset)`, without reading `to` into the cache.
///
/// # Safety
///
/// `to` starts a line, `size` is a whole number of lines, and each line of source and target is valid.
#[cfg(target_arch = "x86_64")]
unsafe fn stream(to: *mut u8, size: usize, source: impl Fn(usize) -> *const u8) {
    use std::arch::x86_64::*;

    #[target_feature(enable = "avx512f")]
    unsafe fn whole_lines(to: *mut u8, size: usize, source: impl Fn(usize) -> *const u8) {
        for offset in (0..size).step_by(LINE) {
            // SAFETY: as for `stream`.
            unsafe { _mm512_stream_si512(to.add(offset).cast(), _mm512_loadu_si512(source(offset).cast())) };
        }
    }

    // SAFETY: the caller's contract. The fence orders these stores before the command is seen to end.
    unsafe {
        if is_x86_feature_detected!("avx512f") {
            whole_lines(to, size, source);
        } else {
            for offset in (0..size).step_by(size_of::<__m128i>()) {
                _mm_stream_si128(to.add(offset).cast(), _mm_loadu_si128(source(offset).cast()));
            }
        }
        _mm_sfence();
    }
}

/// Other processors notice a run of whole lines by themselves.
#[cfg(not(target_arch = "x86_64"))]
unsafe fn stream(to: *mut u8, size: usize, source: impl Fn(usize) -> *const u8) {
    for offset in (0..size).step_by(LINE) {
        // SAFETY: each line of source and target is valid.
        unsafe { ptr::copy_nonoverlapping(source(offset), to.add(offset), LINE) };
    }
}
