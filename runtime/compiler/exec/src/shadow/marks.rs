//! Which bytes of which buffers have been written.
//!
//! A buffer that is made without data gets a byte of marks for each of its own, which a kernel's stores set. The driver
//! tells of all other writes. Once all of a buffer has been written, its marks are freed.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use clforge_abi::check::CheckSet;

use super::pages::Pages;

static BY_ADDRESS: Mutex<BTreeMap<usize, Arc<Marks>>> = Mutex::new(BTreeMap::new());
/// Whether a program's own options have asked for the check.
static IS_WANTED: AtomicBool = AtomicBool::new(false);
/// Whether any buffer has had marks. Until then, nothing here takes a lock.
static IS_IN_USE: AtomicBool = AtomicBool::new(false);

#[derive(Debug)]
pub(crate) struct Marks {
    start: usize,
    pages: Pages,
    /// So many words at the start have been seen to be written.
    written_words: AtomicUsize,
}

fn all() -> MutexGuard<'static, BTreeMap<usize, Arc<Marks>>> {
    BY_ADDRESS.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Gives marks to the buffers that are made from now on.
pub(crate) fn want() {
    IS_WANTED.store(true, Ordering::Relaxed);
}

/// Notes a new buffer that nothing has written, if checked mode may ask. Call [`released`] before its memory is freed.
#[inline]
pub fn allocated(start: usize, size: usize) {
    if IS_WANTED.load(Ordering::Relaxed) || CheckSet::from_environment().is_some_and(|checks| checks.uninitialised) {
        // Without room for marks, the buffer counts as written.
        let Some(pages) = Pages::new(size) else { return };
        IS_IN_USE.store(true, Ordering::Relaxed);
        all().insert(start, Arc::new(Marks { start, pages, written_words: AtomicUsize::new(0) }));
    }
}

/// Forgets the buffer that starts here, if it has marks.
#[inline]
pub fn released(start: usize) {
    if are_kept() {
        all().remove(&start);
    }
}

/// Whether it is worth calling [`written`].
#[inline]
pub fn are_kept() -> bool {
    IS_IN_USE.load(Ordering::Relaxed)
}

/// Notes that these bytes, which may lie in any memory, have been written.
#[inline]
pub fn written(start: usize, size: usize) {
    if let Some(marks) = are_kept().then(|| holder(start)).flatten() {
        marks.set(start - marks.start, size);
    }
}

fn holder(address: usize) -> Option<Arc<Marks>> {
    let all = all();
    all.range(..=address)
        .next_back()
        .map(|(_, marks)| marks)
        .filter(|marks| address - marks.start < marks.pages.size())
        .cloned()
}

/// The marks of the buffer that holds an address, unless all of it has been written.
pub(crate) fn of(address: usize) -> Option<Arc<Marks>> {
    let marks = are_kept().then(|| holder(address)).flatten()?;
    if marks.are_all_set() {
        released(marks.start);
        return None;
    }
    Some(marks)
}

impl Marks {
    /// Where the marks of so many bytes of the buffer are, if it holds them all.
    pub fn address_for(&self, address: usize, size: usize) -> Option<usize> {
        let offset = address.checked_sub(self.start)?;
        (offset.checked_add(size)? <= self.pages.size()).then(|| self.pages.address() + offset)
    }

    fn words(&self) -> &[AtomicU64] {
        let first = std::ptr::with_exposed_provenance(self.pages.address());
        // SAFETY: a mapping is made of whole pages, which live as long as `self`. Kernels write them too, hence atomics.
        unsafe { std::slice::from_raw_parts(first, self.pages.size().div_ceil(8)) }
    }

    fn set(&self, offset: usize, size: usize) {
        let end = offset.saturating_add(size).min(self.pages.size());
        if end - offset == self.pages.size() {
            return released(self.start);
        }
        for (word, n) in self.words()[offset / 8..end.div_ceil(8)].iter().zip(offset / 8..) {
            match bytes_of_word(n, offset, end) {
                u64::MAX => word.store(u64::MAX, Ordering::Relaxed),
                some => _ = word.fetch_or(some, Ordering::Relaxed),
            }
        }
    }

    /// Goes on from where the last call stopped, so all calls together read each word about once.
    fn are_all_set(&self) -> bool {
        let (words, size) = (self.words(), self.pages.size());
        let lacks_some = |&n: &usize| !words[n].load(Ordering::Relaxed) & bytes_of_word(n, 0, size) != 0;
        let first_gap = (self.written_words.load(Ordering::Relaxed)..words.len()).find(lacks_some);
        first_gap.inspect(|&n| self.written_words.store(n, Ordering::Relaxed)).is_none()
    }
}

/// Ones for those bytes of the word with this number whose offsets lie in `start..end`.
fn bytes_of_word(n: usize, start: usize, end: usize) -> u64 {
    let below = |offset: usize| u64::MAX.checked_shr(64 - 8 * offset.saturating_sub(8 * n).min(8) as u32).unwrap_or(0);
    (below(end) & !below(start)).to_le()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_buffer_has_marks_until_its_last_byte_is_written() {
        want();
        let mut random = fastrand::Rng::with_seed(1);
        for size in 1..100 {
            let mut model = vec![false; size];
            let start = model.as_ptr().addr();
            allocated(start, size);
            while model.contains(&false) {
                let marks = of(start + random.usize(..size)).unwrap();
                let bytes = marks.words().iter().flat_map(|word| word.load(Ordering::Relaxed).to_ne_bytes());
                assert!(bytes.take(size).eq(model.iter().map(|&is_written| if is_written { 0xff } else { 0 })));
                let offset = random.usize(..size);
                let length = random.usize(..=(size - offset).min(20));
                written(start + offset, length);
                model[offset..][..length].fill(true);
            }
            assert!(of(start).is_none());
        }
    }
}
