//! The environment variables that steer any stage.

use std::io::{self, Write};
use std::sync::LazyLock;

use clforge_abi::DeviceKind;

/// The value of an environment variable, unless it is unset or empty. Safe to ask on the compiler's own threads.
pub fn setting(variable: &str) -> Option<String> {
    clforge_guest::variable(variable).map(|value| value.to_string_lossy().into_owned())
}

/// Whether an environment variable has any value but nothing or 0.
pub fn is_switched_on(variable: &str) -> bool {
    setting(variable).is_some_and(|value| value != "0")
}

/// What `CLFORGE_DEVICE_TYPE` has asked the device to act as.
#[inline]
pub fn device_kind() -> DeviceKind {
    static KIND: LazyLock<DeviceKind> =
        LazyLock::new(|| match setting("CLFORGE_DEVICE_TYPE").map(|text| text.trim().to_lowercase()).as_deref() {
            None | Some("cpu") => DeviceKind::Cpu,
            Some("gpu") => DeviceKind::Gpu,
            Some(other) => {
                let note =
                    format!("clforge: CLFORGE_DEVICE_TYPE is `{other}`, not `cpu` or `gpu`. The device stays a CPU.");
                _ = writeln!(io::stderr(), "{note}");
                DeviceKind::Cpu
            }
        });
    *KIND
}
