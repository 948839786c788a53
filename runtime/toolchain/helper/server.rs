//! The helper's loop: it forks a process for each job, and reports how that process ends.

use core::ffi::{c_int, c_long};

use crate::give_up;
use crate::job::{Job, Received};
use crate::system::*;

/// The most jobs at once. The host runs any further ones as children of its own.
const MAX_JOBS: usize = 256;

/// The entries of [`Server::watched`]. Those from `FIRST_JOB` on are the channels of running jobs.
const CONTROL: usize = 0;
const HOST: usize = 1;
const ENDINGS: usize = 2;
const FIRST_JOB: usize = 3;

/// `poll` passes over an entry with this descriptor.
const NONE: c_int = -1;

struct Server {
    watched: [PollFd; FIRST_JOB + MAX_JOBS],
    /// For each entry of `watched` that is a job's.
    processes: [c_int; FIRST_JOB + MAX_JOBS],
    used: usize,
}

/// Returns only in a fork that is to run `job`.
///
/// The helper exits when its host does, or when the host has no more jobs and the last has ended.
pub fn serve(control: c_int, host: c_int, job: &mut Job) {
    let mut server = Server::new(control, host);
    while server.watched[CONTROL].descriptor != NONE || server.used > FIRST_JOB {
        // SAFETY: the array has this many entries.
        if unsafe { poll(server.watched.as_mut_ptr(), server.used, -1) } < 0 && !was_interrupted() {
            break;
        }
        let [has_request, host_ended, job_ended] =
            [CONTROL, HOST, ENDINGS].map(|entry| server.watched[entry].happened != 0);
        if host_ended {
            break;
        }
        server.kill_unwanted_jobs();
        if job_ended {
            server.report_endings();
        }
        if has_request && server.take_request(job) {
            return;
        }
    }
    _exit(0);
}

impl Server {
    fn new(control: c_int, host: c_int) -> Self {
        // Holds nothing of the first job's or the host's, not even a folder.
        dup2(control, 0);
        close_from(1);
        // SAFETY: the path ends in a NUL.
        unsafe { chdir(c"/".as_ptr()) };
        // The control socket alone would not tell of the host's end while a fork of the host holds it open.
        // SAFETY: the call takes only numbers. Before Linux 5.3 it gives -1, which is `NONE`.
        let host = unsafe { syscall(SYS_PIDFD_OPEN, c_long::from(host), 0 as c_long) } as c_int;
        sigprocmask(SIG_BLOCK, &CHILD_ENDED, None);
        let endings = signalfd(NONE, &CHILD_ENDED, 0);
        if endings < 0 {
            give_up();
        }
        let mut watched = [PollFd { descriptor: NONE, wanted: 0, happened: 0 }; FIRST_JOB + MAX_JOBS];
        for (entry, descriptor) in [(CONTROL, 0), (HOST, host), (ENDINGS, endings)] {
            watched[entry] = PollFd { descriptor, wanted: POLLIN, happened: 0 };
        }
        Self { watched, processes: [0; FIRST_JOB + MAX_JOBS], used: FIRST_JOB }
    }

    /// Returns true in the fork that is to run the job. A job that cannot start has its channel closed.
    fn take_request(&mut self, job: &mut Job) -> bool {
        match job.receive(self.watched[CONTROL].descriptor) {
            Received::Job => {}
            Received::Incomplete => return false,
            Received::End => {
                self.forget(CONTROL);
                return false;
            }
        }
        let helper = getpid();
        // SAFETY: this process has one thread.
        match if self.used < self.watched.len() { unsafe { fork() } } else { -1 } {
            0 => {
                // SAFETY: the call takes only numbers.
                unsafe { prctl(PR_SET_PDEATHSIG, c_long::from(SIGKILL)) };
                if getppid() != helper {
                    give_up();
                }
                (0..self.used).for_each(|entry| self.forget(entry));
                sigprocmask(SIG_UNBLOCK, &CHILD_ENDED, None);
                return true;
            }
            process @ 1.. => {
                // With nothing wanted, `poll` tells only of a hang-up.
                self.watched[self.used] = PollFd { descriptor: job.channel(), wanted: 0, happened: 0 };
                self.processes[self.used] = process;
                self.used += 1;
                job.close_from(1);
            }
            _ => job.close_from(0),
        }
        false
    }

    fn kill_unwanted_jobs(&mut self) {
        for entry in FIRST_JOB..self.used {
            if self.watched[entry].happened != 0 {
                kill(self.processes[entry], SIGKILL);
                self.forget(entry);
            }
        }
    }

    fn report_endings(&mut self) {
        read_message(self.watched[ENDINGS].descriptor);
        let mut status = 0;
        while let process @ 1.. = waitpid(-1, &mut status, WNOHANG) {
            if let Some(entry) = (FIRST_JOB..self.used).find(|&entry| self.processes[entry] == process) {
                send_number(self.watched[entry].descriptor, status);
                self.forget(entry);
                self.used -= 1;
                (self.watched[entry], self.processes[entry]) = (self.watched[self.used], self.processes[self.used]);
            }
        }
    }

    fn forget(&mut self, entry: usize) {
        close(self.watched[entry].descriptor);
        self.watched[entry] = PollFd { descriptor: NONE, wanted: 0, happened: 0 };
    }
}
