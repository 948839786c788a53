//! The front end's work on one source, through the cache.

use clforge_exec::cache::{Cache, Entry};
use clforge_frontend::{Header, Options, Source, Unit, check_source_size};
use clforge_ir::Result;
use serde::{Deserialize, Serialize};

use super::keys;
use crate::llc;

#[derive(Serialize, Deserialize)]
struct Translation(Unit);

impl Entry for Translation {
    fn is_current(&self) -> bool {
        self.0.is_current()
    }

    fn is_repeatable(&self) -> bool {
        self.0.is_repeatable()
    }
}

pub(super) fn translate(source: Source, options: &Options, headers: &[Header]) -> Result<Unit> {
    check_source_size(source, headers)?;
    let run = || clforge_frontend::translate(source, &options.front_end, headers, llc::prepare).map(Translation);
    Ok(Cache::from_environment().get_or_make(keys::translation(source, &options.front_end, headers), run)?.0)
}
