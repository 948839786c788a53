//! A fork of the helper. It runs the job that it was forked for, and further ones if the tool allows that.
//!
//! A new process spends milliseconds on page faults in LLVM's code and in its own heap. One that stays has paid for them.

use core::ffi::{c_int, c_long};

use crate::job::{Job, Received};
use crate::llvm::{self, Library};
use crate::protocol::Kind;
use crate::system::*;
use crate::{Main, give_up};

/// A worker ends once it has used this fraction of its cap on processor time, so each job has nearly all of that.
const JOBS_IN_CAP: u64 = 32;
/// It also ends after a job that took this many KiB of memory, to give that back.
const MOST_KIB: c_long = 256 << 10;
/// The free heap that it keeps, and the size of the blocks that come from there.
const KEPT_BYTES: c_int = 32 << 20;

/// Gives the status of the last job, with which the process is to exit. `server` is a socket, or [`NONE`].
///
/// # Safety
///
/// `main` is the program's, and has not been called. The process has no descriptors but `server` and the job's.
pub unsafe fn work(job: &mut Job, mut server: c_int, main: Main, library: Option<&Library>) -> c_int {
    if server != NONE {
        mallopt(M_TRIM_THRESHOLD, KEPT_BYTES);
        mallopt(M_MMAP_THRESHOLD, KEPT_BYTES);
    }
    loop {
        let (count, arguments) = job.enter(&mut server);
        if job.kind() == Kind::Passes {
            // SAFETY: the arguments are as `main` takes them.
            unsafe { library.unwrap_or_else(|| give_up()).optimize(count, arguments) };
        } else {
            // SAFETY: the same. It is called again only where the host and LLVM allow that.
            let status = unsafe { main(count, arguments, environ) };
            if status != 0 || !llvm::has_survived_main() {
                return status;
            }
        }
        let Some(library) = library.filter(|_| server != NONE && !is_spent()) else { return 0 };
        hold_only(server);
        server = 0;
        send_number(server, 0);
        library.reset_options();
        if !matches!(job.receive(server), Received::Job) {
            give_up();
        }
    }
}

fn is_spent() -> bool {
    let (mut usage, mut limit) = (Usage::default(), [0; 2]);
    getrusage(RUSAGE_SELF, &mut usage);
    getrlimit(RLIMIT_CPU, &mut limit);
    let microseconds: c_long = usage.times.iter().map(|[seconds, rest]| seconds * 1_000_000 + rest).sum();
    microseconds as u64 > limit[0].saturating_mul(1_000_000) / JOBS_IN_CAP || usage.most_kib > MOST_KIB
}
