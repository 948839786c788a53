//! The host's end of one helper's control socket. `protocol.rs` describes the messages.

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, IoSlice, Read};
use std::mem::{ManuallyDrop, MaybeUninit};
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd};
use std::os::unix::ffi::OsStringExt;
use std::path::Path;
use std::slice;

use rustix::fs::{Mode, OFlags, fstat, open};
use rustix::io::Errno;
use rustix::net::{RecvFlags, SendAncillaryBuffer, SendAncillaryMessage, SendFlags, Shutdown, SocketType};
use rustix::net::{recv, send, sendmsg, shutdown};
use rustix::process::getpid;

use crate::descriptor::socket_pair;
use crate::invocation::Invocation;
use crate::memory_file::MemoryFile;
use crate::process::{Files, Parent, Process};
use crate::protocol::{CONTROL_VARIABLE, Greeting, HOST_VARIABLE, Kind, MAX_ARGUMENT_BYTES, MAX_FILES, Request};

/// Empty if `build.rs` could not make it.
const LIBRARY: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/helper.so"));
const AT_ONCE: SendFlags = SendFlags::NOSIGNAL.union(SendFlags::DONTWAIT);

#[derive(Debug)]
pub(super) struct Helper {
    /// Reached only through [`Helper::socket`].
    socket: ManuallyDrop<OwnedFd>,
    /// The socket's device and inode.
    identity: (u64, u64),
    /// The process, if the host has adopted it. A host does if it is a container's first process, or has asked for its
    /// descendants' orphans.
    adopted: Option<Process>,
}

/// What became of a job that was offered to a helper.
#[derive(PartialEq)]
pub(super) enum State {
    Working,
    /// The helper has failed to start, or cannot take this job.
    Unavailable,
    /// The helper has died, and another may take its place.
    Gone,
}

impl Helper {
    /// A script cannot have a helper, since the `main` to be called would be its interpreter's.
    pub(super) fn can_serve(tool: &Path) -> bool {
        let mut magic = [0; 4];
        !LIBRARY.is_empty()
            && File::open(tool).and_then(|mut file| file.read_exact(&mut magic)).is_ok()
            && magic == *b"\x7fELF"
    }

    /// Starts a helper for the tool and caps of `like`. Jobs need not wait for it to load: it is sure to answer them or to
    /// close the socket, without waiting for any input.
    pub(super) fn start(like: &Invocation, mut variables: Vec<(OsString, OsString)>) -> io::Result<Self> {
        let (socket, theirs) = socket_pair(SocketType::SEQPACKET)?;
        let (library, nothing, identity) =
            (MemoryFile::new(LIBRARY)?, MemoryFile::new(&[])?, identity(socket.as_fd())?);
        variables.push(("LD_PRELOAD".into(), library.path().into()));
        for (name, number) in [(CONTROL_VARIABLE, theirs.as_raw_fd()), (HOST_VARIABLE, getpid().as_raw_pid())] {
            variables.push((OsString::from_vec(name.to_bytes().into()), number.to_string().into()));
        }
        // This is run only if the library cannot be loaded.
        let harmless = Invocation { arguments: vec!["--version".into()], ..like.clone() };
        let files = Files { streams: [nothing.descriptor(); 3], others: &[theirs.as_fd(), library.descriptor()] };
        let mut process = Process::spawn(&harmless, &variables, files, Parent::Adopter)?;
        let adopted = process.ending().is_none().then_some(process);
        send(&socket, &[0], AT_ONCE)?;
        Ok(Self { socket: ManuallyDrop::new(socket), identity, adopted })
    }

    /// `None` if the host has closed our descriptor, as a daemon closes all. Its number may then be another file's.
    fn socket(&self) -> Option<BorrowedFd<'_>> {
        Some(self.socket.as_fd()).filter(|&socket| identity(socket).is_ok_and(|found| found == self.identity))
    }

    /// The message that is left in the socket for good. The error is `AGAIN` until it comes.
    fn greeting(&self) -> Result<Greeting, Errno> {
        let (socket, mut field) = (self.socket().ok_or(Errno::BADF)?, [0; 4]);
        let (length, _) = recv(socket, &mut field, RecvFlags::PEEK | RecvFlags::DONTWAIT)?;
        let runs_passes = i32::from_ne_bytes(field);
        (length == size_of::<Greeting>()).then_some(Greeting { runs_passes }).ok_or(Errno::PIPE)
    }

    pub(super) fn has_started(&self) -> bool {
        self.greeting().is_ok()
    }

    pub(super) fn runs_passes(&self) -> bool {
        self.greeting().is_ok_and(|greeting| greeting.runs_passes == 1)
    }

    pub(super) fn submit(&self, invocation: &Invocation, kind: Kind, files: Files) -> State {
        let sent = match self.greeting() {
            Ok(_) | Err(Errno::AGAIN) => self.send_request(invocation, kind, files),
            Err(Errno::PIPE | Errno::CONNRESET) => return State::Unavailable,
            Err(error) => Err(error),
        };
        match sent {
            Ok(()) => State::Working,
            Err(Errno::BADF | Errno::PIPE | Errno::CONNRESET) => State::Gone,
            Err(_) => State::Unavailable,
        }
    }

    fn send_request(&self, invocation: &Invocation, kind: Kind, files: Files) -> Result<(), Errno> {
        let words: Vec<&[u8]> = invocation.command_line().map(|word| word.as_encoded_bytes()).collect();
        let arguments = [words.join(&0), vec![0]].concat();
        let fits = arguments.len() <= MAX_ARGUMENT_BYTES && files.streams.len() + files.others.len() <= MAX_FILES;
        if !fits || words.iter().any(|word| word.contains(&0)) {
            return Err(Errno::INVAL);
        }
        let mut request = Request { kind, cpus: [0; _], numbers: [0; _] };
        let numbers = (0..3).chain(files.others.iter().map(AsRawFd::as_raw_fd));
        request.numbers.iter_mut().zip(numbers).for_each(|(place, number)| *place = number);
        // SAFETY: the set's size is passed along. If this fails the set stays empty, and the helper's own is used.
        unsafe { libc::sched_getaffinity(0, size_of_val(&request.cpus), request.cpus.as_mut_ptr().cast()) };
        // SAFETY: a request is made of integers, with no padding between them.
        let request = unsafe { slice::from_raw_parts((&raw const request).cast(), size_of_val(&request)) };

        let folder = open(".", OFlags::PATH | OFlags::CLOEXEC, Mode::empty())?;
        let attached = [&[folder.as_fd()], &files.streams[..], files.others].concat();
        let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(MAX_FILES + 1))];
        let mut control = SendAncillaryBuffer::new(&mut space);
        assert!(control.push(SendAncillaryMessage::ScmRights(&attached)), "the number of files was checked");
        let socket = self.socket().ok_or(Errno::BADF)?;
        sendmsg(socket, &[IoSlice::new(request), IoSlice::new(&arguments)], &mut control, AT_ONCE).map(drop)
    }

    /// Has the helper end after the jobs that it is running, even while a fork of the host holds the socket.
    pub(super) fn dismiss(&self) {
        self.socket().map(|socket| shutdown(socket, Shutdown::Write));
    }

    /// Returns false while the helper runs as a child of the host's.
    pub(super) fn try_reap(&mut self) -> bool {
        self.adopted.as_mut().is_none_or(|process| process.ending().is_some())
    }
}

impl Drop for Helper {
    fn drop(&mut self) {
        if self.socket().is_some() {
            // SAFETY: the socket is not used again.
            unsafe { ManuallyDrop::drop(&mut self.socket) };
        }
    }
}

fn identity(socket: BorrowedFd) -> io::Result<(u64, u64)> {
    Ok(fstat(socket).map(|file| (file.st_dev, file.st_ino))?)
}
