//! Runs bindgen on the headers, in a setting that is the same on every host.

use super::probe;
use super::scan::Scan;
use anyhow::{Result, anyhow};
use bindgen::callbacks::{MacroParsingBehavior, ParseCallbacks};
use clforge_headers::HeaderSet;
use regex::Regex;
use std::fs;
use std::path::{Component, Path};
use std::sync::{Arc, LazyLock, OnceLock};
use tempfile::TempDir;

/// The pointer width to compile for.
#[derive(Clone, Copy, PartialEq)]
pub enum Width {
    Bits32,
    Bits64,
}

/// An error that the compiler reported.
#[derive(Debug)]
pub struct Diagnostic {
    /// The last part of the file's path.
    pub file: String,
    pub line: usize,
    pub message: String,
}

/// A scratch copy of the headers, beside empty stand-ins for all else that they include.
pub struct Compiler<'a> {
    dir: TempDir,
    scan: &'a Scan,
}

#[derive(Debug)]
struct IgnoreMacros;

impl ParseCallbacks for IgnoreMacros {
    fn will_parse_macro(&self, _: &str) -> MacroParsingBehavior {
        MacroParsingBehavior::Ignore
    }
}

/// Whether libclang, which reading headers needs, can be loaded now.
pub fn has_libclang() -> bool {
    // Unloading LLVM is not safe, so the library stays.
    clang_sys::load_manually().map(std::mem::forget).is_ok()
}

/// Loads libclang for this thread. Left to bindgen, a missing library would be a panic.
fn load_libclang() -> Result<()> {
    static LIBRARY: OnceLock<Result<Arc<clang_sys::SharedLibrary>, String>> = OnceLock::new();
    let library = LIBRARY.get_or_init(|| clang_sys::load_manually().map(Arc::new)).as_ref().map_err(|error| {
        anyhow!("reading headers needs libclang: install it (Debian: libclang-dev), or set LIBCLANG_PATH\n{error}")
    })?;
    clang_sys::set_library(Some(library.clone()));
    Ok(())
}

impl<'a> Compiler<'a> {
    pub fn new(headers: &HeaderSet, scan: &'a Scan) -> Result<Self> {
        let dir = tempfile::tempdir()?;
        headers.write(dir.path())?;
        for include in scan.foreign_includes.iter().map(Path::new) {
            if include.components().all(|part| matches!(part, Component::Normal(_))) {
                let path = dir.path().join(include);
                // If this fails, the compiler names the line that includes it.
                let _ = path.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| fs::write(&path, ""));
            }
        }
        Ok(Self { dir, scan })
    }

    /// Compiles `headers` followed by `probes`, and returns bindgen's Rust or the compiler's errors.
    pub fn run(&self, width: Width, headers: &[String], probes: &str) -> Result<Result<String, Vec<Diagnostic>>> {
        load_libclang()?;
        let includes: String = headers.iter().map(|header| format!("#include <CL/{header}>\n")).collect();
        let main = tempfile::Builder::new().suffix(".h").tempfile_in(self.dir.path())?.into_temp_path();
        fs::write(&main, [include_str!("../../data/foreign.h"), &includes, probes].concat())?;
        let utf8 = |path: &Path| path.to_str().map(str::to_owned).ok_or_else(|| anyhow!("{path:?} is not Unicode"));
        let mut builder = bindgen::builder()
            .header(utf8(&main)?)
            .clang_args(["-I".to_owned(), utf8(self.dir.path())?])
            .clang_args(self.arguments(width))
            .detect_include_paths(false)
            .parse_callbacks(Box::new(IgnoreMacros))
            .formatter(bindgen::Formatter::None)
            .generate_comments(false)
            .prepend_enum_name(false)
            .derive_debug(false)
            .use_core();
        if width == Width::Bits32 {
            builder = builder.allowlist_var(format!("{}.*", probe::PREFIX)).clang_arg("-DCL_NO_PROTOTYPES");
        }
        match builder.generate() {
            Ok(bindings) => Ok(Ok(bindings.to_string())),
            Err(bindgen::BindgenError::ClangDiagnostic(text)) => match diagnostics(&text) {
                found if found.is_empty() => Err(anyhow!("libclang failed: {text}")),
                found => Ok(Err(found)),
            },
            Err(error) => Err(error.into()),
        }
    }

    /// RISC-V has both pointer widths and no vector headers. `_WIN32` uncovers the Direct3D declarations.
    fn arguments(&self, width: Width) -> Vec<String> {
        let target = if width == Width::Bits32 { "riscv32" } else { "riscv64" };
        let fixed = ["-xc", "-std=gnu11", "-nostdinc", "-w", "-ferror-limit=0", "-D_WIN32", "-D__stdcall="];
        let mut arguments: Vec<_> = fixed.map(str::to_owned).into();
        arguments.extend([format!("--target={target}-unknown-elf"), "-DCL_ENABLE_BETA_EXTENSIONS".to_owned()]);
        arguments.extend(self.scan.versions.last().map(|v| format!("-DCL_TARGET_OPENCL_VERSION={}{}0", v.0, v.1)));
        arguments
            .extend(self.scan.versions.iter().map(|v| format!("-DCL_USE_DEPRECATED_OPENCL_{}_{}_APIS=", v.0, v.1)));
        arguments
    }
}

fn diagnostics(text: &str) -> Vec<Diagnostic> {
    static LINE: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?m)([^/\\\n]+):([0-9]+):[0-9]+: (?:fatal )?error: (.*)$").expect("a valid pattern")
    });
    let found = LINE.captures_iter(text).map(|found| found.extract().1);
    found
        .map(|[file, line, message]| Diagnostic {
            file: file.into(),
            line: line.parse().unwrap_or(0),
            message: message.into(),
        })
        .collect()
}
