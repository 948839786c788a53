//! Command-queues: the order among commands, and the choice between running one in place and leaving it for later.

use std::num::NonZero;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, Mutex, Weak};

use clforge_generated::{CommandQueueProperties as Properties, CommandType, Error};

use super::callbacks::UnderWay;
use super::command::{self, Command, DONE, Work};
use super::context::Context;
use super::device::Device;
use super::event::Event;
use super::failures::{Failures, as_blocking_call};
use super::outstanding::Outstanding;
use super::scheduler::scheduler;
use super::shared::Uses;
use super::stream::{Stop, Stream};
use crate::object::{Counted, Header, Kind, counted_object};
use crate::sync::lock;

#[repr(C)]
pub struct Queue {
    header: Header,
    pub context: Arc<Context>,
    pub device: Arc<Device>,
    properties: AtomicU64,
    /// As given at creation.
    pub property_list: Vec<u64>,
    in_order: Arc<Stream>,
    out_of_order: Mutex<Outstanding>,
    /// Whether a large command has been enqueued since the last flush.
    worth_flushing: AtomicBool,
    pub(super) failures: Failures,
    pub(super) callbacks: UnderWay,
}
counted_object!(Queue);

/// A rough idea of how long a command takes.
#[derive(Clone, Copy, PartialEq)]
pub enum Weight {
    /// A few microseconds at most: it runs in place if nothing is ahead of it.
    Trivial,
    /// Probably less than waking a thread.
    Small,
    Large,
}

impl Weight {
    pub fn of_transfer(bytes: usize) -> Self {
        match bytes {
            ..=0x4000 => Self::Trivial,
            0x4001..=0x4_0000 => Self::Small,
            _ => Self::Large,
        }
    }

    /// For a launch of which no more is known. One work-item may run for ever, so it is never trivial.
    pub fn of_launch(work_items: u64) -> Self {
        if work_items <= 4096 { Self::Small } else { Self::Large }
    }
}

pub struct Request {
    pub command_type: CommandType,
    pub weight: Weight,
    pub waits: Vec<Arc<Event>>,
    pub wants_event: bool,
    pub blocking: bool,
    pub uses: Uses,
}

impl Queue {
    pub fn new(context: &Context, device: &Device, properties: Properties, property_list: Vec<u64>) -> Arc<Self> {
        Arc::new(Self {
            header: Header::under(context, Kind::Queue),
            context: context.share(),
            device: device.share(),
            properties: properties.0.into(),
            property_list,
            in_order: Arc::default(),
            out_of_order: Mutex::default(),
            worth_flushing: false.into(),
            failures: Failures::default(),
            callbacks: UnderWay::default(),
        })
    }

    pub fn properties(&self) -> Properties {
        Properties(self.properties.load(Ordering::Relaxed))
    }

    /// A change of order waits for the commands so far.
    pub fn set_properties(&self, properties: Properties) -> Result<(), Error> {
        if properties.contains(Properties::OUT_OF_ORDER_EXEC_MODE_ENABLE) == self.is_in_order() {
            self.finish()?;
        }
        self.properties.store(properties.0, Ordering::Relaxed);
        Ok(())
    }

    pub fn profiles(&self) -> bool {
        self.properties().contains(Properties::PROFILING_ENABLE)
    }

    fn is_in_order(&self) -> bool {
        !self.properties().contains(Properties::OUT_OF_ORDER_EXEC_MODE_ENABLE)
    }

    /// Returns the command's event if the request wants one.
    pub fn submit(&self, request: Request, work: impl Work) -> Result<Option<Arc<Event>>, Error> {
        let may_run_in_place = (request.blocking || request.weight == Weight::Trivial)
            && request.waits.iter().all(|event| event.has_succeeded())
            && self.is_in_order();
        if may_run_in_place {
            let idle = || self.in_order.claim_if_idle();
            if let Some(claim) =
                idle().or_else(|| request.blocking.then(|| self.in_order.run(None)).and_then(|_| idle()))
            {
                let event = request.wants_event.then(|| Event::for_command(self, request.command_type));
                // Nobody has seen the event yet, so it has no callbacks.
                let (outcome, _) = command::execute(self, event.as_deref(), work);
                let failures = self.failures.count();
                drop(claim);
                if request.blocking {
                    self.callbacks.wait_briefly();
                    as_blocking_call(self.failures.report_with(outcome, failures))?;
                }
                return Ok(event);
            }
        }
        self.defer(request, Box::new(work))
    }

    fn defer(&self, request: Request, work: Box<dyn Work>) -> Result<Option<Arc<Event>>, Error> {
        let Request { command_type, weight, mut waits, wants_event, blocking, uses } = request;
        let in_order = self.is_in_order();
        let event = (wants_event || blocking || !in_order).then(|| Event::for_command(self, command_type));
        if weight == Weight::Large {
            self.worth_flushing.store(true, Ordering::Relaxed);
        }
        match &event {
            Some(event) if !in_order => {
                // Under the lock, so that no other thread finds the event before it has its place.
                let mut outstanding = lock(&self.out_of_order);
                let number = outstanding.add(event, &mut waits);
                let command = Command::new(self.share(), work, Some(Arc::clone(event)), Some(number), waits, uses);
                Arc::<Stream>::default().push(command);
            }
            _ => self.in_order.push(Command::new(self.share(), work, event.clone(), None, waits, uses)),
        }
        if let Some(event) = event.as_ref().filter(|_| blocking) {
            event.wait()?;
            self.callbacks.wait_briefly();
            as_blocking_call(event.report())?;
        }
        Ok(event.filter(|_| wants_event))
    }

    /// Small commands are left to the scheduler's next tick, since the host is likely to wait for them before that.
    pub fn flush(&self) {
        if self.worth_flushing.swap(false, Ordering::Relaxed) {
            scheduler().hurry();
        }
        scheduler().recover();
    }

    pub fn finish(&self) -> Result<(), Error> {
        let outcome = self.finish_commands();
        self.callbacks.wait_briefly();
        outcome
    }

    fn finish_commands(&self) -> Result<(), Error> {
        if !self.is_in_order() {
            let events = lock(&self.out_of_order).events();
            events.iter().filter_map(Weak::upgrade).try_for_each(|event| event.wait())?;
        } else if !matches!(self.in_order.run(None), Stop::Reached) {
            let (command_type, weight) = (CommandType::MARKER, Weight::Trivial);
            let marker = Request {
                command_type,
                weight,
                waits: Vec::new(),
                wants_event: true,
                blocking: false,
                uses: Uses::default(),
            };
            let event = self.defer(marker, Box::new(|_: &Device| DONE))?.expect("the request wants an event");
            return event.wait().and_then(|()| event.report());
        }
        self.failures.report(self.failures.count())
    }

    /// Notes that a command of an out-of-order queue has ended.
    pub(super) fn forget(&self, number: NonZero<u64>) {
        lock(&self.out_of_order).remove(number);
    }
}
