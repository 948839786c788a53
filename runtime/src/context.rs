//! Contexts, and the messages that drivers send through them.

use std::collections::VecDeque;
use std::ffi::{CStr, c_char, c_void};
use std::io::Write;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, Weak};
use std::{fmt, ptr};

use crate::dispatch::{callback, create};
use crate::handle::{Owned, RawHandle};
use crate::queue::{self, Queues};
use crate::{CommandQueueProperties, Device, DeviceType, Error, ErrorCode, Queue, Result, lock, sys};

/// Devices of one platform that share memory objects and programs. Clones refer to the same context.
#[derive(Clone)]
pub struct Context(Arc<Shared>);

type Listener = Arc<dyn Fn(&str) + Send + Sync>;

struct Shared {
    /// This crate's own queue for each device, where nothing waits for the user's commands.
    own_queues: Mutex<Vec<(Device, Owned<sys::cl_command_queue>)>>,
    handle: Owned<sys::cl_context>,
    devices: Vec<Device>,
    queues: Queues,
    is_clforge: bool,
    is_on_cpu: bool,
    /// The latest messages, kept to explain the next failure.
    messages: Mutex<VecDeque<String>>,
    listener: Mutex<Option<Listener>>,
    checking: AtomicBool,
}

const KEPT_MESSAGES: usize = 16;

struct Registration {
    number: usize,
    address: usize,
    context: Weak<Shared>,
}

/// The driver may call back after the last `Context` is gone, so it is given a number to look up here, not a pointer.
static REGISTRY: Mutex<Vec<Registration>> = Mutex::new(Vec::new());

fn registered(matches: impl Fn(&Registration) -> bool) -> Option<Context> {
    lock(&REGISTRY).iter().filter(|entry| matches(entry)).find_map(|entry| entry.context.upgrade()).map(Context)
}

impl Context {
    /// A context for one device.
    pub fn new(device: &Device) -> Result<Self> {
        Self::with_devices(std::slice::from_ref(device))
    }

    /// A context for several devices of one platform.
    pub fn with_devices(devices: &[Device]) -> Result<Self> {
        static NUMBERS: AtomicUsize = AtomicUsize::new(1);
        let refuse = |cause: fmt::Arguments<'_>| Error::new("Context::with_devices", ErrorCode::INVALID_DEVICE, cause);
        let first = devices.first().ok_or_else(|| refuse(format_args!("a context needs at least one device")))?;
        let platform = first.platform()?;
        let mut distinct: Vec<Device> = Vec::new();
        for device in devices {
            if device.platform()? != platform {
                return Err(refuse(format_args!("{first} and {device} belong to different platforms")));
            } else if !distinct.contains(device) {
                distinct.push(device.clone());
            }
        }
        let handles: Vec<_> = distinct.iter().map(Device::as_raw).collect();
        let number = NUMBERS.fetch_add(1, Ordering::Relaxed);
        // SAFETY: the devices are alive and share a driver, and the callback never dereferences its user data.
        let handle = unsafe {
            let (count, user_data) = (handles.len() as u32, ptr::without_provenance_mut(number));
            Owned::adopt(
                create!(on handles[0], clCreateContext(ptr::null(), count, handles.as_ptr(), Some(notify), user_data))?,
            )
        };
        Ok(Self::register(number, handle, distinct))
    }

    fn register(number: usize, handle: Owned<sys::cl_context>, devices: Vec<Device>) -> Self {
        let address = handle.get().addr();
        let checking = AtomicBool::new(checks_everything());
        let is_clforge = devices.iter().all(Device::is_clforge);
        let is_on_cpu = devices.iter().all(|device| device.is(DeviceType::CPU));
        let (own_queues, queues, messages, listener) = Default::default();
        let shared = Arc::new(Shared {
            own_queues,
            handle,
            devices,
            queues,
            is_clforge,
            is_on_cpu,
            messages,
            listener,
            checking,
        });
        let mut registry = lock(&REGISTRY);
        registry.retain(|entry| entry.context.strong_count() > 0);
        registry.push(Registration { number, address, context: Arc::downgrade(&shared) });
        Self(shared)
    }

    /// Calls `listener`, on any thread, with each message that the driver sends about this context.
    ///
    /// Errors quote these messages with or without a listener.
    pub fn on_message(&self, listener: impl Fn(&str) + Send + Sync + 'static) {
        let _earlier = lock(&self.0.listener).replace(Arc::new(listener));
    }

    /// From now on, messages without a listener go to standard error too: nobody may be waiting for the launch that
    /// a checked kernel reports on.
    pub(crate) fn expect_reports(&self) {
        self.0.checking.store(true, Ordering::Relaxed);
    }

    fn receive(&self, message: &str) {
        let mut messages = lock(&self.0.messages);
        if messages.len() == KEPT_MESSAGES {
            messages.pop_front();
        }
        messages.push_back(message.to_owned());
        drop(messages);
        let listener = lock(&self.0.listener).clone();
        match listener {
            Some(listener) => listener(message),
            None if self.0.checking.load(Ordering::Relaxed) => drop(writeln!(std::io::stderr(), "{message}")),
            None => {}
        }
    }

    /// Adds the driver's recent messages to an error.
    #[cold]
    pub(crate) fn explain(&self, error: Error) -> Error {
        let messages = Vec::from(std::mem::take(&mut *lock(&self.0.messages)));
        if messages.is_empty() { error } else { error.quoting_driver(&messages.join("\n")) }
    }

    /// The context of this crate's that has this handle.
    pub(crate) fn known(raw: sys::cl_context) -> Option<Self> {
        registered(|entry| entry.address == raw.addr())
    }

    pub(crate) fn members(&self) -> &[Device] {
        &self.0.devices
    }

    pub(crate) fn queues(&self) -> &Queues {
        &self.0.queues
    }

    /// Whether its driver is ours, built in or installed.
    pub(crate) fn is_clforge(&self) -> bool {
        self.0.is_clforge
    }

    pub(crate) fn is_on_cpu(&self) -> bool {
        self.0.is_on_cpu
    }

    /// A quick test that implies `==`.
    #[inline]
    pub(crate) fn is_clone_of(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }

    /// A driver must never be handed another driver's object. Relatives pass, as PoCL names a sub-device's parent.
    pub(crate) fn check_device(&self, call: &'static str, device: &Device) -> Result<()> {
        if self.members().iter().any(|member| device.is_within(member) || member.is_within(device)) {
            return Ok(());
        }
        Err(Error::new(call, ErrorCode::INVALID_DEVICE, format_args!("{device} does not belong to this context")))
    }

    /// As [`check_device`](Self::check_device), for `what`, which lives in `other`.
    #[inline]
    pub(crate) fn check_same(&self, call: &'static str, other: &Self, what: &str) -> Result<()> {
        if self == other {
            return Ok(());
        }
        Err(foreign(call, what))
    }

    pub(crate) fn own_queue(&self) -> Result<Queue> {
        self.own_queue_on(&self.members()[0])
    }

    pub(crate) fn own_queue_on(&self, device: &Device) -> Result<Queue> {
        let mut queues = lock(&self.0.own_queues);
        let Some((_, handle)) = queues.iter().find(|(known, _)| known == device) else {
            let queue = Queue::unlisted(self, device, CommandQueueProperties(0))?;
            queues.push((device.clone(), queue.shared().handle.clone()));
            return Ok(queue);
        };
        Ok(Queue::from_shared(queue::Shared::new(handle.clone(), self.clone(), device.clone(), true)))
    }
}

/// Whether the environment puts every program on the clforge device in checked mode.
pub(crate) fn checks_everything() -> bool {
    std::env::var_os("CLFORGE_CHECK").is_some_and(|value| !value.is_empty() && value != "0")
}

#[cold]
fn foreign(call: &'static str, what: &str) -> Error {
    Error::new(call, ErrorCode::INVALID_CONTEXT, format_args!("{what} belongs to another context"))
}

callback! {
    fn notify(message: *const c_char, _: *const c_void, _: usize, number: *mut c_void) {
        if let Some(context) = registered(|entry| entry.number == number.addr()).filter(|_| !message.is_null()) {
            // SAFETY: the driver passes a C string.
            context.receive(unsafe { CStr::from_ptr(message) }.to_string_lossy().trim_end());
        }
    }
}

impl PartialEq for Context {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        self.is_clone_of(other) || self.0.handle == other.0.handle
    }
}

impl Eq for Context {}

impl fmt::Debug for Context {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_tuple("Context").field(&self.0.handle).finish()
    }
}

impl RawHandle for Context {
    type Raw = sys::cl_context;

    #[inline]
    fn as_raw(&self) -> Self::Raw {
        self.0.handle.get()
    }

    unsafe fn from_borrowed(raw: Self::Raw) -> Result<Self> {
        if let Some(known) = Self::known(raw) {
            return Ok(known);
        }
        // SAFETY: the caller's promise.
        let handle = unsafe { Owned::retain(raw) };
        let devices = crate::info::get(&handle, crate::query::CL_CONTEXT_DEVICES)?;
        Ok(Self::register(0, handle, devices))
    }
}
