//! What a program that was compiled with `-g` has for debuggers and profilers.

use std::path::{Component, Path, PathBuf};
use std::sync::{Arc, OnceLock};

use clforge_exec::debugger::{self, DebugFolder, Exposure};
use clforge_exec::stored::Digest;
use clforge_frontend::{Appendix, SOURCE, link, reader, wants_symbols_everywhere};
use clforge_ir::debug::{Descriptions, Stepping};
use clforge_ir::{Map, Module};

/// What tools call a source that was passed as a string.
const SOURCE_FILE: &str = "source.cl";

pub(super) struct Debugging {
    pub folder: DebugFolder,
    pub stepping: Stepping,
    /// Whether a debugger was attached at the build.
    was_attached: bool,
    /// For each unit.
    units: Vec<Unit>,
    described: OnceLock<(Module, Descriptions)>,
}

struct Unit {
    /// Where the files that came from memory are written, by their names.
    paths: Map<String, PathBuf>,
    unoptimised: Option<String>,
}

impl Debugging {
    /// `None` if no tool is to see the program, or there is no folder for its files.
    pub fn new(texts: &[Arc<str>], digest: Digest) -> Option<Self> {
        let appendices: Vec<Option<Appendix>> = texts.iter().map(|text| Appendix::of(text)).collect();
        let asked = appendices.iter().flatten().map(Appendix::stepping).max();
        let stepping = asked.or(wants_symbols_everywhere().then_some(Stepping::Never))?;
        let was_attached = debugger::is_attached();
        let is_needed = was_attached || stepping == Stepping::Always || wants_symbols_everywhere();
        let mut folder = DebugFolder::new(digest, is_needed)?;
        let unit = |(number, appendix): (usize, Option<Appendix>)| {
            let Appendix { files, unoptimised, .. } = appendix.unwrap_or_default();
            let place = |(name, text): (String, Vec<u8>)| {
                let path = folder.add_source(&Path::new(&number.to_string()).join(relative(&name)), text);
                (name, path)
            };
            Unit { paths: files.into_iter().map(place).collect(), unoptimised }
        };
        let units = appendices.into_iter().enumerate().map(unit).collect();
        Some(Self { folder, stepping, was_attached, units, described: OnceLock::new() })
    }

    /// How tools see a version. Where a debugger will get a version to step through, the others would only confuse it.
    pub fn exposure(&self, is_stepped: bool, can_step: bool) -> Exposure<'_> {
        let to_debugger = is_stepped || if self.was_attached { !can_step } else { wants_symbols_everywhere() };
        Exposure { folder: &self.folder, to_debugger }
    }

    /// Tells apart the files of this unit that have the same names as an earlier one's.
    pub fn rename_files(&self, unit: usize, files: &mut [String]) {
        files.iter_mut().for_each(|name| *name = self.unique_name(unit, name));
    }

    fn unique_name(&self, unit: usize, name: &str) -> String {
        let has_it = |unit: &Unit| unit.paths.contains_key(name);
        let is_repeated = has_it(&self.units[unit]) && self.units[..unit].iter().any(has_it);
        if is_repeated { format!("{name} (part {})", unit + 1) } else { name.to_owned() }
    }

    /// Where each file of the linked module is.
    pub fn paths(&self, files: &[String]) -> Vec<PathBuf> {
        let of_unit = |number: usize| {
            self.units[number].paths.iter().map(move |(name, path)| (self.unique_name(number, name), path))
        };
        let known: Map<String, &PathBuf> = (0..self.units.len()).flat_map(of_unit).collect();
        files.iter().map(|name| known.get(name).map_or_else(|| name.into(), |&path| path.clone())).collect()
    }

    /// The program with its variables in memory, and their descriptions. `texts` must be known to link.
    pub fn described(&self, texts: &[Arc<str>]) -> Result<&(Module, Descriptions), String> {
        if let Some(described) = self.described.get() {
            return Ok(described);
        }
        let mut descriptions = Descriptions::default();
        let read = |(unit, text): (&Unit, &Arc<str>)| match &unit.unoptimised {
            Some(unoptimised) => reader::read_for_debugger(unoptimised, &mut descriptions, &unit.paths),
            None => reader::read(text),
        };
        let mut module = link::link(self.units.iter().zip(texts).map(read).collect::<Result<_, _>>()?)?;
        // The optimised module has shown that no kernel reaches what is undefined.
        link::check(&mut module, clforge_builtins::is_builtin, |_, _| Some(Vec::new()))?;
        Ok(self.described.get_or_init(|| (module, descriptions)))
    }
}

/// The path for a file's name, which stays within a folder whatever the name is.
fn relative(name: &str) -> PathBuf {
    let name = Path::new(if name == SOURCE { SOURCE_FILE } else { name });
    name.components().filter(|part| matches!(part, Component::Normal(_))).collect()
}
