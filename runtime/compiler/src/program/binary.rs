//! Program binaries.
//!
//! Every later release must open format 1, so [`Contents`] never changes. What may change between releases travels
//! inside it as opaque bytes, which any other build of clforge ignores and makes again from the IR.

use std::sync::Arc;

use clforge_abi::DeviceKind;
use clforge_exec::stored::{Format, encode};
use clforge_frontend::suits_lock_step;
use clforge_ir::{Error, ErrorKind, Result, device_kind};
use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;

use super::BinaryType;
use super::keys::BUILD_ID;
use super::migration::migrate;
use super::prebuilt::Prebuilt;
use super::units::Units;

const FORMAT: Format = Format { magic: *b"CLFORGE\0", version: 1 };

#[derive(Serialize, Deserialize)]
struct Contents {
    binary_type: BinaryType,
    /// The front end's LLVM IR for each source.
    units: Vec<Arc<str>>,
    /// The build of clforge that wrote `prebuilt`.
    build: String,
    prebuilt: Option<ByteBuf>,
}

pub(super) fn seal(binary_type: BinaryType, units: &Units, prebuilt: Option<&Prebuilt>) -> Result<Vec<u8>> {
    let prebuilt = prebuilt.map(encode).transpose()?.map(ByteBuf::from);
    FORMAT.seal(&Contents { binary_type, units: units.texts().to_vec(), build: BUILD_ID.into(), prebuilt })
}

pub(super) fn open(bytes: &[u8]) -> Result<(BinaryType, Arc<Units>, Option<Arc<Prebuilt>>)> {
    let invalid = |why| Error::new(ErrorKind::InvalidBinary, format_args!("the program binary {why}"));
    let Contents { binary_type, units, build, prebuilt } = FORMAT.open(bytes).map_err(invalid)?;
    if device_kind() == DeviceKind::Gpu && !units.iter().all(|ir| suits_lock_step(ir)) {
        let why = "the program binary was built for the device as a CPU, and would not run in lock-step";
        return Err(Error::new(ErrorKind::InvalidBinary, why));
    }
    let prebuilt = prebuilt.filter(|_| build == BUILD_ID).and_then(|bytes| postcard::from_bytes(&bytes).ok());
    let suits =
        |prebuilt: &Arc<Prebuilt>| prebuilt.interface.kernels.iter().all(|kernel| kernel.device == device_kind());
    Ok((binary_type, Units::new(units.into_iter().map(migrate).collect()), prebuilt.filter(suits)))
}

/// The binary with a text of the caller's after its contents. A release that knows of no notes does not read that far.
pub fn with_binary_notes(binary: &[u8], notes: &str) -> Result<Vec<u8>> {
    FORMAT.seal(&(FORMAT.open::<Contents>(binary).map_err(Error::internal)?, notes))
}

/// The text that [`with_binary_notes`] added, if any.
pub fn binary_notes(binary: &[u8]) -> Option<String> {
    FORMAT.open::<(Contents, String)>(binary).ok().map(|(_, notes)| notes)
}
