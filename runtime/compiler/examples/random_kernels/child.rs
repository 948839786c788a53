//! Runs a trial in a process of its own, so that a crash or a hang is one more way to fail.

use std::collections::BTreeSet;
use std::fmt::Display;
use std::fs::File;
use std::io::{Read, Seek, Write};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use clforge_compiler::abi::Tile;

/// A trial that runs kernels for longer is taken to hang.
const SECONDS: u32 = 10;

/// What the child has done so far, in a file that outlives it.
#[derive(Clone)]
pub struct Journal(Arc<File>);

/// What trials have exercised.
#[derive(Debug, Default)]
pub struct Coverage {
    /// The columns and rows of each candidate's tile, as the journal spells them.
    pub shapes: BTreeSet<String>,
    /// How often a launch went on after a new version had arrived.
    pub switches: usize,
}

impl Journal {
    pub const SWITCH: &str = "a new version in mid-launch";
    const SHAPE: &str = "a tile of ";
    const FAILURE: &str = "failure: ";

    pub fn note(&self, line: impl Display) {
        (&*self.0).write_all(format!("{line}\n").as_bytes()).unwrap();
    }

    pub fn note_shape(&self, tile: Tile) {
        self.note(format_args!("{}{} x {}", Self::SHAPE, tile.columns, tile.rows));
    }

    /// Ends the child.
    pub fn fail(&self, why: &str) -> ! {
        self.note(format_args!("{}{why}", Self::FAILURE));
        // SAFETY: nothing of the parent's must run here.
        unsafe { libc::_exit(0) }
    }
}

/// The compiler has limits of its own.
pub fn without_time_limit<T>(compile: impl FnOnce() -> T) -> T {
    // SAFETY: this only stops a timer.
    let left = unsafe { libc::alarm(0) };
    let result = compile();
    // SAFETY: this only starts it again.
    unsafe { libc::alarm(left) };
    result
}

/// Fails with what went wrong, followed by the journal.
pub fn in_child(coverage: &mut Coverage, work: impl FnOnce(&Journal) -> Result<(), String>) -> Result<(), String> {
    let journal = Journal(Arc::new(tempfile::tempfile().unwrap()));
    // SAFETY: the child uses only the compiler, which works after a fork, and never returns.
    let child = unsafe { libc::fork() };
    assert!(child >= 0);
    if child == 0 {
        // SAFETY: this only starts a timer.
        unsafe { libc::alarm(SECONDS) };
        let result = catch_unwind(AssertUnwindSafe(|| work(&journal))).unwrap_or(Err("the launch panicked".into()));
        result.unwrap_or_else(|why| journal.fail(&why));
        // SAFETY: nothing of the parent's must run here.
        unsafe { libc::_exit(0) }
    }
    let (mut file, mut text, mut status) = (&*journal.0, String::new(), 0);
    // SAFETY: `status` is ours.
    assert_eq!(unsafe { libc::waitpid(child, &mut status, 0) }, child);
    file.rewind().and_then(|()| file.read_to_string(&mut text)).unwrap();
    coverage.shapes.extend(text.lines().filter_map(|line| Some(line.strip_prefix(Journal::SHAPE)?.to_owned())));
    coverage.switches += text.matches(Journal::SWITCH).count();
    match (status, text.split_once(Journal::FAILURE)) {
        (0, None) => Ok(()),
        (0, Some((before, why))) => Err(format!("{why}{before}")),
        _ => Err(format!("crash or hang: signal {}\n{text}", libc::WTERMSIG(status))),
    }
}
