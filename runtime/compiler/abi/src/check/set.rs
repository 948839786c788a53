//! The choice among checked mode's checks.

use std::io::Write;
use std::str::FromStr;
use std::sync::LazyLock;

use serde::{Deserialize, Serialize};

/// The checks that are made beside the basic ones. The default has none.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct CheckSet {
    /// Races on global memory, and those that a barrier with the wrong flags leaves.
    pub races: bool,
    /// Uses of private and global values that nothing wrote.
    pub uninitialised: bool,
    /// Subscripts that leave one row of an array, or an array in a struct.
    pub arrays: bool,
    /// Image coordinates out of range.
    pub images: bool,
    /// Operations that make a NaN or an infinity from finite values.
    pub nan: bool,
}

impl CheckSet {
    /// Every check that no correct program fails.
    pub const USUAL: Self = Self { races: true, uninitialised: true, arrays: true, images: true, nan: false };

    /// What `CLFORGE_CHECK` asks of every program. 1 means the usual checks, and so does a list that cannot be read.
    pub fn from_environment() -> Option<Self> {
        static SET: LazyLock<Option<CheckSet>> = LazyLock::new(|| {
            let value = std::env::var_os("CLFORGE_CHECK").filter(|value| !value.is_empty() && value != "0")?;
            let listed = Some(value).filter(|value| value != "1").map(|list| list.to_string_lossy().parse());
            if let Some(Err(why)) = &listed {
                let _ = writeln!(std::io::stderr(), "clforge: in CLFORGE_CHECK, {why}, so the usual checks are made");
            }
            Some(listed.and_then(Result::ok).unwrap_or(CheckSet::USUAL))
        });
        *SET
    }
}

/// Reads names that commas separate.
impl FromStr for CheckSet {
    type Err = String;

    fn from_str(list: &str) -> Result<Self, String> {
        let mut set = Self::default();
        for name in list.split(',') {
            match name {
                "basic" => {}
                "races" => set.races = true,
                "uninitialised" | "uninitialized" => set.uninitialised = true,
                "arrays" => set.arrays = true,
                "images" => set.images = true,
                "nan" | "all" => set = Self { nan: true, ..Self::USUAL },
                _ => {
                    return Err(format!(
                        "`{name}` is none of basic, races, uninitialised, arrays, images, nan and all"
                    ));
                }
            }
        }
        Ok(set)
    }
}
