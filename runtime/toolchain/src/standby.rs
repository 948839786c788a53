//! A tool started ahead of need, so that its start-up overlaps other work.

use std::process;
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::sync::{Mutex, MutexGuard};
use std::time::Duration;

use clforge_guest::Thread;

use crate::{Child, Invocation, RunError};

/// Holds at most one waiting child, and not for long: a host that waits for all its children must not wait for ours.
#[derive(Debug)]
pub struct Standby {
    patience: Duration,
    slot: Mutex<Option<Waiting>>,
}

#[derive(Debug)]
struct Waiting {
    invocation: Invocation,
    child: Child,
    /// A fork of the host inherits this record, but not the child.
    parent: u32,
    /// Dropping this ends the thread that would dismiss the child.
    _timer: Sender<()>,
}

impl Standby {
    /// An empty standby whose children are dismissed after `patience`.
    pub const fn new(patience: Duration) -> Self {
        Self { patience, slot: Mutex::new(None) }
    }

    /// Starts the tool, unless one is waiting or a helper has it loaded. A failure is left for [`take`](Self::take) to
    /// meet and report.
    pub fn prepare(&'static self, invocation: &Invocation) {
        let Some(mut slot) = self.slot().filter(|slot| slot.is_none() && !invocation.is_loaded()) else { return };
        let Ok(child) = invocation.start(&[]) else { return };
        let (timer, taken) = mpsc::channel();
        let dismiss = move || {
            if taken.recv_timeout(self.patience) == Err(RecvTimeoutError::Timeout) {
                drop(self.slot.lock().map(|mut slot| slot.take()));
            }
        };
        if Thread::new("clforge-standby", 256 << 10).spawn(dismiss).is_ok() {
            *slot = Some(Waiting { invocation: invocation.clone(), child, parent: process::id(), _timer: timer });
        }
    }

    /// The waiting child if it was started by this invocation, or else a new one.
    pub fn take(&self, invocation: &Invocation) -> Result<Child, RunError> {
        let fits = |waiting: &mut Waiting| waiting.invocation == *invocation;
        match self.slot().and_then(|mut slot| slot.take_if(fits)) {
            Some(waiting) => Ok(waiting.child),
            None => invocation.start(&[]),
        }
    }

    /// Never blocks, because a fork may have happened while another thread held the lock.
    fn slot(&self) -> Option<MutexGuard<'_, Option<Waiting>>> {
        let mut slot = self.slot.try_lock().ok()?;
        // The fork may have closed the descriptors and reused their numbers, so they are not ours to close.
        std::mem::forget(slot.take_if(|waiting| waiting.parent != process::id()));
        Some(slot)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::tests::{eventually, shell_for};

    #[test]
    fn only_the_same_invocation_takes_the_waiting_child_and_none_waits_once_the_tool_is_loaded() {
        static STANDBY: Standby = Standby::new(Duration::from_secs(600));
        let (cat, other) = (shell_for(70, "cat"), shell_for(70, "echo other"));
        STANDBY.prepare(&cat);
        assert_eq!(STANDBY.take(&other).unwrap().finish(b"").unwrap().product.unwrap(), b"other\n");
        assert!(STANDBY.slot().unwrap().is_some());
        assert_eq!(STANDBY.take(&cat).unwrap().finish(b"same").unwrap().product.unwrap(), b"same");
        STANDBY.prepare(&cat);
        assert!(STANDBY.slot().unwrap().is_none());
    }

    #[test]
    fn an_unused_child_is_dismissed() {
        static STANDBY: Standby = Standby::new(Duration::from_millis(20));
        STANDBY.prepare(&shell_for(71, "cat"));
        eventually(|| STANDBY.slot().is_some_and(|slot| slot.is_none()));
    }
}
