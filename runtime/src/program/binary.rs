//! Program binaries, and which devices they fit.

use crate::device::OWN_DRIVER;
use crate::{Device, KnownLayout, Result};

/// A driver's binary, with what it was made for.
#[derive(Clone, Debug)]
pub(super) struct Binary {
    pub device: String,
    pub driver: String,
    pub bytes: Vec<u8>,
    /// What is known of its types without a compiler.
    pub layouts: Vec<KnownLayout>,
}

impl Binary {
    pub fn new(device: &Device, bytes: Vec<u8>) -> Result<Self> {
        let driver = format!("{} {}", device.platform()?.name()?, device.driver_version()?);
        Ok(Self { device: device.name()?, driver, bytes, layouts: Vec::new() })
    }

    /// A binary of clforge's own, which its device takes on any machine.
    pub fn portable(bytes: &[u8], layouts: Vec<KnownLayout>) -> Self {
        Self { device: String::new(), driver: OWN_DRIVER.to_owned(), bytes: bytes.to_vec(), layouts }
    }

    /// Another driver's binary is never tried: not every driver survives one.
    pub fn fits(&self, device: &Device) -> bool {
        if self.driver == OWN_DRIVER {
            return device.is_clforge();
        }
        Self::new(device, Vec::new()).is_ok_and(|here| here.device == self.device && here.driver == self.driver)
    }
}
