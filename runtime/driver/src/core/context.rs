//! Contexts, which also own shared virtual memory.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::sync::{Arc, Mutex};

use super::callbacks::Destructors;
use super::device::Device;
use super::storage::{Spares, Storage};
use crate::object::{Header, Kind, Object, counted_object};
use crate::sync::lock;

pub type ErrorCallback = Box<dyn Fn(&str) + Send + Sync>;

#[repr(C)]
pub struct Context {
    header: Header,
    pub devices: Vec<Arc<Device>>,
    pub properties: Vec<isize>,
    on_error: Option<ErrorCallback>,
    /// By address.
    /// By address, with whether kernels may write there.
    shared_memory: Mutex<BTreeMap<usize, (Storage, bool)>>,
    pub spares: Spares,
    pub destructors: Destructors,
}
counted_object!(Context);

impl Context {
    pub fn new(devices: Vec<Arc<Device>>, properties: Vec<isize>, on_error: Option<ErrorCallback>) -> Arc<Self> {
        let (shared_memory, spares, destructors) = Default::default();
        Arc::new(Self {
            header: Header::new(Kind::Context),
            devices,
            properties,
            on_error,
            shared_memory,
            spares,
            destructors,
        })
    }

    pub fn has(&self, device: &Device) -> bool {
        self.devices.iter().any(|member| member.is(device))
    }

    /// Tells the host program of an error that a code cannot describe.
    pub fn report(&self, message: &str) {
        match &self.on_error {
            Some(callback) => callback(message),
            None => drop(writeln!(io::stderr(), "clforge: {message}")),
        }
    }

    /// Keeps `storage` as shared virtual memory, and returns its address.
    pub fn add_shared(&self, storage: Storage, writable: bool) -> usize {
        let address = storage.address();
        lock(&self.shared_memory).insert(address, (storage, writable));
        address
    }

    pub fn free_shared(&self, address: usize) {
        let _freed_outside_the_lock = lock(&self.shared_memory).remove(&address);
    }

    /// The address, size and writability of each shared allocation.
    pub fn shared_allocations(&self) -> Vec<(usize, usize, bool)> {
        lock(&self.shared_memory)
            .iter()
            .map(|(&address, (storage, writable))| (address, storage.size(), *writable))
            .collect()
    }

    /// The bytes from `address` to the end of the shared allocation that it lies in, if there is one and it is not
    /// far from the start.
    pub fn shared_bytes_from(&self, address: usize) -> Option<usize> {
        let allocations = lock(&self.shared_memory);
        let (start, (storage, _)) = allocations.range(..=address).next_back()?;
        // A kernel may index backwards, further than the bytes ahead would suggest that it can.
        storage.size().checked_sub(address - start).filter(|&left| left > 0 && address - start <= 1 << 29)
    }
}
