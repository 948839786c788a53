//! The C library as it is on 64-bit Linux. This library is built without Cargo, so it cannot use the `libc` crate.

use core::ffi::{c_char, c_int, c_long, c_void};

pub const EINTR: c_int = 4;
pub const AF_UNIX: c_int = 1;
pub const SOCK_SEQPACKET: c_int = 5;
pub const M_TRIM_THRESHOLD: c_int = -1;
pub const M_MMAP_THRESHOLD: c_int = -3;
pub const RLIMIT_CPU: c_int = 0;
pub const RUSAGE_SELF: c_int = 0;
pub const RTLD_DEFAULT: *mut c_void = core::ptr::null_mut();
pub const POLLIN: i16 = 1;
pub const PR_SET_PDEATHSIG: c_int = 1;
pub const RTLD_NEXT: *mut c_void = -1isize as *mut c_void;
pub const SIGKILL: c_int = 9;
pub const SIGCHLD: c_int = 17;
pub const SIG_BLOCK: c_int = 0;
pub const SIG_UNBLOCK: c_int = 1;
pub const SYS_PIDFD_OPEN: c_long = 434;
pub const SYS_CLOSE_RANGE: c_long = 436;
pub const WNOHANG: c_int = 1;
pub const MSG_CTRUNC: c_int = 8;
pub const MSG_DONTWAIT: c_int = 0x40;
pub const MSG_NOSIGNAL: c_int = 0x4000;

/// No descriptor. `poll` passes over it.
pub const NONE: c_int = -1;

/// A `sigset_t` or a `cpu_set_t`.
pub type Set = [u64; 16];

#[repr(C)]
#[derive(Clone, Copy)]
pub struct PollFd {
    pub descriptor: c_int,
    pub wanted: i16,
    pub happened: i16,
}

#[repr(C)]
pub struct IoVec {
    pub start: *mut c_void,
    pub length: usize,
}

#[repr(C)]
pub struct MessageHeader {
    pub name: *mut c_void,
    pub name_length: u32,
    pub parts: *mut IoVec,
    pub part_count: usize,
    pub control: *mut c_void,
    pub control_length: usize,
    pub flags: c_int,
}

#[repr(C)]
pub struct ControlHeader {
    pub length: usize,
    pub level: c_int,
    pub kind: c_int,
}

/// A `struct rusage`.
#[repr(C)]
#[derive(Default)]
pub struct Usage {
    /// In the program and in the system, each as seconds and microseconds.
    pub times: [[c_long; 2]; 2],
    pub most_kib: c_long,
    counts: [c_long; 13],
}

#[link(name = "c")]
#[link(name = "dl")]
unsafe extern "C" {
    pub static mut environ: *mut *mut c_char;

    pub safe fn __errno_location() -> *mut c_int;
    pub safe fn _exit(status: c_int) -> !;
    pub fn atoi(text: *const c_char) -> c_int;
    pub fn chdir(path: *const c_char) -> c_int;
    pub safe fn close(descriptor: c_int) -> c_int;
    pub fn dlsym(library: *mut c_void, name: *const c_char) -> *mut c_void;
    pub safe fn dup(descriptor: c_int) -> c_int;
    pub safe fn dup2(from: c_int, to: c_int) -> c_int;
    pub fn exit(status: c_int) -> !;
    pub safe fn fchdir(descriptor: c_int) -> c_int;
    pub fn fflush(stream: *mut c_void) -> c_int;
    pub fn fork() -> c_int;
    pub safe fn getdtablesize() -> c_int;
    pub fn getenv(name: *const c_char) -> *const c_char;
    pub safe fn getpid() -> c_int;
    pub safe fn getppid() -> c_int;
    pub safe fn getrlimit(resource: c_int, limit: &mut [u64; 2]) -> c_int;
    pub safe fn getrusage(whose: c_int, usage: &mut Usage) -> c_int;
    pub safe fn kill(process: c_int, signal: c_int) -> c_int;
    pub safe fn mallopt(parameter: c_int, value: c_int) -> c_int;
    pub fn on_exit(handler: extern "C" fn(c_int, *mut c_void), argument: *mut c_void) -> c_int;
    pub fn poll(watched: *mut PollFd, count: usize, timeout: c_int) -> c_int;
    pub fn prctl(option: c_int, ...) -> c_int;
    pub fn read(descriptor: c_int, buffer: *mut c_void, size: usize) -> isize;
    pub fn recvmsg(socket: c_int, message: *mut MessageHeader, flags: c_int) -> isize;
    pub safe fn sched_setaffinity(process: c_int, size: usize, cpus: &Set) -> c_int;
    pub fn send(socket: c_int, buffer: *const c_void, size: usize, flags: c_int) -> isize;
    pub fn sendmsg(socket: c_int, message: *const MessageHeader, flags: c_int) -> isize;
    pub safe fn signalfd(descriptor: c_int, signals: &Set, flags: c_int) -> c_int;
    pub safe fn sigprocmask(how: c_int, signals: &Set, before: Option<&mut Set>) -> c_int;
    pub safe fn socketpair(family: c_int, kind: c_int, protocol: c_int, ends: &mut [c_int; 2]) -> c_int;
    pub fn syscall(number: c_long, ...) -> c_long;
    pub fn unsetenv(name: *const c_char) -> c_int;
    pub safe fn waitpid(process: c_int, status: &mut c_int, options: c_int) -> c_int;
}

/// The set that holds `SIGCHLD` alone.
pub const CHILD_ENDED: Set = {
    let mut set = [0; 16];
    set[0] = 1 << (SIGCHLD - 1);
    set
};

/// Sends a message that has no padding, if the socket takes it at once.
pub fn send_now<T>(socket: c_int, message: &T) {
    // SAFETY: the pointer and the size are those of `message`.
    unsafe { send(socket, core::ptr::from_ref(message).cast(), size_of::<T>(), MSG_DONTWAIT | MSG_NOSIGNAL) };
}

pub fn send_number(socket: c_int, number: i32) {
    send_now(socket, &number);
}

/// Skips up to 128 bytes, which is the size of one signal's record. Returns whether there were any.
pub fn read_message(descriptor: c_int) -> bool {
    let mut buffer = [0u8; 128];
    // SAFETY: the pointer and the size are those of `buffer`.
    unsafe { read(descriptor, buffer.as_mut_ptr().cast(), buffer.len()) > 0 }
}

/// Makes `socket` descriptor 0, and lets go of all else that is the host's or a job's, even the current folder.
pub fn hold_only(socket: c_int) {
    dup2(socket, 0);
    close_from(1);
    // SAFETY: the path ends in a NUL.
    unsafe { chdir(c"/".as_ptr()) };
}

fn close_from(first: c_int) {
    // SAFETY: the call takes only numbers.
    if unsafe { syscall(SYS_CLOSE_RANGE, c_long::from(first), c_long::from(c_int::MAX), 0 as c_long) } != 0 {
        // Before Linux 5.9.
        (first..getdtablesize().min(1 << 16)).for_each(|descriptor| _ = close(descriptor));
    }
}

pub fn was_interrupted() -> bool {
    // SAFETY: the C library returns the address of this thread's `errno`.
    unsafe { *__errno_location() == EINTR }
}
