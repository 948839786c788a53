//! What the tiers use of the process: its clock, its budget, and the few threads that compile in the background.

use std::collections::VecDeque;
use std::panic::{self, AssertUnwindSafe};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard, PoisonError};

use clforge_guest::{Clock, PerProcess, Thread};

use crate::threads;
pub use crate::tiers::Budget;

/// The most compilations of one [class](Urgency::class) that run at the same time.
const MOST_AT_ONCE: usize = 4;

/// Work for the background. A task that will never run is dropped.
pub type Task = Box<dyn FnOnce() + Send>;

/// Why a task is wanted, from the most urgent reason to the least.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Urgency {
    /// A profile is to be written.
    Note,
    /// Launches are running on baseline code.
    Fitting,
    /// A kernel is about to be launched.
    Prefetch,
    Tuning,
    /// A kernel may be launched some time.
    Guess,
}

impl Urgency {
    const ALL: [Self; 5] = [Self::Note, Self::Fitting, Self::Prefetch, Self::Tuning, Self::Guess];

    /// Tasks of one class take turns. They never wait for those of another.
    fn class(self) -> usize {
        match self {
            Self::Note => 0,
            Self::Fitting | Self::Prefetch => 1,
            Self::Tuning | Self::Guess => 2,
        }
    }
}

/// The surroundings of a launch. Tests put a made-up clock in the place of [`Process`].
pub trait Runtime: Sync {
    /// Seconds since some moment. They never go back.
    fn now(&self) -> f64;

    fn budget(&self) -> &Budget;

    /// Runs `task` later, or drops it if that is impossible. It must not wait for the task.
    fn submit(&self, urgency: Urgency, task: Task);

    /// Whether the process has two cores, and is compiling in the background.
    fn needs_one_of_two_cores(&self) -> bool {
        false
    }
}

/// The real clock, and the budget and threads that all of this process's kernels share.
pub struct Process;

/// A fork of the host starts afresh.
static BACKGROUND: PerProcess<Background> = PerProcess::new();

#[derive(Default)]
struct Background {
    budget: Budget,
    queue: Mutex<Queue>,
    /// The threads that are there to compile.
    compilers: AtomicUsize,
}

#[derive(Default)]
struct Queue {
    waiting: [VecDeque<Task>; Urgency::ALL.len()],
    /// The threads of each class.
    threads: [usize; 3],
}

impl Runtime for Process {
    fn now(&self) -> f64 {
        Clock::Monotonic.seconds()
    }

    fn budget(&self) -> &Budget {
        &BACKGROUND.get(Background::default).budget
    }

    fn submit(&self, urgency: Urgency, task: Task) {
        // Notes are written in order. Compilers leave at least half of the cores to the launches.
        let most = if urgency == Urgency::Note { 1 } else { (threads::cores() / 2).clamp(1, MOST_AT_ONCE) };
        BACKGROUND.get(Background::default).submit(urgency, task, most);
    }

    fn needs_one_of_two_cores(&self) -> bool {
        BACKGROUND.get(Background::default).compilers.load(Relaxed) > 0 && threads::cores() == 2
    }
}

impl Background {
    fn queue(&self) -> MutexGuard<'_, Queue> {
        self.queue.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn submit(&'static self, urgency: Urgency, task: Task, most_threads: usize) {
        let (mut queue, class) = (self.queue(), urgency.class());
        if queue.threads[class] < most_threads {
            let started = Thread::new("clforge-compile", threads::THREAD_STACK_BYTES).spawn(move || self.serve(class));
            queue.threads[class] += usize::from(started.is_ok());
        }
        if queue.threads[class] > 0 {
            queue.waiting[urgency as usize].push_back(task);
        }
    }

    /// A thread ends as soon as its class has no task, so an idle process has none.
    fn serve(&self, class: usize) {
        let compilers = usize::from(class != Urgency::Note.class());
        self.compilers.fetch_add(compilers, Relaxed);
        while let Some(task) = self.next_task(class) {
            _ = panic::catch_unwind(AssertUnwindSafe(task));
        }
        self.compilers.fetch_sub(compilers, Relaxed);
    }

    fn next_task(&self, class: usize) -> Option<Task> {
        let mut queue = self.queue();
        let mut own = Urgency::ALL.into_iter().filter(|urgency| urgency.class() == class);
        let task = own.find_map(|urgency| queue.waiting[urgency as usize].pop_front());
        queue.threads[class] -= usize::from(task.is_none());
        task
    }
}

#[cfg(test)]
mod tests {
    use std::sync::mpsc;

    use super::*;

    #[test]
    fn tasks_of_a_class_take_turns_by_urgency_and_hold_up_no_other_class() {
        let background: &Background = Box::leak(Box::default());
        let ((report, reports), (open, gate)) = (mpsc::channel(), mpsc::channel());
        let submit = |urgency, name: &'static str| {
            let report = report.clone();
            background.submit(urgency, Box::new(move || report.send(name).unwrap()), 1);
        };
        background.submit(Urgency::Tuning, Box::new(move || gate.recv().unwrap()), 1);
        submit(Urgency::Guess, "guess");
        background.submit(Urgency::Tuning, Box::new(|| panic::resume_unwind(Box::new(()))), 1);
        submit(Urgency::Tuning, "tuning");
        submit(Urgency::Fitting, "fitting");
        assert_eq!(reports.recv(), Ok("fitting"));
        open.send(()).unwrap();
        assert_eq!([reports.recv(), reports.recv()], [Ok("tuning"), Ok("guess")]);
    }
}
