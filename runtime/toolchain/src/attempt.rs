//! One process of a tool, from its start to the verdict on it.
//!
//! Its input is a socket, not a pipe: a write to a dead process raises no `SIGPIPE`, and `shutdown` ends the input even
//! while a fork of the host holds a copy. Its output goes to memory files, so it never waits for us.

use std::io;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::Errno;
use rustix::net::{RecvFlags, SendFlags, Shutdown, SocketType, recv, send, shutdown};
use rustix::process::Signal;

use crate::descriptor::socket_pair;
use crate::helper::Runner;
use crate::invocation::{Caps, Output, RunError};
use crate::memory_file::MemoryFile;
use crate::process::Files;

/// A tool that is blocked, or starved by a busy machine, gets this many times its processor time on the clock.
const CLOCK_FACTOR: u32 = 5;
/// How often to look for a child whose end the socket fails to announce, because a fork of the host holds it open.
const CHECK_INTERVAL: Timespec = Timespec { tv_sec: 0, tv_nsec: 20_000_000 };
/// A child closes its socket a moment before it can be waited for.
const EXIT_PAUSE: Duration = Duration::from_micros(50);

/// Dropping it kills the process.
#[derive(Debug)]
pub(crate) struct Attempt {
    runner: Runner,
    input: OwnedFd,
    product: MemoryFile,
    messages: MemoryFile,
    caps: Caps,
    started: Instant,
    /// A fork of the host inherits this record, but must leave the process alone.
    generation: u32,
}

/// How an attempt ended.
pub(crate) struct Verdict {
    pub result: Result<Output, RunError>,
    /// Whether the cause may lie outside the tool and its input, so that another attempt may end differently.
    pub is_doubtful: bool,
}

impl Attempt {
    /// `start` is given the descriptors for the tool.
    pub fn start(
        caps: Caps,
        files: &[BorrowedFd],
        start: impl FnOnce(Files) -> io::Result<Runner>,
    ) -> io::Result<Self> {
        let (input, theirs) = socket_pair(SocketType::STREAM)?;
        let (product, messages, started) = (MemoryFile::new(&[])?, MemoryFile::new(&[])?, Instant::now());
        let runner =
            start(Files { streams: [theirs.as_fd(), product.descriptor(), messages.descriptor()], others: files })?;
        Ok(Self { runner, input, product, messages, caps, started, generation: clforge_guest::generation() })
    }

    /// Sends the tool its whole input and waits for it to end.
    pub fn finish(mut self, mut input: &[u8]) -> Result<Verdict, RunError> {
        let deadline = Instant::now() + Duration::from_secs(self.caps.seconds.into()) * CLOCK_FACTOR;
        let status = loop {
            input = self.send(input)?;
            let hung_up = self.pause(!input.is_empty())?;
            if let Some(status) = self.ending() {
                break status;
            }
            if Instant::now() > deadline {
                return Err(RunError::Time(self.caps.seconds));
            }
            if hung_up {
                std::thread::sleep(EXIT_PAUSE);
            }
        };
        let result = self.judge(status);
        let is_doubtful = match &result {
            Ok(output) => status.is_none() && output.product.is_none() && output.messages.is_empty(),
            Err(error) => matches!(error, RunError::Crash { .. }),
        };
        Ok(Verdict { result, is_doubtful })
    }

    /// Sends as much as the socket takes, and returns the rest.
    fn send<'a>(&self, mut input: &'a [u8]) -> io::Result<&'a [u8]> {
        while !input.is_empty() {
            match send(&self.input, input, SendFlags::NOSIGNAL | SendFlags::DONTWAIT) {
                Ok(sent) => input = &input[sent..],
                Err(Errno::AGAIN | Errno::INTR) => return Ok(input),
                Err(Errno::PIPE | Errno::CONNRESET) => break,
                Err(error) => return Err(error.into()),
            }
        }
        shutdown(&self.input, Shutdown::Write)?;
        Ok(&[])
    }

    /// Sleeps until there may be something to do. Returns whether the tool has closed its input.
    fn pause(&self, more_to_send: bool) -> io::Result<bool> {
        let mut wanted = PollFlags::empty();
        wanted.set(PollFlags::OUT, more_to_send);
        wanted.set(PollFlags::IN, matches!(self.runner, Runner::Worker));
        let mut watched = [PollFd::new(&self.input, wanted)];
        match poll(&mut watched, Some(&CHECK_INTERVAL)) {
            Ok(_) | Err(Errno::INTR) => Ok(watched[0].revents().contains(PollFlags::HUP)),
            Err(error) => Err(error.into()),
        }
    }

    /// `Some` once the tool has ended, with its status if that is known.
    fn ending(&mut self) -> Option<Option<ExitStatus>> {
        if let Runner::Child(process) = &mut self.runner {
            return process.ending();
        }
        let mut status = [0; 4];
        let status = match recv(&self.input, &mut status, RecvFlags::DONTWAIT) {
            Err(Errno::AGAIN | Errno::INTR) => return None,
            Ok((4, _)) => i32::from_ne_bytes(status),
            // The helper could not fork, or has died, which kills its jobs.
            _ => Signal::KILL.as_raw(),
        };
        Some(Some(ExitStatus::from_raw(status)))
    }

    fn judge(&self, status: Option<ExitStatus>) -> Result<Output, RunError> {
        if self.product.size()?.max(self.messages.size()?) >= self.caps.output_bytes {
            return Err(RunError::Output(self.caps.output_bytes));
        }
        let product = self.product.contents()?;
        let messages = String::from_utf8_lossy(&self.messages.contents()?).into_owned();
        if status.map_or(!product.is_empty(), |status| status.success()) {
            return Ok(Output { product: Some(product), messages });
        }
        let out_of_memory = |line: &str| line == "LLVM ERROR: out of memory" || line.ends_with("'std::bad_alloc'");
        if messages.lines().any(out_of_memory) {
            let host_limit = clforge_guest::memory_limit().unwrap_or(u64::MAX);
            return Err(RunError::Memory(self.caps.memory_bytes.min(host_limit)));
        }
        // The system kills a process at its time limit without saying why, and counts that time only roughly.
        let killed = status.map_or(messages.is_empty(), |status| status.signal() == Some(Signal::KILL.as_raw()));
        if killed && self.started.elapsed().as_secs_f64() > 0.9 * f64::from(self.caps.seconds) {
            return Err(RunError::Time(self.caps.seconds));
        }
        match status.and_then(|status| status.signal()) {
            Some(signal) => Err(RunError::Crash { signal, messages: without_backtrace(&messages) }),
            None => Ok(Output { product: None, messages }),
        }
    }
}

impl Drop for Attempt {
    fn drop(&mut self) {
        if self.generation == clforge_guest::generation() {
            let _ = shutdown(&self.input, Shutdown::Both);
        }
    }
}

/// Keeps what a crashing tool says of the place in its input, and drops what is meant for LLVM's developers.
fn without_backtrace(messages: &str) -> String {
    let lines = messages.split_inclusive('\n').take_while(|line| !line.starts_with("Stack dump without"));
    lines
        .filter(|line| {
            !["PLEASE submit", "Stack dump:", "0.\tProgram arguments"].iter().any(|noise| line.starts_with(noise))
        })
        .collect()
}
