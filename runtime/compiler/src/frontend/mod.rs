//! Source to LLVM IR text: clang or the SPIR-V translator, then a few passes of `opt`.

mod clang;
pub(crate) mod divisions;
mod includes;
mod spirv;
#[cfg(test)]
mod tests;

use std::path::Path;

pub use self::spirv::{SpecializeError, Spirv};
use clforge_toolchain::{Toolchain, Translator};
use serde::{Deserialize, Serialize};

use crate::cache::{Cache, Entry};
use crate::options::FrontEnd;
use crate::stored::Digest;
use crate::tool::{Output, Tool};
use crate::{Error, ErrorKind, Options, Result, limits, llc};
use clang::Clang;
pub(crate) use clang::ROOT;
use includes::Includes;

/// Enough to put the code in SSA form. Our own passes do the rest.
///
/// The attribute keeps LLVM from making a load that the source would skip, which checked mode could take for a race.
const PASSES: [&str; 2] =
    ["-passes=forceattrs,function(sroa,early-cse,simplifycfg)", "-force-attribute=sanitize_thread"];

/// What a program is made from.
#[derive(Clone, Copy, Debug, Hash)]
pub enum Source<'a> {
    /// OpenCL C.
    Text(&'a [u8]),
    /// OpenCL C that was read from a file. Messages name the file, and its folder is searched for headers.
    File {
        /// Where it came from. The file is not read again.
        path: &'a Path,
        /// What it held.
        text: &'a [u8],
    },
    /// A SPIR-V module.
    Spirv(&'a Spirv),
}

impl<'a> Source<'a> {
    fn bytes(self) -> &'a [u8] {
        match self {
            Self::Text(text) | Self::File { text, .. } => trimmed(text),
            Self::Spirv(module) => module.bytes(),
        }
    }
}

/// An embedded header. It is found before any file of the same name.
#[derive(Clone, Copy, Debug, Hash)]
pub struct Header<'a> {
    /// What an `#include` calls it.
    pub name: &'a [u8],
    /// What it holds.
    pub text: &'a [u8],
}

/// One translated source.
#[derive(Serialize, Deserialize)]
pub(crate) struct Unit {
    pub ir: String,
    pub log: String,
    compiler: String,
    /// `None` if the same inputs might give another result.
    includes: Option<Includes>,
}

impl Entry for Unit {
    fn is_current(&self) -> bool {
        // A machine with no compiler takes any compiler's work.
        Toolchain::installed().ok().is_none_or(|toolchain| identity(toolchain) == self.compiler)
            && self.includes.as_ref().is_some_and(Includes::are_unchanged)
    }

    fn is_repeatable(&self) -> bool {
        self.includes.is_some()
    }
}

pub(crate) fn translate(source: Source, options: &Options, headers: &[Header]) -> Result<Unit> {
    let bytes = source.bytes().len() + headers.iter().map(|header| header.text.len()).sum::<usize>();
    limits::check_size("the source", bytes, limits::SOURCE_BYTES)?;

    let key = Digest::of(("unit", source, &options.front_end, headers));
    Cache::from_environment().get_or_make(key, || run_tools(source, &options.front_end, headers))
}

fn run_tools(source: Source, options: &FrontEnd, headers: &[Header]) -> Result<Unit> {
    let toolchain = Toolchain::installed()?;
    let optimiser =
        Tool::new(&toolchain.opt, ["-S"].into_iter().chain(PASSES.into_iter().filter(|_| !options.checked)));
    // The later tools load while the first one works.
    let start_the_rest = || {
        let optimiser = optimiser.start(&[]);
        llc::prepare(toolchain);
        optimiser
    };
    let (optimiser, output, includes) = match source {
        Source::Spirv(module) => {
            let translator = spirv::start(module)?;
            (start_the_rest()?, spirv::finish(translator)?, Some(Includes::default()))
        }
        Source::Text(_) | Source::File { .. } => {
            let clang = Clang::start(toolchain, "-emit-llvm", source, options, headers)?;
            let optimiser = start_the_rest()?;
            let (output, includes) = clang.finish()?;
            let product =
                divisions::hide_divisions(str::from_utf8(&output.product).map_err(Error::internal)?).into_bytes();
            (optimiser, Output { product, ..output }, includes)
        }
    };
    let ir = optimiser.finish(&output.product, ErrorKind::Compile)?.product;
    let ir = String::from_utf8(ir).map_err(Error::internal)?;
    Ok(Unit { ir, log: output.messages, compiler: identity(toolchain), includes })
}

/// All that a translation depends on and a machine without the tools cannot know.
///
/// The translator matters to OpenCL C too, since it decides `__OPENCL_VERSION__`.
fn identity(toolchain: &Toolchain) -> String {
    let translator = Translator::installed().map(|translator| translator.release).ok();
    format!("{}, translator {translator:?}", toolchain.identity)
}

/// Text without what editors and C programs leave around it: a byte order mark and terminating NULs.
pub(crate) fn trimmed(text: &[u8]) -> &[u8] {
    let text = text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(text);
    &text[..text.iter().rposition(|&byte| byte != 0).map_or(0, |last| last + 1)]
}
