//! Reads the layout of the C headers: what is defined where, under which guard, extension and heading.
//!
//! Values and types are left to the compiler.

use super::guards::{Guard, Guards};
use super::lines::{self, Line, words};
use crate::model::{Extension, Origin, Version};
use anyhow::{Result, bail, ensure};
use clforge_headers::HeaderSet;
use regex::Regex;
use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::LazyLock;

const CORE_HEADERS: [&str; 3] = ["cl.h", "cl_platform.h", "cl_version.h"];
/// The limit of C compilers.
const MAX_INCLUDE_DEPTH: usize = 200;

/// One `#define`.
#[derive(Clone, Debug)]
pub struct Definition {
    pub header: String,
    pub line: usize,
    pub is_function_like: bool,
    pub body: String,
    pub guard: Guard,
    /// The comments that head the block of defines, nearest first.
    pub headings: Vec<String>,
}

/// Every `#define` of one name.
#[derive(Debug)]
pub struct Macro {
    pub name: String,
    pub definitions: Vec<Definition>,
    pub origin: Origin,
}

/// The layout of a set of headers.
#[derive(Debug, Default)]
pub struct Scan {
    /// The headers, each after those that it includes.
    pub headers: Vec<String>,
    pub macros: Vec<Macro>,
    pub macro_index: HashMap<String, usize>,
    /// Where each word of the declarations first appears, which in C is where it is declared.
    pub first_uses: HashMap<String, Origin>,
    /// For each deprecated function, the last version in which it was not.
    pub last_versions: HashMap<String, Version>,
    pub extensions: Vec<Extension>,
    extension_index: HashMap<String, usize>,
    pub undefined: HashSet<String>,
    /// Included files that are no part of OpenCL.
    pub foreign_includes: BTreeSet<String>,
    pub versions: BTreeSet<Version>,
}

/// What is in force at a line of one header.
#[derive(Default)]
struct Position {
    guards: Guards,
    extensions: Vec<String>,
    /// The last define marked an extension. Several in a row share what follows them.
    after_marker: bool,
    headings: Vec<String>,
    headings_used: bool,
    /// A blank line has come since the last define.
    after_gap: bool,
    /// The code since the last semicolon.
    statement: String,
}

impl Scan {
    pub fn of(headers: &HeaderSet) -> Result<Self> {
        let mut scan = Self::default();
        for name in ["cl.h"].into_iter().chain(headers.files.keys().map(String::as_str)) {
            if name.ends_with(".h") {
                scan.header(headers, name, &mut Vec::new())?;
            }
        }
        scan.versions.insert(Version::FIRST);
        scan.date_unguarded_core();
        Ok(scan)
    }

    fn header(&mut self, headers: &HeaderSet, name: &str, including: &mut Vec<String>) -> Result<()> {
        if self.headers.iter().any(|done| done == name) {
            return Ok(());
        }
        let path = headers.dir.join(name).display().to_string();
        let lines = lines::split(&path, &headers.files[name])?;
        ensure!(lines.iter().any(|line| !line.code.trim().is_empty()), "{path}:1: no code; is the file cut off?");
        including.push(name.to_owned());
        let mut position = Position::default();
        for line in &lines {
            if position.guards.follow(&path, line)? {
                continue;
            }
            match line.directive() {
                Some(("define", text)) => self.define(name, line, text, &mut position),
                Some(("undef", text)) => self.undefined.extend(words(text).map(str::to_owned)),
                Some(("include", text)) => self.include(headers, &format!("{path}:{}", line.first), text, including)?,
                Some(_) => {}
                None if line.code.trim().is_empty() => self.comment(name, line, &mut position),
                None => self.declaration(name, line, &mut position),
            }
        }
        position.guards.finish(&path)?;
        including.pop();
        self.headers.push(name.to_owned());
        Ok(())
    }

    fn include(&mut self, headers: &HeaderSet, place: &str, text: &str, including: &mut Vec<String>) -> Result<()> {
        let target = text.trim_matches(['<', '>', '"', ' ', '\t']);
        let name = target.strip_prefix("CL/").unwrap_or(target);
        if including.iter().any(|open| open == name) {
            bail!("{place}: include cycle: {} -> {name}", including.join(" -> "));
        } else if including.len() >= MAX_INCLUDE_DEPTH {
            bail!("{place}: includes are nested more than {MAX_INCLUDE_DEPTH} deep");
        } else if headers.files.contains_key(name) {
            return self.header(headers, name, including);
        }
        ensure!(name == target, "{place}: {target} is not among the headers");
        self.foreign_includes.insert(target.to_owned());
        Ok(())
    }

    fn define(&mut self, header: &str, line: &Line, text: &str, position: &mut Position) {
        let Some(name) = words(text).next().filter(|name| text.starts_with(name)) else { return };
        let body = &text[name.len()..];
        let is_marker = is_extension_marker(name, body);
        if is_marker {
            self.enter_extension(header, name, position);
        } else if let Some(&[major @ b'1'..=b'9', b'_', minor @ b'0'..=b'9']) =
            name.strip_prefix("CL_VERSION_").map(str::as_bytes)
        {
            self.versions.insert(Version(major - b'0', minor - b'0'));
        }
        let origin = position.origin(header);
        let definition = Definition {
            header: header.to_owned(),
            line: line.first,
            is_function_like: body.starts_with('('),
            body: body.trim().to_owned(),
            guard: position.guards.current(),
            headings: position.headings.iter().rev().take(3).cloned().collect(),
        };
        (position.headings_used, position.after_gap, position.after_marker) = (true, false, is_marker);
        if let Some(&index) = self.macro_index.get(name) {
            let known = &mut self.macros[index];
            known.definitions.push(definition);
            known.origin.requires = known.origin.requires.min(origin.requires);
            known.origin.beta &= origin.beta;
            let added: Vec<_> =
                origin.extensions.into_iter().filter(|e| !known.origin.extensions.contains(e)).collect();
            known.origin.extensions.extend(added);
        } else {
            self.macro_index.insert(name.to_owned(), self.macros.len());
            self.macros.push(Macro { name: name.to_owned(), definitions: vec![definition], origin });
        }
    }

    /// Handles a line without code: a blank one, an extension's banner, a heading, or a note among defines.
    fn comment(&mut self, header: &str, line: &Line, position: &mut Position) {
        static BANNER: LazyLock<Regex> = LazyLock::new(|| {
            let name = "(cl_[A-Za-z]+_[A-Za-z0-9_]+)";
            Regex::new(&format!(r"^(?:\*\*[*\s]*{name}|[*\s]*{name}\s+extension|[*\s]*Extension:\s*{name})"))
                .expect("a valid pattern")
        });
        let is_core = CORE_HEADERS.contains(&header);
        let text = line.comment.trim();
        if text.is_empty() {
            // The core header spaces out its long blocks. Elsewhere a gap ends the block.
            if position.headings_used && !is_core {
                position.headings.clear();
            }
            position.after_gap = true;
        } else if let Some(banner) = BANNER.captures(text).filter(|_| !is_core) {
            let name = banner.iter().skip(1).flatten().next().map_or("", |name| name.as_str());
            position.after_marker = false;
            self.enter_extension(header, name, position);
        } else {
            let heading = words(text).collect::<Vec<_>>().join(" ");
            if position.headings_used && (position.after_gap || heading.starts_with("cl_")) {
                position.headings.clear();
                position.headings_used = false;
            }
            if !position.headings_used || position.headings.is_empty() {
                position.headings.push(heading);
                position.headings_used = false;
            }
        }
    }

    fn declaration(&mut self, header: &str, line: &Line, position: &mut Position) {
        for word in words(&line.code) {
            if !self.first_uses.contains_key(word) {
                self.first_uses.insert(word.to_owned(), position.origin(header));
            }
        }
        position.headings.clear();
        for part in line.code.split_inclusive(';') {
            position.statement.extend([part, " "]);
            if part.ends_with(';') {
                self.last_versions.extend(deprecation(&std::mem::take(&mut position.statement)));
            }
        }
    }

    fn enter_extension(&mut self, header: &str, name: &str, position: &mut Position) {
        if !position.after_marker {
            position.extensions.clear();
        }
        position.extensions.push(name.to_owned());
        position.headings.clear();
        let extension = Extension::new(name, position.origin(header));
        let index = *self.extension_index.entry(name.to_owned()).or_insert(self.extensions.len());
        match self.extensions.get_mut(index) {
            // A banner may stand outside the guard that its extension is in.
            Some(known) if known.origin.header == header => *known = extension,
            Some(_) => {}
            None => self.extensions.push(extension),
        }
    }

    /// Headers from before 2018 describe one version and have no guards: all that they say is that a name is in it.
    fn date_unguarded_core(&mut self) {
        if self.macros.iter().all(|known| known.origin.version <= Some(Version::FIRST)) {
            let origins = self.macros.iter_mut().map(|known| &mut known.origin).chain(self.first_uses.values_mut());
            origins.for_each(|origin| origin.version = origin.version.and(self.versions.last().copied()));
        }
    }
}

/// The function that a statement declares, with the version in its `CL_API_SUFFIX__VERSION_1_1_DEPRECATED` or the like.
fn deprecation(statement: &str) -> Option<(String, Version)> {
    let numbers = words(statement).find_map(|word| word.strip_suffix("_DEPRECATED")?.split_once("__VERSION_"))?.1;
    let (major, minor) = numbers.split_once('_')?;
    let function = words(statement).find_map(crate::names::function_of)?;
    Some((function.to_owned(), Version(major.parse().ok()?, minor.parse().ok()?)))
}

/// Whether a define is of the form `#define cl_vendor_name 1`.
pub fn is_extension_marker(name: &str, body: &str) -> bool {
    name.starts_with("cl_") && body.trim() == "1"
}

impl Position {
    fn origin(&self, header: &str) -> Origin {
        let guard = self.guards.current();
        Origin {
            header: header.to_owned(),
            version: CORE_HEADERS.contains(&header).then(|| guard.requires.unwrap_or(Version::FIRST)),
            extensions: self.extensions.clone(),
            requires: guard.requires.filter(|&version| version > Version::FIRST),
            beta: guard.beta,
        }
    }
}
