//! The one platform.

use std::sync::{Arc, OnceLock};

use clforge_generated::sys::cl_icd_dispatch;

use super::device::Device;
use crate::object::{Header, Kind, Object};

#[repr(C)]
pub struct Platform {
    header: Header,
    device: OnceLock<Arc<Device>>,
}

// SAFETY: the header is the first field.
unsafe impl Object for Platform {
    const KIND: Kind = Kind::Platform;
}

impl Platform {
    /// Every other object comes from the platform, and gets its `dispatch` table.
    pub const fn new(dispatch: &'static cl_icd_dispatch) -> Self {
        Self { header: Header::new(Kind::Platform, dispatch), device: OnceLock::new() }
    }

    pub fn device(&self) -> &Device {
        self.device.get_or_init(|| Device::root(self))
    }
}
