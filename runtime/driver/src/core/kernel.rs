//! Kernel objects: a compiled kernel for each device, and the arguments set so far.

use std::sync::{Arc, Mutex, Weak};

use clforge_compiler as compiler;
use clforge_compiler::launch::{Allocation, Argument, Launch, NdRange};
use clforge_compiler::signature::KernelSignature;
use clforge_generated::{Error, MemFlags};
use clforge_guest::with_stack;
use smallvec::SmallVec;

use super::command::{Done, Work};
use super::device::Device;
use super::history::History;
use super::memory::Memory;
use super::program::{Attachment, Program};
use super::queue::{Queue, Weight};
use super::shared::{SharedMemory, Uses};
use crate::object::{Header, Kind, Object, counted_object};
use crate::sync::lock;

/// The stack that a launch may use on the thread that leads it.
const LAUNCH_STACK: usize = 512 << 10;

#[repr(C)]
pub struct Kernel {
    header: Header,
    attachment: Attachment,
    /// For each of the context's devices, if it has an executable.
    compiled: Vec<Option<compiler::Kernel>>,
    /// One of those. They all have the same parameters.
    any: compiler::Kernel,
    state: Mutex<State>,
}
counted_object!(Kernel);

struct State {
    bindings: Vec<Binding>,
    indirect: Indirect,
    history: History,
}

/// The allocations that the host has said a kernel may reach through pointers in memory. The kernel can reach them
/// anyway, so this only tells a blocking free which launches to wait for.
#[derive(Clone, Default)]
pub struct Indirect {
    /// A list of addresses for each of SVM, unified memory and buffers.
    pub listed: [Vec<usize>; 3],
    /// For each kind of unified memory, whether any allocation of it may be reached.
    pub any_of_kind: [bool; 3],
}

/// What an argument has been set to.
#[derive(Clone)]
pub enum Binding {
    Unset,
    Value(SmallVec<[u8; 16]>),
    /// Weak, so that releasing a buffer frees it even while it is still some kernel's argument.
    Memory(Weak<Memory>),
    /// Any address, or null.
    Pointer(usize),
    Local(usize),
    Sampler(u32),
}

impl Kernel {
    pub fn new(program: &Program, name: &str) -> Result<Arc<Self>, Error> {
        let (attachment, executables) = program.attach_kernel();
        if executables.iter().all(Option::is_none) {
            return Err(Error::INVALID_PROGRAM_EXECUTABLE);
        }
        let compiled: Vec<_> = executables.iter().map(|executable| executable.as_ref()?.kernel(name)).collect();
        let any = compiled.iter().flatten().next().ok_or(Error::INVALID_KERNEL_NAME)?.clone();
        fn types(kernel: &compiler::Kernel) -> impl Iterator<Item = impl PartialEq> {
            kernel.signature().parameters.iter().map(|parameter| (parameter.kind, &parameter.base_type_name))
        }
        let agreeing = compiled.iter().flatten().filter(|kernel| types(kernel).eq(types(&any)));
        if agreeing.count() != executables.iter().flatten().count() {
            return Err(Error::INVALID_KERNEL_DEFINITION);
        }
        compiled.iter().flatten().for_each(|kernel| kernel.prefetch(compiler::runtime::Urgency::Prefetch));
        let state = State::new(vec![Binding::Unset; any.signature().parameters.len()], Indirect::default());
        Ok(Arc::new(Self { header: Header::under(program, Kind::Kernel), attachment, compiled, any, state }))
    }

    /// A new kernel object with the same arguments.
    pub fn duplicate(&self) -> Arc<Self> {
        let state = lock(&self.state);
        Arc::new(Self {
            header: Header::under(self, Kind::Kernel),
            attachment: self.program().attach_kernel().0,
            compiled: self.compiled.clone(),
            any: self.any.clone(),
            state: State::new(state.bindings.clone(), state.indirect.clone()),
        })
    }

    pub fn program(&self) -> &Program {
        &self.attachment.0
    }

    pub fn signature(&self) -> &KernelSignature {
        self.any.signature()
    }

    pub fn compiled_for(&self, device: &Device) -> Option<&compiler::Kernel> {
        let index = self.program().context.devices.iter().position(|member| member.is(device))?;
        self.compiled[index].as_ref()
    }

    pub fn bind(&self, index: usize, binding: Binding) {
        let mut state = lock(&self.state);
        if matches!((&state.bindings[index], &binding), (Binding::Value(old), Binding::Value(new)) if old != new) {
            state.history.forget();
        }
        state.bindings[index] = binding;
    }

    pub fn change_indirect(&self, change: impl FnOnce(&mut Indirect)) {
        change(&mut lock(&self.state).indirect);
    }

    pub fn is_fully_bound(&self) -> bool {
        !lock(&self.state).bindings.iter().any(|binding| matches!(binding, Binding::Unset))
    }

    /// The bytes of local memory for the kernel's variables and for the arguments set so far.
    pub fn local_memory(&self, signature: &KernelSignature) -> u64 {
        local_memory(signature, &lock(&self.state).bindings)
    }

    /// A launch with the arguments as they are now. The number of work-items in `range` fits 64 bits. What it
    /// reaches by address is added to `uses`.
    pub fn launch(
        &self,
        compiled: &compiler::Kernel,
        queue: &Queue,
        range: &NdRange,
        uses: &mut Uses,
    ) -> Result<(Weight, impl Work + use<>), Error> {
        // Declared first, so that a memory object's destructors never run under the lock.
        let mut used = SmallVec::<[Arc<Memory>; 6]>::new();
        let mut state = lock(&self.state);
        let State { bindings, indirect, history } = &mut *state;
        for binding in bindings.iter() {
            match binding {
                Binding::Unset => return Err(Error::INVALID_KERNEL_ARGS),
                Binding::Memory(memory) => used.push(memory.upgrade().ok_or(Error::INVALID_KERNEL_ARGS)?),
                _ => {}
            }
        }
        let needed = local_memory(compiled.signature(), bindings);
        let limit = compiled.signature().device.local_memory();
        if needed > limit {
            drop(state);
            let name = compiled.name();
            let message = format!("kernel {name} needs {needed} bytes of local memory; the limit is {limit}");
            self.program().context.report(&message);
            return Err(Error::OUT_OF_RESOURCES);
        }
        let (mut memories, shared) = (used.iter(), &self.program().context.shared);
        indirect.listed.iter().flatten().for_each(|&address| _ = uses.add(shared, address));
        if indirect.any_of_kind.contains(&true) {
            uses.add_all(shared);
        }
        let arguments = bindings.iter().filter_map(|binding| match *binding {
            Binding::Unset => None,
            Binding::Value(ref bytes) => Some(Argument::Value(bytes)),
            Binding::Memory(_) => memories.next().map(|memory| argument(memory)),
            Binding::Pointer(address) => Some(pointer_argument(shared, address, uses)),
            Binding::Local(size) => Some(Argument::Local(size)),
            Binding::Sampler(bits) => Some(Argument::Sampler(bits)),
        });
        // Boxed, because these hundreds of bytes would be copied at each step on their way.
        let mut launch = Box::write(Box::new_uninit(), Launch::new(compiled, range, arguments));
        launch.set_shared_memory(|| shared.extents());
        launch.set_profiled(queue.profiles());
        // Past launches say nothing of one that could wait for the host, or loop for as long as its data tells it to.
        let (is_brief, timer) = if launch.is_bounded() { history.next(range) } else { (false, None) };
        let in_place = is_brief || launch.is_debugged();
        let weight = if in_place { Weight::Trivial } else { Weight::of_launch(range.global.iter().product()) };
        Ok((weight, move |device: &Device| {
            let _alive = &used;
            // SAFETY: the arguments match the signature and their memory is alive. The kernel's own accesses are the
            // host program's to answer for.
            let run = || with_stack(LAUNCH_STACK, || unsafe { launch.run(device) });
            let ran = timer.map_or_else(run, |timer| timer.time(run));
            let ran = ran.map_err(|error| format!("there is no memory for a kernel's stack: {error}"))?;
            let compiling = ran.map_err(|error| error.to_string())?;
            Ok(Done { compiling })
        }))
    }
}

impl State {
    fn new(bindings: Vec<Binding>, indirect: Indirect) -> Mutex<Self> {
        Mutex::new(Self { bindings, indirect, history: History::default() })
    }
}

fn local_memory(signature: &KernelSignature, bindings: &[Binding]) -> u64 {
    let size = |binding: &Binding| if let Binding::Local(size) = binding { *size as u64 } else { 0 };
    bindings.iter().map(size).fold(signature.local_memory, u64::saturating_add)
}

fn argument(memory: &Memory) -> Argument<'static> {
    match &memory.image {
        Some(image) => Argument::Image(image.descriptor(memory.address)),
        None => {
            let writable = !memory.flags.contains(MemFlags::READ_ONLY);
            Argument::Memory {
                address: memory.address as _,
                size: memory.size,
                writable,
                is_lent: memory.flags.contains(MemFlags::USE_HOST_PTR),
                allocation: memory.allocation,
            }
        }
    }
}

/// Looked up at each launch, since another allocation may have taken the address since the argument was set.
fn pointer_argument(shared: &SharedMemory, address: usize, uses: &mut Uses) -> Argument<'static> {
    let (size, allocation) = match address {
        0 => (0, Allocation { start: 0, size: 0 }),
        _ if let Some(found) = uses.add(shared, address) => (found.bytes_from(address), found.allocation()),
        _ => (usize::MAX, Allocation::UNKNOWN),
    };
    Argument::Memory {
        address: address as _,
        size,
        writable: true,
        is_lent: allocation == Allocation::UNKNOWN,
        allocation,
    }
}
