//! A fault that a launch has found, as a line of text and as JSON, and the settings that say what becomes of it.

use std::collections::BTreeSet;
use std::fmt;
use std::io::Write;
use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};

use clforge_abi::check::{Place, Role};
use clforge_guest::{Lazy, PerProcess, variable};
use serde::Serialize;

/// The file that findings are appended to.
static JSON: Lazy<Option<PathBuf>> = Lazy::new(|| variable("CLFORGE_CHECK_JSON").map(PathBuf::from));

/// The status with which a finding ends the process. Whatever is no such number, but for nothing or 0, means 1.
static EXIT: Lazy<Option<u8>> = Lazy::new(|| {
    let value = variable("CLFORGE_CHECK_EXIT").filter(|value| value != "0")?;
    Some(value.to_string_lossy().parse().unwrap_or(1).max(1))
});

/// Whether a launch succeeds in spite of its findings.
pub static CONTINUE: Lazy<bool> = Lazy::new(|| clforge_ir::is_switched_on("CLFORGE_CHECK_CONTINUE"));

/// The kind of a finding that fails its launch outside checked mode too.
pub const TRAP: &str = "trap";

#[derive(Debug, Serialize)]
pub struct Finding {
    pub kind: &'static str,
    pub kernel: String,
    #[serde(flatten)]
    pub by: Actor,
    /// What the work-item does, in words.
    pub message: String,
    #[serde(flatten)]
    pub bytes: Option<Bytes>,
    /// The other access of a race.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub other: Option<Actor>,
    /// The calls that led to a helper function's line, from the innermost on.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub callers: Vec<Place>,
}

/// A work-item at a line.
#[derive(Debug, Serialize)]
pub struct Actor {
    #[serde(flatten)]
    pub place: Option<Place>,
    pub work_item: Vec<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub access: Option<&'static str>,
}

/// The memory that a finding is about.
#[derive(Debug, Serialize)]
pub struct Bytes {
    pub object: String,
    pub offset: i64,
    pub bytes: u64,
}

/// What JSON calls an access, and the verb for it.
pub fn words_for(role: Role) -> (&'static str, &'static str) {
    match role {
        Role::Write => ("write", "writes"),
        Role::Read => ("read", "reads"),
        Role::AtomicWrite => ("atomic-write", "atomically writes"),
        Role::AtomicRead => ("atomic-read", "atomically reads"),
    }
}

/// `work-item (3, 0)`.
pub fn work_item(ids: &[u64]) -> String {
    format!("work-item ({})", ids.iter().map(u64::to_string).collect::<Vec<_>>().join(", "))
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(place) = &self.by.place {
            write!(f, "{place}: ")?;
        }
        write!(f, "in kernel `{}`, {} {}", self.kernel, work_item(&self.by.work_item), self.message)
    }
}

/// Does what the environment asks for with a checked launch's findings, of which there are some.
///
/// Fails with their lines, unless the program is to go on as if there were none.
pub fn publish(findings: &[Finding]) -> Result<(), String> {
    let goes_on = *CONTINUE && EXIT.is_none() && findings.iter().all(|finding| finding.kind != TRAP);
    let mut report: Vec<String> =
        findings.iter().filter(|finding| !goes_on || is_new(finding)).map(Finding::to_string).collect();
    if let Some(path) = &*JSON {
        let lines: String =
            findings.iter().filter_map(|finding| Some(serde_json::to_string(finding).ok()? + "\n")).collect();
        // One write keeps the lines of several threads and processes apart.
        let file = std::fs::File::options().append(true).create(true).open(path);
        if let Err(error) = file.and_then(|mut file| file.write_all(lines.as_bytes())) {
            report.push(format!("this could not be added to {}: {error}", path.display()));
        }
    }
    if goes_on {
        report.iter().for_each(|line| tell(line));
        return Ok(());
    }
    let report = report.join("\n");
    if let Some(status) = *EXIT {
        tell(&format!("{report}\nclforge: ending the process, as CLFORGE_CHECK_EXIT asks"));
        // SAFETY: it runs nothing of the host's. An exit handler could wait for the very launch that this thread is in.
        unsafe { libc::_exit(status.into()) }
    }
    Err(report)
}

/// Whether this process has yet to meet a finding of this kind at this line of this kernel.
fn is_new(finding: &Finding) -> bool {
    type Fault = (String, Option<Place>, &'static str);
    static MET: PerProcess<Mutex<BTreeSet<Fault>>> = PerProcess::new();
    let mut met = MET.get(Mutex::default).lock().unwrap_or_else(PoisonError::into_inner);
    met.insert((finding.kernel.clone(), finding.by.place.clone(), finding.kind))
}

fn tell(text: &str) {
    crate::support::output::flush_host();
    clforge_guest::write_stream(libc::STDERR_FILENO, format!("clforge: {text}\n").as_bytes());
}
