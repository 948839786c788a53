//! The one platform.

use std::sync::{Arc, LazyLock};

use super::device::Device;
use crate::object::{Header, Kind, Object};

#[repr(C)]
pub struct Platform {
    header: Header,
}

// SAFETY: the header is the only field.
unsafe impl Object for Platform {
    const KIND: Kind = Kind::Platform;
}

pub static PLATFORM: Platform = Platform { header: Header::new(Kind::Platform) };

impl Platform {
    /// Never dropped, so that the driver works in the host's exit handlers.
    pub fn device(&self) -> &'static Device {
        static ROOT: LazyLock<Arc<Device>> = LazyLock::new(Device::root);
        &ROOT
    }
}
