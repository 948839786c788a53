//! One job for a tool, attempted again where what stopped it was not its own fault.

use std::ffi::OsString;
use std::time::{Duration, Instant};
use std::{io, thread};

use rustix::io::Errno;

use crate::attempt::{Attempt, Verdict};
use crate::invocation::{Invocation, Output, RunError};
use crate::memory_file::MemoryFile;
use crate::{environment, helper};

/// How often a tool that was killed is run again. Each time it is a plain child, which rules out a fault of a helper's.
const RERUNS: u32 = 3;
/// How long a job waits for the system to allow it a process, as other jobs and idle threads end.
const SHORTAGE_PATIENCE: Duration = Duration::from_secs(10);

/// A running tool that waits for its input. Dropping it kills the process.
#[derive(Debug)]
pub struct Child {
    invocation: Invocation,
    /// Each with the size that it had at the start.
    files: Vec<(MemoryFile, u64)>,
    library_path: Option<OsString>,
    /// `None` if the system had no room for another process.
    first: Option<Attempt>,
}

impl Invocation {
    /// Starts the tool, which may open each of `files` by its path.
    pub fn start(&self, files: &[&MemoryFile]) -> Result<Child, RunError> {
        let files = files.iter().map(|file| Ok((file.share(), file.size()?))).collect::<io::Result<_>>()?;
        let library_path = environment::library_path_for(&self.tool);
        let mut child = Child { invocation: self.clone(), files, library_path, first: None };
        match child.attempt(helper::start) {
            Ok(attempt) => child.first = Some(attempt),
            // Waiting here would be in vain if the caller's own earlier tool has taken the last process.
            Err(error) if is_shortage(&error) => {}
            Err(error) => return Err(error.into()),
        }
        Ok(child)
    }

    /// Has a helper load the tool now, so that this overlaps other work. Any job for the same tool and caps gains from
    /// it, whatever its arguments. A failure is left for that job to meet and report. Returns whether the helper is new.
    pub fn preload(&self) -> bool {
        helper::preload(self, environment::library_path_for(&self.tool).as_ref())
    }
}

impl Child {
    /// Sends the tool its whole input and waits for it to end. If a signal ends it, it is run again.
    pub fn finish(mut self, input: &[u8]) -> Result<Output, RunError> {
        let output = self.run(input)?;
        let did_not_load = |output: &Output| output.product.is_none() && environment::is_loader_error(&output.messages);
        if !did_not_load(&output) || self.library_path.is_some() || environment::library_path().is_none() {
            return Ok(output);
        }
        self.library_path = environment::library_path();
        let with_path = self.run(input)?;
        if did_not_load(&with_path) {
            return Ok(output);
        }
        environment::needing_library_path().push(self.invocation.tool);
        Ok(with_path)
    }

    fn run(&mut self, input: &[u8]) -> Result<Output, RunError> {
        let mut reruns = 0;
        loop {
            let attempt = self.first.take().map_or_else(|| self.attempt_afresh(), Ok)?;
            let Verdict { result, is_doubtful } = attempt.finish(input)?;
            if !is_doubtful || reruns == RERUNS {
                return result;
            }
            reruns += 1;
        }
    }

    fn attempt(&self, start: helper::Start) -> io::Result<Attempt> {
        let files: Vec<_> = self.files.iter().map(|(file, _)| file.descriptor()).collect();
        Attempt::start(self.invocation.caps, &files, |files| start(&self.invocation, self.library_path.as_ref(), files))
    }

    fn attempt_afresh(&self) -> io::Result<Attempt> {
        self.files.iter().try_for_each(|(file, size)| file.cut_to(*size))?;
        let start = Instant::now();
        loop {
            match self.attempt(helper::start_plain) {
                Err(error) if is_shortage(&error) && start.elapsed() < SHORTAGE_PATIENCE => {
                    helper::dismiss_all();
                    clforge_guest::make_room();
                    thread::sleep((start.elapsed() / 8).max(Duration::from_millis(1)));
                }
                result => return result,
            }
        }
    }
}

fn is_shortage(error: &io::Error) -> bool {
    matches!(Errno::from_io_error(error), Some(Errno::AGAIN | Errno::NOMEM))
}
