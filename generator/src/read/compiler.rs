//! Compiles the headers in a setting that is the same on every host.

use super::declared::Declared;
use super::libclang::{Diagnostic, Unit};
use super::scan::Scan;
use crate::model::Value;
use anyhow::{Context, Result, anyhow};
use clforge_headers::HeaderSet;
use std::collections::HashMap;
use std::fs;
use std::path::{Component, Path};
use tempfile::TempDir;

const MAIN: &str = "clforge main.h";
const PROBES: &str = "clforge probes.h";
/// RISC-V has both pointer widths, and no vector headers to include.
pub const TARGET_64: &str = "--target=riscv64-unknown-elf";
pub const TARGET_32: &str = "--target=riscv32-unknown-elf";

/// What the compiler makes of one macro.
#[derive(Clone)]
pub enum Probed {
    /// Its value and OpenCL type.
    Constant(Value, &'static str),
    /// It is no number or string, with the first error that using it gave.
    Other(String),
    Undefined,
}

/// A scratch copy of the headers, beside empty stand-ins for all else that they include.
pub struct Compiler<'a> {
    dir: TempDir,
    headers: &'a HeaderSet,
    scan: &'a Scan,
}

impl<'a> Compiler<'a> {
    pub fn new(headers: &'a HeaderSet, scan: &'a Scan) -> Result<Self> {
        let dir = tempfile::tempdir().context("cannot create a scratch folder")?;
        headers.write(dir.path())?;
        for include in scan.foreign_includes.iter().map(Path::new) {
            if include.components().all(|part| matches!(part, Component::Normal(_))) {
                let path = dir.path().join(include);
                // If this fails, the compiler names the line that includes it.
                let _ = path.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| fs::write(&path, ""));
            }
        }
        // The declaration after each header trips over one that the header leaves unfinished.
        let includes: String =
            scan.headers.iter().map(|name| format!("#include <CL/{name}>\nextern int clforge_end;\n")).collect();
        fs::write(dir.path().join("clforge foreign.h"), include_str!("../../data/foreign.h"))?;
        fs::write(dir.path().join(MAIN), format!("#include \"clforge foreign.h\"\n{includes}"))?;
        Ok(Self { dir, headers, scan })
    }

    /// Evaluates the macros at these indices of the scan. An error in the headers themselves is returned as one.
    pub fn probe(&self, target: &str, macros: &[usize]) -> Result<Vec<Probed>> {
        const LINES_EACH: usize = 6;
        let mut source = format!("#include \"{MAIN}\"\n");
        for known in macros.iter().map(|&index| &self.scan.macros[index]) {
            let name = &known.name;
            // The headers are read for their newest version, which hides what only older targets get.
            source += &match known.definitions.iter().find(|definition| definition.guard.old_targets_only) {
                Some(old) => format!("#ifndef {name}\n#define {name} {}\n#endif\n", old.body),
                None => "\n\n\n".to_owned(),
            };
            source += &format!("#ifdef {name}\nstatic const __auto_type clforge_{name} = {name};\n#endif\n");
        }
        fs::write(self.dir.path().join(PROBES), source)?;
        let unit = self.compile(target, PROBES)?;
        let variables: HashMap<_, _> = unit.declarations().into_iter().map(|found| (found.spelling(), found)).collect();
        let result = |&index: &usize| match variables.get(&format!("clforge_{}", self.scan.macros[index].name)) {
            Some(variable) => {
                variable.evaluate().map_or(Probed::Other(String::new()), |(value, ty)| Probed::Constant(value, ty))
            }
            None => Probed::Undefined,
        };
        let mut results: Vec<_> = macros.iter().map(result).collect();
        let errors = unit.errors();
        if let Some(error) = errors.iter().find(|error| error.file != PROBES) {
            return Err(self.report(error));
        }
        for error in errors.into_iter().rev() {
            if let Some(result) = results.get_mut(error.line.saturating_sub(2) / LINES_EACH) {
                *result = Probed::Other(error.message);
            }
        }
        Ok(results)
    }

    /// The types and functions, with their layouts on a 64-bit target.
    pub fn declared(&self) -> Result<Declared> {
        Declared::of(&self.compile(TARGET_64, MAIN)?).map_err(|fault| self.report(&fault))
    }

    fn compile(&self, target: &str, file: &str) -> Result<Unit> {
        Unit::parse(&[self.arguments(target)?, vec![self.path(file)?]].concat())
    }

    fn report(&self, Diagnostic { file, line, message }: &Diagnostic) -> anyhow::Error {
        let place = |name: &str, line| format!("{}:{line}", self.headers.dir.join(name).display());
        match self.scan.headers.get(line.saturating_sub(2) / 2).filter(|_| file == MAIN) {
            Some(name) => {
                anyhow!("{}: {message}; is the file cut off?", place(name, self.headers.files[name].lines().count()))
            }
            None => anyhow!("{}: {message}", place(file, *line)),
        }
    }

    fn path(&self, name: &str) -> Result<String> {
        let path = self.dir.path().join(name).into_os_string();
        path.into_string().map_err(|path| anyhow!("the path of the scratch folder, {path:?}, is not Unicode"))
    }

    /// `_WIN32` uncovers the Direct3D declarations.
    fn arguments(&self, target: &str) -> Result<Vec<String>> {
        let fixed = "-xc -std=gnu11 -nostdinc -w -ferror-limit=0 -fno-spell-checking -D_WIN32 -D__stdcall= -DCL_ENABLE_BETA_EXTENSIONS";
        let mut arguments: Vec<_> =
            fixed.split(' ').chain([target, "-I", &self.path(".")?]).map(str::to_owned).collect();
        let versions = &self.scan.versions;
        arguments.extend(versions.last().map(|v| format!("-DCL_TARGET_OPENCL_VERSION={}{}0", v.0, v.1)));
        arguments.extend(versions.iter().map(|v| format!("-DCL_USE_DEPRECATED_OPENCL_{}_{}_APIS=", v.0, v.1)));
        Ok(arguments)
    }
}
