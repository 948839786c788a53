//! The helper's loop: it finds or forks a worker for each job, and reports how that job ends.

use core::ffi::{c_int, c_long};
use core::mem;

use crate::give_up;
use crate::job::{Job, Received};
use crate::protocol::Kind;
use crate::system::*;

/// The most workers. The host runs any further jobs as children of its own.
const MAX_WORKERS: usize = 256;

/// The entries of [`Server::watched`]. From `FIRST_WORKER` on, each worker has two: see [`channel`] and [`socket`].
const CONTROL: usize = 0;
const HOST: usize = 1;
const ENDINGS: usize = 2;
const FIRST_WORKER: usize = 3;

const UNUSED: PollFd = PollFd { descriptor: NONE, wanted: 0, happened: 0 };

/// The entry for the channel of a worker's job, which is unused while it has none.
fn channel(worker: usize) -> usize {
    FIRST_WORKER + 2 * worker
}

/// The entry for the socket on which a worker says that its job has succeeded, and gets the next. It is unused if the
/// worker is to have no further job.
fn socket(worker: usize) -> usize {
    channel(worker) + 1
}

struct Server {
    watched: [PollFd; FIRST_WORKER + 2 * MAX_WORKERS],
    processes: [c_int; MAX_WORKERS],
    workers: usize,
}

/// Returns only in a new worker that is to run `job`, and gives its end of its socket, or [`NONE`].
///
/// The helper exits when its host does, or when the host has no more jobs and the last worker has ended.
pub fn serve(control: c_int, host: c_int, job: &mut Job) -> c_int {
    let mut server = Server::new(control, host);
    while server.is_open(CONTROL) || server.workers > 0 {
        // SAFETY: the array has this many entries.
        if unsafe { poll(server.watched.as_mut_ptr(), channel(server.workers), -1) } < 0 && !was_interrupted() {
            break;
        }
        let [has_request, host_ended, worker_ended] = [CONTROL, HOST, ENDINGS].map(|entry| server.has_news(entry));
        if host_ended {
            break;
        }
        (0..server.workers).for_each(|worker| server.attend_to(worker));
        if worker_ended {
            server.report_endings();
        }
        if has_request && let Some(socket) = server.take_request(job) {
            return socket;
        }
        if !server.is_open(CONTROL) {
            // A worker ends when it finds its socket closed.
            (0..server.workers).for_each(|worker| _ = server.is_idle(worker).then(|| server.forget(socket(worker))));
        }
    }
    _exit(0);
}

impl Server {
    fn new(control: c_int, host: c_int) -> Self {
        hold_only(control);
        // The control socket alone would not tell of the host's end while a fork of the host holds it open.
        // SAFETY: the call takes only numbers. Before Linux 5.3 it gives -1, which is `NONE`.
        let host = unsafe { syscall(SYS_PIDFD_OPEN, c_long::from(host), 0 as c_long) } as c_int;
        sigprocmask(SIG_BLOCK, &CHILD_ENDED, None);
        let endings = signalfd(NONE, &CHILD_ENDED, 0);
        if endings < 0 {
            give_up();
        }
        let mut server = Self { watched: [UNUSED; _], processes: [0; _], workers: 0 };
        for (entry, descriptor) in [(CONTROL, 0), (HOST, host), (ENDINGS, endings)] {
            server.watched[entry] = PollFd { descriptor, wanted: POLLIN, happened: 0 };
        }
        server
    }

    fn is_open(&self, entry: usize) -> bool {
        self.watched[entry].descriptor != NONE
    }

    fn has_news(&self, entry: usize) -> bool {
        self.watched[entry].happened != 0
    }

    fn is_idle(&self, worker: usize) -> bool {
        self.is_open(socket(worker)) && !self.is_open(channel(worker))
    }

    /// Returns its socket in a new worker. A job that cannot start has its channel closed.
    fn take_request(&mut self, job: &mut Job) -> Option<c_int> {
        match job.receive(self.watched[CONTROL].descriptor) {
            Received::Job => {}
            Received::Incomplete => return None,
            Received::End => {
                self.forget(CONTROL);
                return None;
            }
        }
        let may_share = job.kind() != Kind::Fresh;
        let takes_it = |&worker: &usize| self.is_idle(worker) && job.forward(self.watched[socket(worker)].descriptor);
        if let Some(worker) = (0..self.workers).filter(|_| may_share).find(takes_it) {
            self.assign(worker, job);
            return None;
        }

        let (helper, mut ends) = (getpid(), [NONE; 2]);
        if may_share && socketpair(AF_UNIX, SOCK_SEQPACKET, 0, &mut ends) != 0 {
            ends = [NONE; 2];
        }
        let [ours, theirs] = ends;
        // SAFETY: this process has one thread.
        match if self.workers < MAX_WORKERS { unsafe { fork() } } else { -1 } {
            0 => {
                // SAFETY: the call takes only numbers.
                unsafe { prctl(PR_SET_PDEATHSIG, c_long::from(SIGKILL)) };
                if getppid() != helper {
                    give_up();
                }
                close(ours);
                (0..channel(self.workers)).for_each(|entry| self.forget(entry));
                sigprocmask(SIG_UNBLOCK, &CHILD_ENDED, None);
                return Some(theirs);
            }
            process @ 1.. => {
                self.watched[socket(self.workers)] = PollFd { descriptor: ours, wanted: POLLIN, happened: 0 };
                self.processes[self.workers] = process;
                self.assign(self.workers, job);
                self.workers += 1;
            }
            _ => {
                close(ours);
                job.close_from(0);
            }
        }
        close(theirs);
        None
    }

    fn assign(&mut self, worker: usize, job: &Job) {
        // With nothing wanted, `poll` tells only of a hang-up.
        self.watched[channel(worker)] = PollFd { descriptor: job.channel(), ..UNUSED };
        job.close_from(1);
    }

    /// Passes on the success of a worker's job, or kills the worker if the host no longer wants that job.
    fn attend_to(&mut self, worker: usize) {
        if self.has_news(socket(worker)) {
            if read_message(self.watched[socket(worker)].descriptor) {
                self.report(worker, 0);
            } else {
                self.forget(socket(worker));
            }
        }
        if self.has_news(channel(worker)) {
            kill(self.processes[worker], SIGKILL);
            self.forget(channel(worker));
            self.forget(socket(worker));
        }
    }

    fn report_endings(&mut self) {
        read_message(self.watched[ENDINGS].descriptor);
        let mut status = 0;
        while let process @ 1.. = waitpid(-1, &mut status, WNOHANG) {
            if let Some(worker) = (0..self.workers).find(|&worker| self.processes[worker] == process) {
                self.report(worker, status);
                self.forget(socket(worker));
                self.workers -= 1;
                self.processes[worker] = self.processes[self.workers];
                self.watched.copy_within(channel(self.workers)..=socket(self.workers), channel(worker));
            }
        }
    }

    fn report(&mut self, worker: usize, status: c_int) {
        send_number(self.watched[channel(worker)].descriptor, status);
        self.forget(channel(worker));
    }

    fn forget(&mut self, entry: usize) {
        close(mem::replace(&mut self.watched[entry], UNUSED).descriptor);
    }
}
