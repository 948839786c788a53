//! The front end's work on one source, through the cache.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use clforge_exec::cache::{Cache, Entry};
use clforge_exec::runtime::{Process, Runtime, Urgency};
use clforge_exec::threads::cores;
use clforge_frontend::{Header, Options, Source, Unit, check_source_size, toolchain};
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

/// Starts to load LLVM's tools in the background, if a core is free for that and the cache is empty. Any build will then
/// need them, and a host that has come as far as this call is likely to build.
pub fn expect_build() {
    static IS_CONSIDERED: AtomicBool = AtomicBool::new(false);
    let load = || {
        if let Ok(toolchain) = toolchain() {
            clforge_frontend::preload(toolchain);
            llc::prepare(toolchain);
        }
    };
    if !IS_CONSIDERED.swap(true, Relaxed) && Cache::from_environment().is_empty() && cores() > 1 {
        Process.submit(Urgency::Guess, Box::new(load));
    }
}
