//! What program binaries and cache entries share: digests, and an envelope that shows damage.
//!
//! An envelope is 8 bytes of magic, a 32-bit format version, the XXH3-128 of the contents (both little-endian), and the
//! contents in postcard's encoding.

use std::fmt;
use std::hash::Hash;

use clforge_ir::{Error, Result};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::{Xxh3Default, xxh3_128};

/// Stands for some data. A cache key must also cover the identity of the stage that makes its entry.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Digest(u128);

impl Digest {
    pub fn of(data: impl Hash) -> Self {
        let mut hasher = Xxh3Default::new();
        data.hash(&mut hasher);
        Self(hasher.digest128())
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
        let contents = postcard::to_allocvec(contents).map_err(Error::internal)?;
        Ok([&self.magic[..], &self.version.to_le_bytes(), &xxh3_128(&contents).to_le_bytes(), &contents].concat())
    }

    pub fn open<T: DeserializeOwned>(&self, bytes: &[u8]) -> Result<T, Unreadable> {
        let bytes = bytes.strip_prefix(&self.magic).ok_or(Unreadable::Foreign)?;
        let (version, bytes) = bytes.split_first_chunk().ok_or(Unreadable::Damaged)?;
        let (checksum, contents) = bytes.split_first_chunk().ok_or(Unreadable::Damaged)?;
        match u32::from_le_bytes(*version) {
            version if version != self.version => Err(Unreadable::Version(version)),
            _ if u128::from_le_bytes(*checksum) != xxh3_128(contents) => Err(Unreadable::Damaged),
            _ => postcard::from_bytes(contents).map_err(|_| Unreadable::Damaged),
        }
    }
}
