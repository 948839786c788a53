//! Checks another binding against the headers: its constants in any language, and in Rust its types and signatures.
//!
//! ```text
//! files ─source─▶ definitions ─evaluate─▶ values ─constants, with names─▶ findings
//!       ─source─▶ Rust syntax trees ─rust─▶ findings
//! ```

mod constants;
mod evaluate;
mod expression;
mod language;
mod names;
mod number;
mod rust;
mod source;

use crate::document::Document;
use anyhow::{Context, Result, ensure};
use serde::Serialize;
use source::Binding;
use std::collections::HashSet;
use std::path::Path;
use std::{fmt, panic, thread};

/// Room for the deepest nesting that the readers accept.
const STACK_BYTES: usize = 256 << 20;
/// With fewer names right than this, an audit passes only if they are most of what the files hold.
const FEW: usize = 20;
/// Why another small number or signature need not be a mistake: the binding may follow an earlier draft.
const BETA: &str = "its extension is in beta, and changes between releases";

/// The outcome of an audit.
#[derive(Debug, Default, Serialize)]
pub struct Audit {
    /// How many definitions are right.
    pub right: usize,
    pub wrong: Vec<Finding>,
    /// Definitions that are not known to be right or wrong, each with the reason.
    pub unchecked: Vec<Finding>,
    /// Definitions of `CL_` names that the headers lack.
    pub unknown: Vec<Finding>,
    /// The constants that the binding lacks.
    pub missing: Vec<String>,
    /// Whether so little of the binding was understood that finding no mistake says nothing.
    pub read_too_little: bool,
    /// How many of the right values are 0 or 1, which any program may have under such a name as `SUCCESS`.
    #[serde(skip)]
    trivial: usize,
}

/// What an audit comes to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    /// Everything was checked, and is right.
    Right,
    /// There is a mistake.
    Wrong,
    /// No mistake was found, but not everything could be checked.
    Incomplete,
}

/// What a finding is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Subject {
    Value,
    /// The width of a constant or a typedef, or the layout of a struct.
    Width,
    Signature,
}

/// One definition in the binding.
#[derive(Debug, Serialize)]
pub struct Finding {
    pub name: String,
    /// The headers' name for it, if that differs.
    pub constant: Option<String>,
    pub file: String,
    pub line: usize,
    pub subject: Subject,
    /// The parameter or field that `found` and `expected` describe.
    pub part: Option<String>,
    pub found: Option<String>,
    pub expected: Option<String>,
    /// Why it went unchecked.
    pub reason: Option<&'static str>,
}

impl Finding {
    fn new(name: &str, file: &str, line: usize, subject: Subject) -> Self {
        let (name, file) = (name.to_owned(), file.to_owned());
        Self { name, constant: None, file, line, subject, part: None, found: None, expected: None, reason: None }
    }
}

impl Audit {
    /// Audits a file, or every source file below a folder apart from hidden and build folders.
    pub fn of(path: &Path, document: &Document) -> Result<Self> {
        thread::scope(|scope| {
            let reader =
                thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, || Self::run(path, document));
            reader.context("cannot start a thread")?.join().unwrap_or_else(|payload| panic::resume_unwind(payload))
        })
    }

    fn run(path: &Path, document: &Document) -> Result<Self> {
        let binding = Binding::read(path)?;
        let types = rust::Types::new(&binding, document);
        let mut audit = Self::default();
        let defined = constants::judge(&binding, document, &types, &mut audit);
        rust::judge(&binding, document, &types, &mut audit);
        let judged = audit.right + audit.wrong.len() + audit.unchecked.len();
        ensure!(judged > 0, "{}: no OpenCL constants are defined here, in a form that can be read", path.display());
        for (file, (line, reason)) in binding.files.iter().filter_map(|file| Some((file, file.cut_off?))) {
            let finding = Finding::new("the rest of the file", &file.path, line, Subject::Value);
            audit.unchecked.push(Finding { reason: Some(reason), ..finding });
        }
        for findings in [&mut audit.wrong, &mut audit.unchecked] {
            findings.sort_by(|a, b| (&a.file, a.line).cmp(&(&b.file, b.line)));
        }
        let names = document.all_constants().map(|constant| &constant.name);
        audit.missing = names.filter(|name| !defined.contains(name.as_str())).cloned().collect();
        audit.read_too_little = audit.has_read_too_little(&binding, &defined, judged);
        Ok(audit)
    }

    fn count_right(&mut self, is_trivial: bool) {
        self.right += 1;
        self.trivial += usize::from(is_trivial);
    }

    fn has_read_too_little(&self, binding: &Binding, defined: &HashSet<&str>, judged: usize) -> bool {
        let used_but_not_found = self.missing.iter().filter(|name| binding.mentions.contains(*name)).count();
        let is_a_sample = judged < FEW && (binding.lines_with_numbers > 2 * judged || self.trivial == judged);
        is_a_sample || used_but_not_found > defined.len()
    }

    pub fn verdict(&self) -> Verdict {
        if !self.wrong.is_empty() {
            Verdict::Wrong
        } else if self.read_too_little || !self.unchecked.is_empty() || !self.unknown.is_empty() {
            Verdict::Incomplete
        } else {
            Verdict::Right
        }
    }

    /// The findings, the worst first, and then the counts.
    pub fn to_text(&self, lists_missing: bool) -> String {
        let Self { right, wrong, unchecked, unknown, missing, read_too_little, .. } = self;
        let mut text = String::new();
        for (label, findings) in [("wrong", wrong), ("unchecked", unchecked), ("unknown", unknown)] {
            text.extend(findings.iter().map(|finding| format!("{label}: {finding}\n")));
        }
        text.extend(missing.iter().filter(|_| lists_missing).map(|name| format!("missing: {name}\n")));
        if *read_too_little && wrong.is_empty() {
            text += "unchecked: too little of this binding was understood to pass it\n";
        }
        let [wrong, unchecked, unknown] = [wrong, unchecked, unknown].map(Vec::len);
        text + &format!(
            "{right} right, {wrong} wrong, {} missing, {unknown} unknown, {unchecked} unchecked\n",
            missing.len()
        )
    }
}

impl fmt::Display for Audit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.to_text(false))
    }
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}: {}", self.file, self.line, self.name)?;
        self.constant.iter().try_for_each(|constant| write!(f, " ({constant})"))?;
        self.part.iter().try_for_each(|part| write!(f, ": {part}"))?;
        match (self.reason, &self.found, &self.expected) {
            (None, Some(found), Some(expected)) => write!(f, " is {found}, and should be {expected}"),
            (Some(reason), Some(found), Some(expected)) if found != expected => {
                write!(f, " is {found} and not {expected}, but {reason}")
            }
            (Some(reason), ..) => write!(f, ": {reason}"),
            _ => Ok(()),
        }
    }
}
