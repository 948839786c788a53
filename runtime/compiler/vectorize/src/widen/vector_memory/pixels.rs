//! Moves records of three or four bytes, such as pixels, as one 32-bit word for each lane. Shifts then reach their fields,
//! at a fraction of the cost of shuffling bytes across a register. It needs accesses under a mask of bytes.

use clforge_ir::shuffles::shuffle;
use clforge_ir::{Access, Binary, Cast, Compare, Type, Value};

use super::VectorMemory;

/// The bytes among which a shuffle is cheap.
const BLOCK: usize = 16;

/// Consecutive records, one for each lane.
#[derive(Clone, Copy)]
pub struct Pixels {
    pub access: Access,
    pub address: Value,
    /// 3 or 4.
    pub bytes: usize,
    /// A word in which the bytes of a record that are accessed are all ones.
    pub wanted: u32,
}

impl VectorMemory<'_, '_> {
    pub fn load_pixels(&mut self, pixels: Pixels, mask: Option<Value>) -> Value {
        let (lanes, mask) = (usize::from(self.lanes), self.byte_mask(pixels, mask));
        let loaded = self.load_vector(pixels.access, self.bytes_type(), pixels.address, Some(mask));
        let words = self.as_words(loaded);
        if pixels.bytes == 4 {
            return words;
        }
        let blocks = shuffle(self.b, [words; 2], (0..lanes).map(|word| word / 4 * 3 + word % 4));
        let blocks = self.as_bytes(blocks);
        let spread = shuffle(self.b, [blocks; 2], (0..4 * lanes).map(|byte| byte - byte % BLOCK / 4));
        self.as_words(spread)
    }

    pub fn store_pixels(&mut self, pixels: Pixels, words: Value, mask: Option<Value>) {
        let (bytes, mask) = (self.close_up(words, pixels.bytes), self.byte_mask(pixels, mask));
        self.store_vector(pixels.access, pixels.address, bytes, Some(mask));
    }

    /// The first `kept` bytes of each word, end to end. What follows them is of no meaning.
    fn close_up(&mut self, words: Value, kept: usize) -> Value {
        let (lanes, bytes) = (usize::from(self.lanes), self.as_bytes(words));
        if kept == 4 {
            return bytes;
        }
        let within = |byte: usize| byte / BLOCK * BLOCK + (byte % BLOCK + byte % BLOCK / 3).min(BLOCK - 1);
        let blocks = shuffle(self.b, [bytes; 2], (0..4 * lanes).map(within));
        let blocks = self.as_words(blocks);
        let closed = shuffle(self.b, [blocks; 2], (0..lanes).map(|word| (word + word / 3).min(lanes - 1)));
        self.as_bytes(closed)
    }

    fn byte_mask(&mut self, Pixels { bytes, wanted, .. }: Pixels, mask: Option<Value>) -> Value {
        let (ty, lanes) = (Type::BOOL.with_lanes(4 * self.lanes), usize::from(self.lanes));
        let is_wanted = |byte: usize| u64::from(byte < lanes * bytes && wanted >> (byte % bytes * 8) & 1 != 0);
        let wanted = self.b.lanes(ty, &(0..4 * lanes).map(is_wanted).collect::<Vec<_>>());
        let Some(mask) = mask else { return wanted };
        let words = self.b.resize(mask, Type::I32.with_lanes(self.lanes), true);
        let active = self.close_up(words, bytes);
        let active = self.b.compare_with(Compare::SLt, active, 0);
        self.b.binary(Binary::And, active, wanted)
    }

    fn bytes_type(&self) -> Type {
        Type::I8.with_lanes(4 * self.lanes)
    }

    fn as_bytes(&mut self, words: Value) -> Value {
        self.b.cast(Cast::Bits, words, self.bytes_type())
    }

    fn as_words(&mut self, bytes: Value) -> Value {
        self.b.cast(Cast::Bits, bytes, Type::I32.with_lanes(self.lanes))
    }
}
