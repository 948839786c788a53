//! The allocations of a context that kernels reach by address, and not through a memory object.

use std::collections::BTreeMap;
use std::sync::Mutex;

use clforge_compiler::launch::Allocation;

use super::storage::Storage;
use crate::sync::lock;

#[derive(Clone, Copy)]
pub struct Shared {
    pub start: usize,
    pub size: usize,
    /// Whether kernels may write there.
    pub writable: bool,
}

impl Shared {
    /// The bytes from `address`, which lies in the allocation, to its end.
    pub fn bytes_from(&self, address: usize) -> usize {
        self.start + self.size - address
    }
}

impl From<Shared> for Allocation {
    fn from(Shared { start, size, .. }: Shared) -> Self {
        Self { start, size }
    }
}

/// By address.
#[derive(Default)]
pub struct SharedMemory(Mutex<BTreeMap<usize, (Shared, Storage)>>);

impl SharedMemory {
    /// Returns the address.
    pub fn add(&self, storage: Storage, writable: bool) -> usize {
        let shared = Shared { start: storage.address(), size: storage.size(), writable };
        lock(&self.0).insert(shared.start, (shared, storage));
        shared.start
    }

    pub fn free(&self, address: usize) {
        let _freed_outside_the_lock = lock(&self.0).remove(&address);
    }

    /// The allocation that `address` lies in.
    pub fn find(&self, address: usize) -> Option<Shared> {
        let below = lock(&self.0).range(..=address).next_back().map(|(_, (shared, _))| *shared);
        below.filter(|shared| address - shared.start < shared.size)
    }

    /// The bytes from `address` to the end of the allocation that it lies in.
    pub fn bytes_from(&self, address: usize) -> Option<usize> {
        self.find(address).map(|shared| shared.bytes_from(address))
    }

    pub fn all(&self) -> Vec<Shared> {
        lock(&self.0).values().map(|(shared, _)| *shared).collect()
    }
}
