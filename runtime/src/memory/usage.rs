//! Remembers which queues have used an allocation, so that a map or a free can wait for them.

use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};

use crate::{Event, Queue, RawHandle, Result, lock, sys};

/// Shared by a buffer and its sub-buffers. While one queue uses them, recording costs one comparison.
#[derive(Debug, Default)]
pub(crate) struct Usage {
    /// The address of the queue that is in `users` without a marker.
    latest: AtomicUsize,
    users: Mutex<Vec<User>>,
}

#[derive(Clone, Debug)]
struct User {
    queue: Queue,
    /// Follows the queue's last use of the memory.
    marker: Option<Event>,
}

impl Usage {
    /// To be called after each command is sent: then a marker that another thread places comes after the command.
    #[inline]
    pub fn record(&self, queue: &Queue) {
        if self.latest.load(Ordering::SeqCst) != queue.as_raw().addr() {
            self.switch_to(queue);
        }
    }

    #[cold]
    fn switch_to(&self, queue: &Queue) {
        let mut users = lock(&self.users);
        self.latest.store(queue.as_raw().addr(), Ordering::SeqCst);
        users.retain(|user| user.queue != *queue && !user.is_done());
        for user in users.iter_mut().filter(|user| user.marker.is_none()) {
            user.marker = user.queue.marker().and_then(|marker| user.queue.flush().map(|()| marker)).ok();
        }
        users.push(User { queue: queue.plain(), marker: None });
    }

    /// Forgets all queues. Their commands on the memory must have ended.
    pub fn reset(&self) {
        let mut users = lock(&self.users);
        self.latest.store(0, Ordering::SeqCst);
        users.clear();
    }

    /// Blocks until no command uses the memory, but for those that the next command on `next` follows anyway.
    pub fn settle(&self, next: Option<&Queue>) -> Result<()> {
        let ordered = |user: &User| next.is_some_and(|next| *next == user.queue && next.is_in_order());
        let users: Vec<_> = lock(&self.users).iter().filter(|user| !ordered(user)).cloned().collect();
        users.iter().try_for_each(User::wait)
    }
}

impl User {
    fn is_done(&self) -> bool {
        self.marker.as_ref().is_some_and(|marker| marker.status().is_ok_and(|status| status == sys::CL_COMPLETE))
    }

    fn wait(&self) -> Result<()> {
        // A marker fails as soon as one command before it does, when others may still be running.
        if self.marker.as_ref().is_some_and(|marker| marker.wait().is_ok()) { Ok(()) } else { self.queue.finish() }
    }
}
