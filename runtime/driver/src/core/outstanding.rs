//! The unfinished commands of an out-of-order queue, which markers, barriers and `clFinish` wait for.

use std::collections::BTreeMap;
use std::mem;
use std::num::NonZero;
use std::sync::{Arc, Weak};

use clforge_generated::CommandType;

use super::event::Event;

/// A command keeps its own event alive, and is removed from here when it ends.
#[derive(Default)]
pub struct Outstanding {
    /// By their numbers, which rise.
    events: BTreeMap<NonZero<u64>, Weak<Event>>,
    added: u64,
    barrier: Weak<Event>,
}

impl Outstanding {
    /// Notes a new command, and adds to `waits` what markers and barriers make it wait for. Returns its number.
    pub fn add(&mut self, event: &Arc<Event>, waits: &mut Vec<Arc<Event>>) -> NonZero<u64> {
        let unfinished = |event: &Weak<Event>| event.upgrade().filter(|event| !event.is_finished());
        let is_barrier = event.command_type == CommandType::BARRIER;
        if waits.is_empty() && (is_barrier || event.command_type == CommandType::MARKER) {
            // From here on this one event stands for them all.
            waits.extend(mem::take(&mut self.events).values().filter_map(unfinished));
        }
        waits.extend(unfinished(&self.barrier));
        if is_barrier {
            self.barrier = Arc::downgrade(event);
        }
        let number = NonZero::<u64>::MIN.saturating_add(self.added);
        self.added += 1;
        self.events.insert(number, Arc::downgrade(event));
        number
    }

    pub fn remove(&mut self, number: NonZero<u64>) {
        self.events.remove(&number);
    }

    /// Events that together stand for all the commands so far.
    pub fn events(&self) -> Vec<Weak<Event>> {
        self.events.values().cloned().collect()
    }
}
