//! The unfinished commands on one allocation, from which a new command learns what to wait for.
//!
//! The rule is that of a reader-writer lock: a read follows the earlier writes, and a write follows the earlier reads
//! and writes. After `fill` on queue A and `read_async` on queue B, a kernel on queue C that writes waits for both, and
//! one that only reads waits for the fill. Sub-buffers that do not overlap do not wait for each other.

use std::ops::Range;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use super::Memory;
use crate::event::Origin;
use crate::handle::Owned;
use crate::queue::Shared;
use crate::{Event, Queue, Result, lock, sys};

/// One memory's part in a command.
#[derive(Clone, Copy)]
pub(crate) struct Access<'a> {
    pub memory: &'a Memory,
    pub writes: bool,
}

/// All the memory that a command uses.
pub(crate) trait Accesses {
    /// What an error calls one of them.
    const NOUN: &'static str = "the memory";

    fn each(&self, visit: impl FnMut(Access<'_>));
}

impl<const N: usize> Accesses for [Access<'_>; N] {
    #[inline(always)]
    fn each(&self, visit: impl FnMut(Access<'_>)) {
        self.iter().copied().for_each(visit);
    }
}

/// Shared by a buffer and its parts.
///
/// Relaxed atomics suffice: a write borrows the memory exclusively, so only reads are ever sent at the same time.
#[derive(Debug, Default)]
pub(crate) struct Usage {
    /// [`NO_QUEUE`], the address of the in-order queue that has all the commands, or [`SEVERAL_QUEUES`].
    queue: AtomicUsize,
    /// Whether the newest command has no event. It then stands for later ones without an event too.
    ends_without_event: AtomicBool,
    /// The number of live maps for reading.
    pub shared_maps: AtomicUsize,
    log: Mutex<Log>,
}

const NO_QUEUE: usize = 0;
const SEVERAL_QUEUES: usize = 1;
const EVERYTHING: Range<usize> = 0..usize::MAX;

#[derive(Debug, Default)]
struct Log {
    /// The oldest first. Some may have ended.
    commands: Vec<Command>,
    /// No command from this index on writes.
    writes_end: usize,
    /// The length after the last pruning.
    pruned_len: usize,
}

#[derive(Clone, Debug)]
struct Command {
    queue: Arc<Shared>,
    event: Option<Owned<sys::cl_event>>,
    extent: Range<usize>,
    writes: bool,
}

impl Usage {
    #[inline]
    pub fn is_only_on(&self, queue: &Shared) -> bool {
        let user = self.queue.load(Relaxed);
        user == queue.handle.get().addr() || user == NO_QUEUE
    }

    pub fn record(&self, queue: &Arc<Shared>, access: Access<'_>, event: &Owned<sys::cl_event>) {
        let extent = access.memory.extent.clone();
        self.push(Command { queue: queue.clone(), event: Some(event.clone()), extent, writes: access.writes });
    }

    /// For a queue that does not track. The command counts as a write of everything.
    #[inline]
    pub fn record_without_event(&self, queue: &Arc<Shared>) {
        if !self.ends_without_event.load(Relaxed) {
            self.push(Command { queue: queue.clone(), event: None, extent: EVERYTHING, writes: true });
        }
    }

    #[inline(never)]
    fn push(&self, command: Command) {
        let mut log = lock(&self.log);
        while log.commands.pop_if(|earlier| command.queue.follows(&earlier.queue) && command.covers(earlier)).is_some()
        {
        }
        if log.commands.len() > 2 * log.pruned_len + 8 {
            self.prune(&mut log);
        }
        self.ends_without_event.store(command.event.is_none(), Relaxed);
        self.queue.store(command.joined_to(self.queue.load(Relaxed)), Relaxed);
        if command.writes {
            log.writes_end = log.commands.len() + 1;
        }
        log.commands.push(command);
    }

    /// Adds the events that a command on `queue` must wait for. Fails if the memory's last write did, and nobody knows.
    pub fn add_waits(&self, queue: &Shared, access: Access<'_>, waits: &mut Vec<Owned<sys::cl_event>>) -> Result<()> {
        let mut log = lock(&self.log);
        let end = if access.writes { log.commands.len() } else { log.writes_end };
        let (extent, mut reading_queues, mut any_ended) = (&access.memory.extent, Vec::new(), false);
        for command in log.commands[..end].iter().rev().filter(|command| command.conflicts_with(access)) {
            // Of the reads on one in-order queue, the newest ends last.
            let raw = command.queue.handle.get();
            if queue.follows(&command.queue) || !command.writes && reading_queues.contains(&raw) {
                if command.hides_earlier(extent) { break } else { continue }
            }
            reading_queues.extend(Some(raw).filter(|_| command.queue.in_order));
            let event = command.event()?;
            match event.status()? {
                status if status < 0 && command.is_unreported_write() => return event.confirm(),
                ..=sys::CL_COMPLETE => any_ended = true,
                _ if command.queue.handle == queue.handle => waits.push(event.handle),
                _ => event.flush().map(|()| waits.push(event.handle))?,
            }
            if command.hides_earlier(extent) {
                break;
            }
        }
        if any_ended {
            self.prune(&mut log);
        }
        Ok(())
    }

    /// Blocks until the host can make this access, but for the commands that the next one on `next` follows anyway.
    ///
    /// It waits for each command and not just the newest: PoCL cancels a command while earlier ones still run.
    pub fn settle(&self, access: Access<'_>, next: Option<&Queue>) -> Result<()> {
        let is_awaited = |command: &&Command| {
            command.conflicts_with(access) && !next.is_some_and(|next| next.shared().follows(&command.queue))
        };
        let commands: Vec<_> = lock(&self.log).commands.iter().filter(is_awaited).cloned().collect();
        let outcomes: Vec<_> = commands.iter().map(Command::wait).collect();
        if !commands.is_empty() {
            self.prune(&mut lock(&self.log));
        }
        outcomes.into_iter().collect()
    }

    /// The events of all the commands that may not have ended.
    pub fn unfinished(&self) -> Result<Vec<Event>> {
        let mut log = lock(&self.log);
        self.prune(&mut log);
        log.commands.iter().map(Command::event).collect()
    }

    /// Forgets the commands that have ended, but for a failed write that nobody knows of and nothing has replaced.
    fn prune(&self, log: &mut Log) {
        let mut kept = Vec::new();
        let mut newest_write: Option<Command> = None;
        for command in log.commands.drain(..).rev() {
            let is_replaced = newest_write.as_ref().is_some_and(|newest| newest.covers(&command));
            if command.writes && newest_write.is_none() {
                newest_write = Some(command.clone());
            }
            match command.status() {
                Some(sys::CL_COMPLETE) => {}
                Some(..0) if is_replaced || !command.is_unreported_write() => {}
                _ => kept.push(command),
            }
        }
        kept.reverse();
        self.queue.store(kept.iter().fold(NO_QUEUE, |queue, command| command.joined_to(queue)), Relaxed);
        self.ends_without_event.store(kept.last().is_some_and(|newest| newest.event.is_none()), Relaxed);
        let writes_end = kept.iter().rposition(|command| command.writes).map_or(0, |index| index + 1);
        *log = Log { writes_end, pruned_len: kept.len(), commands: kept };
    }
}

impl Command {
    fn event(&self) -> Result<Event> {
        let handle = self.event.clone().map_or_else(|| self.queue.baseline(), Ok)?;
        Ok(Event { handle, origin: Origin::Queue(self.queue.clone()) })
    }

    /// `None` if it cannot be told without sending a marker.
    fn status(&self) -> Option<sys::cl_int> {
        (self.event.is_some() || self.queue.is_tracking()).then(|| self.event().ok()?.status().ok())?
    }

    fn wait(&self) -> Result<()> {
        if self.event.is_none() && !self.queue.is_tracking() {
            // Unlike a marker, this tells of a command that failed without an event.
            return Queue::from_shared(self.queue.clone()).finish();
        }
        let event = self.event()?;
        if self.queue.has_reported(&event.handle) { Ok(()) } else { event.confirm() }
    }

    fn is_unreported_write(&self) -> bool {
        self.writes && self.event().is_ok_and(|event| !self.queue.has_reported(&event.handle))
    }

    fn conflicts_with(&self, access: Access<'_>) -> bool {
        let other = &access.memory.extent;
        (self.writes || access.writes) && self.extent.start < other.end && other.start < self.extent.end
    }

    /// Whether whatever must wait for `earlier` must wait for this too.
    fn covers(&self, earlier: &Self) -> bool {
        (self.writes || !earlier.writes) && contains(&self.extent, &earlier.extent)
    }

    /// Whether it has itself waited for every earlier command on `extent`.
    fn hides_earlier(&self, extent: &Range<usize>) -> bool {
        self.writes && self.event.is_some() && contains(&self.extent, extent)
    }

    /// The value of [`Usage::queue`] once this command is added.
    fn joined_to(&self, queue: usize) -> usize {
        let own = self.queue.handle.get().addr();
        if self.queue.in_order && (queue == NO_QUEUE || queue == own) { own } else { SEVERAL_QUEUES }
    }
}

fn contains(outer: &Range<usize>, inner: &Range<usize>) -> bool {
    outer.start <= inner.start && inner.end <= outer.end
}
