//! The front end's text for each source of a program, and the way from there into our own passes.

use std::sync::{Arc, OnceLock};
use std::thread;

use crate::backend::{self, Lowered, Variant};
use crate::ir::Module;
use crate::stored::Digest;
use crate::target::Target;
use crate::{Error, ErrorKind, Result, limits, link, reader};

/// Only the pages that a pass touches take memory.
const STACK_BYTES: usize = 256 << 20;

pub(super) struct Units {
    texts: Vec<Arc<str>>,
    pub digest: Digest,
    /// Read on first need, which a program found in the cache never has.
    module: OnceLock<Module>,
}

impl Units {
    pub fn new(texts: Vec<Arc<str>>) -> Arc<Self> {
        Arc::new(Self { digest: Digest::of(&texts), texts, module: OnceLock::new() })
    }

    pub fn texts(&self) -> &[Arc<str>] {
        &self.texts
    }

    /// A library may leave functions undefined, but may not define one twice.
    pub fn check_library(&self) -> Result<()> {
        isolated(|| self.link().map(drop))
    }

    /// Runs `work` on the whole program, once it is known that every kernel can be lowered.
    pub fn with_module<T: Send>(&self, work: impl FnOnce(&Module) -> Result<T> + Send) -> Result<T> {
        isolated(|| {
            if let Some(module) = self.module.get() {
                return work(module);
            }
            // Reading outside the cell's lock leaves nothing locked in a fork of the host.
            let module = self.link()?;
            link::check(&module).map_err(link_error)?;
            work(self.module.get_or_init(|| module))
        })
    }

    pub fn lower(&self, kernel: &str, variant: &Variant) -> Result<Lowered> {
        self.with_module(|module| {
            backend::lower(module, kernel, variant, Target::host()).map_err(|why| Error::new(ErrorKind::Limit, why))
        })
    }

    fn link(&self) -> Result<Module> {
        let modules = self.texts.iter().map(|text| reader::read(text)).collect::<std::result::Result<_, _>>();
        link::link(modules.map_err(|log| Error::new(ErrorKind::Compile, log))?).map_err(link_error)
    }
}

fn link_error(log: String) -> Error {
    Error::new(ErrorKind::Link, log)
}

/// Runs our passes on a thread of their own, where the caller's stack size and float mode do not matter and a panic
/// becomes an error.
fn isolated<T: Send>(work: impl FnOnce() -> Result<T> + Send) -> Result<T> {
    thread::scope(|scope| {
        let builder = thread::Builder::new().name("clforge-compile".into()).stack_size(STACK_BYTES);
        let started = builder.spawn_scoped(scope, || {
            reset_float_mode();
            limits::limit_this_thread();
            work()
        });
        let thread = started.map_err(|error| Error::internal(format_args!("cannot start a thread: {error}")))?;
        thread.join().unwrap_or_else(|panic| {
            if let Some(limit) = panic.downcast_ref::<Error>() {
                return Err(limit.clone());
            }
            let message = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
            Err(Error::internal(format_args!("a fault in clforge's compiler: {}", message.unwrap_or("unknown"))))
        })
    })
}

/// A new thread inherits its parent's rounding and flushing, which would change the constants that we fold.
fn reset_float_mode() {
    unsafe extern "C" {
        fn fesetenv(environment: *const std::ffi::c_void) -> std::ffi::c_int;
    }
    // SAFETY: all ones is `FE_DFL_ENV` in glibc and musl, and that is the mode that Rust code assumes.
    unsafe { fesetenv(usize::MAX as *const _) };
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn passes_that_outgrow_their_limit_give_an_error() {
        let outgrow = || {
            limits::check_passes(usize::MAX);
            Ok(())
        };
        let error = isolated(outgrow).unwrap_err();
        assert!(error.kind == ErrorKind::Limit && error.log.contains("grew past the limit"), "{error}");
    }
}
