//! A child process that has none of the host's files, signal settings or process group.
//!
//! `std::process::Command` can close the host's files only in `pre_exec`, which makes it copy the host's page tables.

use std::ffi::{CString, OsStr, OsString, c_char, c_int};
use std::mem::{self, MaybeUninit};
use std::os::fd::{AsRawFd, BorrowedFd, RawFd};
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;
use std::{fs, io, iter, ptr};

use rustix::io::Errno;
use rustix::process::{Pid, Resource, Rlimit, Signal, WaitOptions, getrlimit, kill_process, prlimit, waitpid};

use crate::descriptor::FIRST_FREE;
use crate::invocation::{Caps, Invocation};

/// All the descriptors that a tool gets. None of them has the number of a standard stream in the host.
#[derive(Clone, Copy)]
pub(crate) struct Files<'a> {
    /// Standard input, output and error.
    pub streams: [BorrowedFd<'a>; 3],
    /// These keep their numbers.
    pub others: &'a [BorrowedFd<'a>],
}

/// Whose child a process is to be.
#[derive(Clone, Copy)]
pub(crate) enum Parent {
    /// The host's, so that its status can be had.
    Host,
    /// That of whoever adopts orphans, so that the host's `wait` and `SIGCHLD` know nothing of it.
    Adopter,
}

/// Dropping it kills and reaps the process, if that is the host's child.
#[derive(Debug)]
pub(crate) struct Process {
    id: Pid,
    ended: bool,
}

impl Process {
    pub fn spawn(
        invocation: &Invocation,
        variables: &[(OsString, OsString)],
        files: Files,
        parent: Parent,
    ) -> io::Result<Self> {
        let arguments = c_strings(invocation.command_line().map(|word| word.as_encoded_bytes().to_vec()))?;
        let assignment =
            |(name, value): &(OsString, OsString)| [name.as_encoded_bytes(), value.as_encoded_bytes()].join(&b'=');
        let variables = c_strings(variables.iter().map(assignment))?;
        let (mut actions, mut attributes, mut id) = (MaybeUninit::uninit(), MaybeUninit::uninit(), 0);
        let (actions, attributes) = (actions.as_mut_ptr(), attributes.as_mut_ptr());
        // SAFETY: both structures are initialised first and destroyed last. Both lists end in a null pointer, and their
        // strings outlive the call. `posix_spawn` allocates nothing, and brings a stack of its own.
        unsafe {
            check(libc::posix_spawn_file_actions_init(actions))?;
            let spawned = pass_only(actions, files).and_then(|()| {
                set_attributes(attributes)?;
                let (words, variables) = (pointers(&arguments), pointers(&variables));
                let mut spawn =
                    || libc::posix_spawn(&mut id, words[0], actions, attributes, words.as_ptr(), variables.as_ptr());
                let code = match parent {
                    Parent::Host => Ok(spawn()),
                    Parent::Adopter => clforge_guest::through_go_between(spawn),
                };
                libc::posix_spawnattr_destroy(attributes);
                code.and_then(check)
            });
            libc::posix_spawn_file_actions_destroy(actions);
            spawned?;
        }
        let process = Self { id: Pid::from_raw(id).ok_or(Errno::SRCH)?, ended: false };
        for (resource, cap) in limits(invocation.caps) {
            // This fails if the child has ended already, or in a sandbox, where the caller's deadline still holds.
            let _ = prlimit(Some(process.id), resource, Rlimit { current: Some(cap), maximum: Some(cap) });
        }
        Ok(process)
    }

    /// `Some` once the process has ended, or if it is no child of the host's. The status is lost where the host ignores `SIGCHLD` or reaps every child.
    pub fn ending(&mut self) -> Option<Option<ExitStatus>> {
        let ending = waitpid(Some(self.id), WaitOptions::NOHANG).transpose()?;
        self.ended = true;
        Some(ending.ok().map(|(_, status)| ExitStatus::from_raw(status.as_raw())))
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        // In a fork of the host the process is not a child of ours, so it counts as ended and is left alone.
        if !self.ended && self.ending().is_none() {
            let _ = kill_process(self.id, Signal::KILL);
            while matches!(waitpid(Some(self.id), WaitOptions::empty()), Err(Errno::INTR)) {}
        }
    }
}

impl Invocation {
    pub(crate) fn command_line(&self) -> impl Iterator<Item = &OsStr> {
        iter::once(self.tool.as_os_str()).chain(self.arguments.iter().map(OsString::as_os_str))
    }
}

/// The system's limits for `caps`. None is looser than the host's own.
pub(crate) fn limits(caps: Caps) -> [(Resource, u64); 4] {
    let wanted = [
        (Resource::Data, caps.memory_bytes),
        (Resource::Fsize, caps.output_bytes),
        (Resource::Cpu, caps.seconds.into()),
        (Resource::Core, 0),
    ];
    wanted.map(|(resource, cap)| (resource, getrlimit(resource).current.map_or(cap, |host| host.min(cap))))
}

/// Gives the child default signal handling, and a process group of its own. That keeps the terminal's signals, which
/// are for the host to handle, away from it.
///
/// # Safety
///
/// `attributes` may be written. It is initialised if this succeeds.
unsafe fn set_attributes(attributes: *mut libc::posix_spawnattr_t) -> io::Result<()> {
    let mut signals = MaybeUninit::uninit();
    // SAFETY: each structure is initialised before it is read. The setters fail only on unknown flags.
    unsafe {
        check(libc::posix_spawnattr_init(attributes))?;
        libc::sigemptyset(signals.as_mut_ptr());
        libc::posix_spawnattr_setsigmask(attributes, signals.as_ptr());
        libc::sigfillset(signals.as_mut_ptr());
        libc::posix_spawnattr_setsigdefault(attributes, signals.as_ptr());
        let flags = libc::POSIX_SPAWN_SETSIGMASK | libc::POSIX_SPAWN_SETSIGDEF | libc::POSIX_SPAWN_SETPGROUP;
        libc::posix_spawnattr_setflags(attributes, flags as _);
    }
    Ok(())
}

/// Has the child keep `files`, and close every other descriptor.
///
/// # Safety
///
/// `actions` is initialised.
unsafe fn pass_only(actions: *mut libc::posix_spawn_file_actions_t, files: Files) -> io::Result<()> {
    type CloseFrom = unsafe extern "C" fn(*mut libc::posix_spawn_file_actions_t, c_int) -> c_int;
    let mut kept: Vec<RawFd> = files.others.iter().map(AsRawFd::as_raw_fd).collect();
    kept.sort_unstable();
    // SAFETY: the caller's contract. Where the symbol exists, as it does from glibc 2.34 on, it has this type.
    unsafe {
        let copy = |from, to| check(libc::posix_spawn_file_actions_adddup2(actions, from, to));
        // A copy is not closed by `exec`, so each file goes to descriptor 0 and back.
        kept.iter().try_for_each(|&file| copy(file, 0).and_then(|()| copy(0, file)))?;
        files.streams.iter().zip(0..).try_for_each(|(stream, number)| copy(stream.as_raw_fd(), number))?;

        let symbol = libc::dlsym(libc::RTLD_DEFAULT, c"posix_spawn_file_actions_addclosefrom_np".as_ptr());
        let close_from = mem::transmute::<*mut libc::c_void, Option<CloseFrom>>(symbol);
        let end = kept.last().map_or(FIRST_FREE, |last| last + 1);
        let unwanted = if close_from.is_some() { (FIRST_FREE..end).collect() } else { open_descriptors() };
        for file in unwanted.into_iter().filter(|file| *file >= FIRST_FREE && kept.binary_search(file).is_err()) {
            // This refuses only a number that is past the limit on descriptors.
            libc::posix_spawn_file_actions_addclose(actions, file);
        }
        if let Some(close_from) = close_from {
            close_from(actions, end);
        }
    }
    Ok(())
}

fn open_descriptors() -> Vec<RawFd> {
    let entries = fs::read_dir("/proc/self/fd").into_iter().flatten();
    entries.filter_map(|entry| entry.ok()?.file_name().to_str()?.parse().ok()).collect()
}

fn check(code: c_int) -> io::Result<()> {
    if code == 0 { Ok(()) } else { Err(io::Error::from_raw_os_error(code)) }
}

fn c_strings(words: impl Iterator<Item = Vec<u8>>) -> io::Result<Vec<CString>> {
    words.map(|word| Ok(CString::new(word)?)).collect()
}

fn pointers(strings: &[CString]) -> Vec<*mut c_char> {
    strings.iter().map(|string| string.as_ptr().cast_mut()).chain([ptr::null_mut()]).collect()
}
