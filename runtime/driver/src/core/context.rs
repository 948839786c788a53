//! Contexts.

use std::sync::Arc;

use super::callbacks::Destructors;
use super::device::Device;
use super::shared::SharedMemory;
use super::storage::Spares;
use crate::object::{Header, Kind, Object, counted_object};

pub type ErrorCallback = Box<dyn Fn(&str) + Send + Sync>;

#[repr(C)]
pub struct Context {
    header: Header,
    pub devices: Vec<Arc<Device>>,
    pub properties: Vec<isize>,
    on_error: Option<ErrorCallback>,
    pub shared: SharedMemory,
    pub spares: Arc<Spares>,
    pub destructors: Destructors,
}
counted_object!(Context);

impl Context {
    /// There is at least one device.
    pub fn new(devices: Vec<Arc<Device>>, properties: Vec<isize>, on_error: Option<ErrorCallback>) -> Arc<Self> {
        clforge_compiler::expect_build();
        let (spares, destructors) = Default::default();
        let shared = SharedMemory::new(Arc::clone(&spares));
        Arc::new(Self {
            header: Header::under(&*devices[0], Kind::Context),
            devices,
            properties,
            on_error,
            shared,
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
            None => clforge_guest::write_stream(libc::STDERR_FILENO, format!("clforge: {message}\n").as_bytes()),
        }
    }
}
