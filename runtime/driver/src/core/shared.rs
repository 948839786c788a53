//! The allocations of a context that kernels reach by address: shared virtual memory, unified shared memory, and
//! buffers that have a device address.

use std::collections::BTreeMap;
use std::mem;
use std::sync::atomic::{Ordering, fence};
use std::sync::{Arc, LazyLock, Mutex, OnceLock};

use clforge_compiler::launch::Allocation;
use clforge_generated::{MemAllocFlagsIntel, UnifiedSharedMemoryTypeIntel};
use smallvec::SmallVec;

use super::device::Device;
use super::scheduler::{NAP, scheduler};
use super::storage::{Spares, Storage};
use crate::sync::{Signal, lock};

/// Notified whenever a command lets go of its [`Uses`].
static RELEASED: LazyLock<Signal> = LazyLock::new(Signal::default);

/// One allocation. The commands that use it keep its bytes alive, even if the host frees it too early.
pub struct Shared {
    pub start: usize,
    pub size: usize,
    /// Whether kernels may write there.
    pub writable: bool,
    pub kind: Kind,
    /// Taken only when this is dropped.
    storage: Option<Storage>,
    spares: Arc<Spares>,
}

pub enum Kind {
    Virtual,
    Unified(Unified),
    Buffer,
}

/// What the host has asked for.
pub struct Unified {
    pub placement: UnifiedSharedMemoryTypeIntel,
    pub device: Option<Arc<Device>>,
    pub flags: MemAllocFlagsIntel,
}

impl Shared {
    /// The bytes from `address`, which lies in the allocation, to its end.
    pub fn bytes_from(&self, address: usize) -> usize {
        self.start + self.size - address
    }

    pub fn allocation(&self) -> Allocation {
        Allocation { start: self.start, size: self.size }
    }

    pub fn is_virtual(&self) -> bool {
        matches!(self.kind, Kind::Virtual)
    }

    pub fn unified(&self) -> Option<&Unified> {
        if let Kind::Unified(unified) = &self.kind { Some(unified) } else { None }
    }
}

impl Drop for Shared {
    fn drop(&mut self) {
        self.storage.take().into_iter().for_each(|storage| self.spares.keep(storage));
    }
}

/// Held by each command that may use any allocation, and was enqueued between one blocking free and the next. An epoch
/// holds the next one, so when it ends, all earlier ones have.
#[derive(Default)]
struct Epoch {
    next: OnceLock<Arc<Epoch>>,
}

pub struct SharedMemory {
    by_address: Mutex<BTreeMap<usize, Arc<Shared>>>,
    epoch: Mutex<Arc<Epoch>>,
    spares: Arc<Spares>,
}

impl SharedMemory {
    pub fn new(spares: Arc<Spares>) -> Self {
        Self { by_address: Mutex::default(), epoch: Mutex::default(), spares }
    }

    pub fn add(&self, storage: Storage, writable: bool, kind: Kind) -> Arc<Shared> {
        let (start, size, spares) = (storage.address(), storage.size(), Arc::clone(&self.spares));
        let shared = Arc::new(Shared { start, size, writable, kind, storage: Some(storage), spares });
        lock(&self.by_address).insert(start, Arc::clone(&shared));
        shared
    }

    /// Forgets the allocation that starts at `address`, if there is one and it is of the right kind.
    pub fn remove(&self, address: usize, is_right: impl Fn(&Shared) -> bool) -> Option<Arc<Shared>> {
        let mut all = lock(&self.by_address);
        all.get(&address).is_some_and(|shared| is_right(shared)).then(|| all.remove(&address))?
    }

    /// Frees an allocation that has been removed, and waits for the commands so far that may use it.
    pub fn free_after_use(&self, shared: Arc<Shared>) {
        let past = {
            let mut current = lock(&self.epoch);
            let past = mem::take(&mut *current);
            past.next.get_or_init(|| Arc::clone(&current));
            Arc::downgrade(&past)
        };
        let is_unused = || Arc::strong_count(&shared) == 1 && past.strong_count() == 0;
        while !is_unused() {
            scheduler().recover_or_stand_in();
            scheduler().while_asleep(|| RELEASED.sleep(Some(NAP), is_unused));
        }
        // What the commands wrote before they let go is to be seen after this.
        fence(Ordering::Acquire);
    }

    /// The allocation that `address` lies in.
    pub fn find(&self, address: usize) -> Option<Arc<Shared>> {
        let all = lock(&self.by_address);
        let (_, below) = all.range(..=address).next_back()?;
        (address - below.start < below.size).then(|| Arc::clone(below))
    }

    /// The address, size and writability of each allocation.
    pub fn extents(&self) -> Vec<(usize, usize, bool)> {
        lock(&self.by_address).values().map(|shared| (shared.start, shared.size, shared.writable)).collect()
    }
}

/// The allocations that one command uses. Most commands use none, and then this costs nothing.
#[derive(Default)]
pub struct Uses(Option<Box<Held>>);

#[derive(Default)]
struct Held {
    allocations: SmallVec<[Arc<Shared>; 4]>,
    epoch: Option<Arc<Epoch>>,
}

impl Uses {
    /// Adds the allocation that `address` lies in, and returns it.
    pub fn add(&mut self, memory: &SharedMemory, address: usize) -> Option<&Shared> {
        let found = memory.find(address)?;
        let allocations = &mut self.0.get_or_insert_default().allocations;
        allocations.push(found);
        allocations.last().map(Arc::as_ref)
    }

    /// For a kernel that may reach any allocation through pointers in memory.
    pub fn add_all(&mut self, memory: &SharedMemory) {
        self.0.get_or_insert_default().epoch = Some(Arc::clone(&lock(&memory.epoch)));
    }
}

impl Drop for Uses {
    #[inline]
    fn drop(&mut self) {
        if self.0.take().is_some() {
            RELEASED.notify();
        }
    }
}
