//! One run of a tool, under caps on time, memory and output.
//!
//! A child's input is a socket, not a pipe: a write to a dead child raises no `SIGPIPE`, and `shutdown` ends the input
//! even while a fork of the host holds a copy. Its output goes to memory files, so it never waits for us.

use std::ffi::OsString;
use std::io;
use std::net::Shutdown;
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::PathBuf;
use std::process::{self, Command, ExitStatus};
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::Errno;
use rustix::net::{SendFlags, send};
use rustix::process::{Pid, Resource, Rlimit, Signal, getrlimit, prlimit};

use crate::MemoryFile;

/// A child that is blocked, or starved by a busy machine, gets this many times its processor time on the clock.
const CLOCK_FACTOR: u32 = 5;
/// How often to look for a child whose end the socket fails to announce, because a fork of the host holds it open.
const CHECK_INTERVAL: Timespec = Timespec { tv_sec: 0, tv_nsec: 20_000_000 };
/// A child closes its socket a moment before it can be waited for.
const EXIT_PAUSE: Duration = Duration::from_micros(50);

/// The most that a child may use.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Caps {
    /// Processor time.
    pub seconds: u32,
    /// Heap and other private memory.
    pub memory_bytes: u64,
    /// The size of any one file that it writes, standard output included.
    pub output_bytes: u64,
}

/// Everything needed to start a tool.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Invocation {
    /// The executable.
    pub tool: PathBuf,
    /// Passed as they are, with no shell between.
    pub arguments: Vec<OsString>,
    /// What the child may use.
    pub caps: Caps,
}

/// What a child wrote before it ended of its own accord.
#[derive(Debug)]
pub struct Output {
    /// Standard output, or `None` if the tool reported failure.
    pub product: Option<Vec<u8>>,
    /// Standard error.
    pub messages: String,
}

/// Why a tool gave no answer.
#[derive(Debug, thiserror::Error)]
pub enum RunError {
    /// It could not be started or spoken to.
    #[error("could not be run: {0}")]
    Io(#[from] io::Error),
    /// It passed [`Caps::seconds`].
    #[error("passed its time limit of {0} s")]
    Time(u32),
    /// It passed [`Caps::memory_bytes`].
    #[error("passed its memory limit of {} MiB", .0 >> 20)]
    Memory(u64),
    /// It passed [`Caps::output_bytes`].
    #[error("passed its output limit of {} MiB", .0 >> 20)]
    Output(u64),
    /// A signal ended it.
    #[error("was ended by signal {signal}\n{messages}")]
    Crash {
        /// The signal's number.
        signal: i32,
        /// Standard error, less any backtrace.
        messages: String,
    },
}

/// A running tool that waits for its input. Dropping it kills and reaps the process.
#[derive(Debug)]
pub struct Child {
    process: process::Child,
    input: UnixStream,
    product: MemoryFile,
    messages: MemoryFile,
    caps: Caps,
    started: Instant,
    ended: bool,
}

impl Invocation {
    /// Starts the tool, which may open each of `files` by its path.
    pub fn start(&self, files: &[&MemoryFile]) -> Result<Child, RunError> {
        let (input, child_input) = UnixStream::pair()?;
        let (product, messages) = (MemoryFile::new(&[])?, MemoryFile::new(&[])?);
        let mut command = Command::new(&self.tool);
        // Its own process group keeps the terminal's signals, which are for the host to handle, away from the child.
        command.args(&self.arguments).process_group(0);
        command.env_remove("LD_PRELOAD").env("LLVM_DISABLE_SYMBOLIZATION", "1");
        command.stdin(OwnedFd::from(child_input)).stdout(product.stream()?).stderr(messages.stream()?);

        // `pre_exec` would do this and the caps more neatly, but it makes `spawn` copy the host's page tables.
        files.iter().try_for_each(|file| file.set_inherited(true))?;
        let started = Instant::now();
        let process = command.spawn()?;
        let child = Child { process, input, product, messages, caps: self.caps, started, ended: false };
        child.apply_caps();
        files.iter().try_for_each(|file| file.set_inherited(false))?;
        Ok(child)
    }
}

impl Child {
    /// Sends the tool its whole input and waits for it to end.
    pub fn finish(mut self, mut input: &[u8]) -> Result<Output, RunError> {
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
        self.judge(status)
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
        self.input.shutdown(Shutdown::Write)?;
        Ok(&[])
    }

    /// Sleeps until there may be something to do. Returns whether the child has closed its input.
    fn pause(&self, more_to_send: bool) -> io::Result<bool> {
        let mut watched = [PollFd::new(&self.input, if more_to_send { PollFlags::OUT } else { PollFlags::empty() })];
        match poll(&mut watched, Some(&CHECK_INTERVAL)) {
            Ok(_) | Err(Errno::INTR) => Ok(watched[0].revents().contains(PollFlags::HUP)),
            Err(error) => Err(error.into()),
        }
    }

    /// `Some` once the child has ended. The status is lost where the host ignores `SIGCHLD` or reaps every child.
    fn ending(&mut self) -> Option<Option<ExitStatus>> {
        let ending = self.process.try_wait().transpose()?;
        self.ended = true;
        Some(ending.ok())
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
            return Err(RunError::Memory(self.caps.memory_bytes));
        }
        // The system kills a child at its time limit without saying why, and counts that time only roughly.
        let killed = status.map_or(messages.is_empty(), |status| status.signal() == Some(Signal::KILL.as_raw()));
        if killed && self.started.elapsed().as_secs_f64() > 0.9 * f64::from(self.caps.seconds) {
            return Err(RunError::Time(self.caps.seconds));
        }
        match status.and_then(|status| status.signal()) {
            Some(signal) => Err(RunError::Crash { signal, messages: without_backtrace(&messages) }),
            None => Ok(Output { product: None, messages }),
        }
    }

    fn apply_caps(&self) {
        let caps = [
            (Resource::Data, self.caps.memory_bytes),
            (Resource::Fsize, self.caps.output_bytes),
            (Resource::Cpu, self.caps.seconds.into()),
            (Resource::Core, 0),
        ];
        for (resource, cap) in caps {
            let cap = Some(getrlimit(resource).current.map_or(cap, |host| host.min(cap)));
            let limit = Rlimit { current: cap, maximum: cap };
            // This fails if the child has ended already, or in a sandbox, where the deadline still holds.
            let _ = prlimit(Some(Pid::from_child(&self.process)), resource, limit);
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

impl Drop for Child {
    fn drop(&mut self) {
        // In a fork of the host the process is not a child of ours, so it counts as ended and is left alone.
        if !self.ended && self.ending().is_none() {
            let _ = self.process.kill();
            let _ = self.process.wait();
        }
    }
}

#[cfg(test)]
pub(crate) mod tests {
    use super::*;

    pub(crate) fn shell(script: &str) -> Invocation {
        let caps = Caps { seconds: 60, memory_bytes: 1 << 30, output_bytes: 4 << 20 };
        Invocation { tool: "/bin/sh".into(), arguments: vec!["-c".into(), script.into()], caps }
    }

    fn run(script: &str, input: &[u8]) -> Result<Output, RunError> {
        shell(script).start(&[])?.finish(input)
    }

    #[test]
    fn input_larger_than_a_socket_buffer_arrives_whole() {
        let input: Vec<u8> = (0..=250).cycle().take(3 << 20).collect();
        assert!(run("cat", &input).unwrap().product == Some(input));
    }

    #[test]
    fn a_child_that_reads_nothing_reports_its_own_failure() {
        let output = run("echo half; echo broken >&2; exit 1", &vec![0; 3 << 20]).unwrap();
        assert_eq!((output.product, output.messages.as_str()), (None, "broken\n"));
    }

    #[test]
    fn a_child_opens_the_files_it_was_given() {
        let file = MemoryFile::new(b"kept in memory").unwrap();
        let output = shell(&format!("cat {}", file.path())).start(&[&file]).unwrap().finish(&[]).unwrap();
        assert_eq!(output.product.unwrap(), b"kept in memory");
    }

    #[test]
    fn caps_and_crashes_are_told_apart() {
        let mut endless = shell("read _; while :; do :; done");
        endless.caps.seconds = 1;
        assert!(matches!(endless.start(&[]).unwrap().finish(b"\n"), Err(RunError::Time(1))));
        assert!(matches!(run("read _; exec yes", b"\n"), Err(RunError::Output(_))));
        assert!(matches!(run("kill -9 $$", b""), Err(RunError::Crash { signal: 9, .. })));
        assert_eq!(run("read _; ulimit -d", b"\n").unwrap().product.unwrap(), b"1048576\n");
    }

    #[test]
    fn dropping_a_child_leaves_no_process() {
        let child = shell("read _").start(&[]).unwrap();
        let entry = PathBuf::from(format!("/proc/{}", child.process.id()));
        assert!(entry.exists());
        drop(child);
        assert!(!entry.exists());
    }
}
