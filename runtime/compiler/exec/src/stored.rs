//! What program binaries and cache entries share: digests, and an envelope that shows damage.
//!
//! An envelope is 8 bytes of magic, a 32-bit format version, the XXH3-128 of the contents (both little-endian), and the
//! contents in postcard's encoding.

use std::fmt;
use std::hash::{Hash, Hasher};

use clforge_ir::{Error, Result};
use postcard::ser_flavors::Flavor;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::{Xxh3Default, xxh3_128};

/// Stands for some data. A cache key must also cover the identity of the stage that makes its entry.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Digest(u128);

impl Digest {
    pub fn of(data: impl Hash) -> Self {
        let mut sink = Sink(Xxh3Default::new());
        data.hash(&mut sink);
        sink.digest()
    }

    pub fn to_bytes(self) -> [u8; 16] {
        self.0.to_le_bytes()
    }
}

impl fmt::Display for Digest {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{:032x}", self.0)
    }
}

/// Takes the bytes of a value. Its methods stay calls, or the code for every field of every type would repeat them.
struct Sink<T>(T);

impl Sink<Xxh3Default> {
    #[inline(never)]
    fn digest(&self) -> Digest {
        Digest(self.0.digest128())
    }
}

impl Hasher for Sink<Xxh3Default> {
    #[inline(never)]
    fn write(&mut self, bytes: &[u8]) {
        self.0.update(bytes);
    }

    fn finish(&self) -> u64 {
        self.0.digest()
    }
}

impl Flavor for Sink<Vec<u8>> {
    type Output = Vec<u8>;

    #[inline(never)]
    fn try_extend(&mut self, bytes: &[u8]) -> postcard::Result<()> {
        self.0.extend_from_slice(bytes);
        Ok(())
    }

    fn try_push(&mut self, byte: u8) -> postcard::Result<()> {
        self.try_extend(&[byte])
    }

    fn finalize(self) -> postcard::Result<Vec<u8>> {
        Ok(self.0)
    }
}

/// A value in postcard's encoding, without an envelope.
pub fn encode(value: &impl Serialize) -> Result<Vec<u8>> {
    postcard::serialize_with_flavor(value, Sink(Vec::new())).map_err(Error::internal)
}

/// One kind of stored thing.
pub struct Format {
    pub magic: [u8; 8],
    pub version: u32,
}

/// Why an envelope would not open.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum Unreadable {
    #[error("was not made by clforge")]
    Foreign,
    #[error("has format {0}, which this release of clforge does not know")]
    Version(u32),
    #[error("is cut short or damaged")]
    Damaged,
}

impl Format {
    pub fn seal(&self, contents: &impl Serialize) -> Result<Vec<u8>> {
        encode(contents).map(|contents| self.wrap(&contents))
    }

    pub fn open<T: DeserializeOwned>(&self, bytes: &[u8]) -> Result<T, Unreadable> {
        postcard::from_bytes(self.contents(bytes)?).map_err(|_| Unreadable::Damaged)
    }

    fn wrap(&self, contents: &[u8]) -> Vec<u8> {
        [&self.magic[..], &self.version.to_le_bytes(), &xxh3_128(contents).to_le_bytes(), contents].concat()
    }

    fn contents<'b>(&self, bytes: &'b [u8]) -> Result<&'b [u8], Unreadable> {
        let bytes = bytes.strip_prefix(&self.magic).ok_or(Unreadable::Foreign)?;
        let (version, bytes) = bytes.split_first_chunk().ok_or(Unreadable::Damaged)?;
        let (checksum, contents) = bytes.split_first_chunk().ok_or(Unreadable::Damaged)?;
        match u32::from_le_bytes(*version) {
            version if version != self.version => Err(Unreadable::Version(version)),
            _ if u128::from_le_bytes(*checksum) != xxh3_128(contents) => Err(Unreadable::Damaged),
            _ => Ok(contents),
        }
    }
}
