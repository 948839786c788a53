//! Source to LLVM IR text: clang or the SPIR-V translator, then a few passes of `opt`.

mod checked;
mod clang;
mod declarations;
pub(crate) mod divisions;
mod float_atomics;
mod includes;
mod outline;
mod recursion;
mod spirv;
#[cfg(test)]
mod tests;

use std::path::Path;

pub(crate) use clang::ROOT;
pub use clang::SOURCE;
use clang::{Clang, Compiled};
use clforge_ir::debug::Stepping;
use clforge_ir::{ErrorKind, Result, limits};
use clforge_toolchain::{Sharing, Toolchain, Translator};
use declarations::Declarations;
use includes::Includes;
use serde::{Deserialize, Serialize};

pub use self::spirv::{SpecializeError, Spirv};
use crate::appendix::Appendix;
use crate::options::FrontEnd;
use crate::text::trimmed;
use crate::tool::{Output, Tool, toolchain};

/// Enough to put the code in SSA form. Our own passes do the rest.
///
/// The attribute keeps LLVM from making a load that the source would skip, which checked mode could take for a race.
const PASSES: [&str; 2] =
    ["-passes=forceattrs,function(sroa,early-cse,simplifycfg)", "-force-attribute=sanitize_thread"];
/// The passes that keep every access to shared memory, and every place where work-items meet again.
///
/// In `*vote = 0; if (mine) *vote = 1; return *vote;` the others would make each work-item store and return its own vote.
const LOCK_STEP_PASSES: [&str; 1] = ["-passes=function(sroa)"];
/// Ends the IR that is fit for lock-step. It is a comment, so it travels through links, the cache and program binaries.
const LOCK_STEP_MARK: &str = "\n; for lock-step\n";
/// A line of the IR that was made from OpenCL C for checked mode, and so still has the shape of its source.
pub(crate) const CHECKED_MARK: &str = "; for checked mode";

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
pub struct Unit {
    pub ir: String,
    pub log: String,
    compiler: String,
    /// `None` if the same inputs might give another result.
    includes: Option<Includes>,
}

impl Unit {
    /// Whether the compiler and the included files are as they were.
    pub fn is_current(&self) -> bool {
        // A machine with no compiler takes any compiler's work.
        Toolchain::installed().ok().is_none_or(|toolchain| identity(toolchain) == self.compiler)
            && self.includes.as_ref().is_some_and(Includes::are_unchanged)
    }

    /// Whether [`is_current`](Self::is_current) can tell that a new translation would be the same.
    pub fn is_repeatable(&self) -> bool {
        self.includes.is_some()
    }
}

/// Whether the IR of a [`Unit`] still does what its source does when work-items run in lock-step.
pub fn suits_lock_step(ir: &str) -> bool {
    Appendix::strip(ir).ends_with(LOCK_STEP_MARK)
}

/// Refuses a source that is past the limit, before anything reads it.
pub fn check_source_size(source: Source, headers: &[Header]) -> Result<()> {
    let bytes = source.bytes().len() + headers.iter().map(|header| header.text.len()).sum::<usize>();
    limits::check_size("the source", bytes, limits::SOURCE_BYTES)
}

/// Does ahead of time what the first translation of OpenCL C would start with.
pub fn preload(toolchain: &Toolchain) {
    Tool::new(&toolchain.clang, [""; 0]).preload();
}

/// Runs the tools. `meanwhile` is called once the first of them is at work.
pub fn translate(
    source: Source,
    options: &FrontEnd,
    headers: &[Header],
    meanwhile: impl Fn(&Toolchain),
) -> Result<Unit> {
    let attempt = |options: &FrontEnd| {
        run_tools(source, options, headers, &meanwhile).or_else(|error| match checked::with_assert(&error, options) {
            Some((options, header)) => run_tools(source, &options, &[headers, &[header]].concat(), &meanwhile),
            None => Err(error),
        })
    };
    attempt(options).or_else(|error| {
        let unit = float_atomics::with_newer_language(&error, options).and_then(|options| attempt(&options).ok());
        unit.map(|unit| Unit { log: format!("{}{}", float_atomics::NOTE, unit.log), ..unit }).ok_or(error)
    })
}

fn run_tools(source: Source, options: &FrontEnd, headers: &[Header], meanwhile: impl Fn(&Toolchain)) -> Result<Unit> {
    let toolchain = toolchain()?;
    let passes: &[&str] = match options {
        FrontEnd { checked: true, .. } => &[],
        FrontEnd { lock_step: true, .. } => &LOCK_STEP_PASSES,
        _ => &PASSES,
    };
    // To upgrade debug information, LLVM verifies the whole module. clang's needs neither.
    let trust: &[&str] = if matches!(source, Source::Spirv(_)) { &[] } else { &["-disable-auto-upgrade-debug-info"] };
    let optimiser = Tool::new(&toolchain.opt, ["-S"].iter().chain(passes).chain(trust).copied());
    let (optimiser, output, includes) = match source {
        Source::Spirv(module) => {
            let translator = spirv::start(module)?;
            // It loads while the translator works.
            let optimiser = optimiser.start(&[])?;
            meanwhile(toolchain);
            (optimiser, spirv::finish(translator)?, Some(Includes::default()))
        }
        Source::Text(_) | Source::File { .. } => {
            let start = |declarations| Clang::start(toolchain, "-emit-llvm", source, options, headers, declarations);
            // C++ has more ways to hide a name than the IR shows.
            let declarations = if options.is_cxx { Declarations::Header } else { Declarations::Table };
            let clang = start(declarations)?;
            meanwhile(toolchain);
            // They are wanted next, and reading them takes less time than clang does.
            declarations::names(toolchain);
            let mut compiled = clang.finish();
            if declarations == Declarations::Table {
                compiled = with_every_builtin(toolchain, compiled, || start(Declarations::Header)?.finish());
            }
            let Compiled { ir, messages, includes } = compiled?;
            let ir = divisions::hide_divisions(&ir);
            let ir = recursion::remove(toolchain, &ir, &outline::headings(&ir))?.unwrap_or(ir);
            let optimiser = optimiser.sharing(Sharing::WithJobsOf(toolchain.clang.clone())).start(&[])?;
            (optimiser, Output { product: ir.into_bytes(), messages }, includes)
        }
    };
    let mut ir = optimiser.finish(&output.product, ErrorKind::Compile)?.text()?;
    if options.checked && !matches!(source, Source::Spirv(_)) {
        ir += &format!("\n{CHECKED_MARK}\n");
    }
    if options.lock_step {
        ir += LOCK_STEP_MARK;
    }
    if options.stepping != Stepping::Never {
        let unoptimised = String::from_utf8(output.product).ok().filter(|_| !matches!(source, Source::Spirv(_)));
        let (files, always_stepped) = (clang::embedded_files(source, headers), options.stepping == Stepping::Always);
        Appendix { files, unoptimised, always_stepped }.append_to(&mut ir);
    }
    Ok(Unit { ir, log: output.messages, compiler: identity(toolchain), includes })
}

/// What clang made with its table of built-ins, unless the source needs the header, with which `again` compiles it.
fn with_every_builtin(
    toolchain: &Toolchain,
    first: Result<Compiled>,
    again: impl FnOnce() -> Result<Compiled>,
) -> Result<Compiled> {
    let first = match first {
        Err(error) if error.kind == ErrorKind::Compile && declarations::may_mend(toolchain, &error.log) => {
            return again();
        }
        other => other?,
    };
    let headings = outline::headings(&first.ir);
    let hiding = declarations::hiding(toolchain, &headings);
    if hiding.is_empty() {
        return Ok(first);
    }
    let are_plain_c = hiding.iter().all(|function| !function.name.starts_with("_Z"));
    match again() {
        // A plain C function that clashes with a built-in's declaration replaces it, as it would in C.
        Err(error) if are_plain_c && error.kind == ErrorKind::Compile => Ok(first),
        second => second,
    }
}

/// All that a translation depends on and a machine without the tools cannot know.
///
/// The translator matters to OpenCL C too, since it decides `__OPENCL_VERSION__`.
fn identity(toolchain: &Toolchain) -> String {
    let translator = Translator::installed().map(|translator| translator.release).ok();
    format!("{}, translator {translator:?}", toolchain.identity)
}
