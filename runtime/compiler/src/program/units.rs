//! The front end's text for each source of a program, and the way from there into our own passes.

use std::sync::{Arc, OnceLock};

use clforge_abi::{Plan, Variant};
use clforge_codegen::Isa;
use clforge_exec::cache::Cache;
use clforge_exec::stored::Digest;
use clforge_exec::threads::isolated;
use clforge_frontend::{link, reader};
use clforge_ir::{Error, ErrorKind, Module, Result, device_kind};

use super::debugging::Debugging;
use crate::pipeline::{self, ForTools, Lowered};

pub(super) struct Units {
    texts: Vec<Arc<str>>,
    pub digest: Digest,
    /// As the environment named it at the build. A background thread must not read that while the host may change it.
    pub cache: Cache,
    pub debugging: Option<Debugging>,
    /// Read on first need, which a program found in the cache never has.
    module: OnceLock<Module>,
}

impl Units {
    pub fn new(texts: Vec<Arc<str>>) -> Arc<Self> {
        let digest = Digest::of((&texts, device_kind()));
        let debugging = Debugging::new(&texts, digest);
        // Code for tools names the folder of its sources.
        let digest = debugging.as_ref().map_or(digest, |debugging| Digest::of(debugging.folder.path()));
        Arc::new(Self { digest, texts, cache: Cache::from_environment(), debugging, module: OnceLock::new() })
    }

    pub fn texts(&self) -> &[Arc<str>] {
        &self.texts
    }

    /// Whether the program has had to be read, because the cache did not know it.
    pub fn is_read(&self) -> bool {
        self.module.get().is_some()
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
            let mut module = self.link()?;
            module.kernels.iter_mut().for_each(|kernel| kernel.signature.device = device_kind());
            link::check(&mut module, clforge_builtins::is_builtin, pipeline::folded).map_err(link_error)?;
            pipeline::check_sizes(&module).map_err(link_error)?;
            work(self.module.get_or_init(|| module))
        })
    }

    pub fn lower(&self, kernel: &str, variant: &Variant, isa: Isa) -> Result<Lowered> {
        self.with_module(|module| {
            let paths = self.debugging.as_ref().map(|debugging| debugging.paths(&module.files));
            let tools = match &self.debugging {
                Some(debugging) if variant.plan == Plan::Stepped => {
                    let (described, descriptions) = debugging.described(&self.texts).map_err(link_error)?;
                    if described.block_layout() != module.block_layout() {
                        return Err(Error::internal("optimising has moved the program's variables"));
                    }
                    ForTools::Steps(described, descriptions)
                }
                _ => paths.as_deref().map_or(ForTools::Nothing, ForTools::Lines),
            };
            pipeline::lower(module, kernel, variant, isa, tools).map_err(|why| Error::new(ErrorKind::Limit, why))
        })
    }

    fn link(&self) -> Result<Module> {
        let read = |(number, text): (usize, &Arc<str>)| {
            let mut module = reader::read(text)?;
            self.debugging.iter().for_each(|debugging| debugging.rename_files(number, &mut module.files));
            Ok(module)
        };
        let modules = self.texts.iter().enumerate().map(read).collect::<std::result::Result<_, String>>();
        link::link(modules.map_err(|log| Error::new(ErrorKind::Compile, log))?).map_err(link_error)
    }
}

fn link_error(log: String) -> Error {
    Error::new(ErrorKind::Link, log)
}
