//! Programs, and the state of their builds on each device.

use std::panic::{self, AssertUnwindSafe};
use std::sync::{Arc, Mutex};

use clforge_compiler::{self as compiler, BinaryType, ErrorKind, Spirv};
use clforge_generated::{BuildStatus, Error};
use clforge_guest::with_stack;

use super::context::Context;
use super::device::Device;
use crate::object::{Counted, Header, Kind, Object, counted_object};
use crate::sync::lock;

/// The stack that the compiler may use on the thread that calls it.
const COMPILER_STACK: usize = 256 << 10;

/// The compiler's product. Devices that were given the same input share one.
pub type Binary = Arc<compiler::Program>;

#[repr(C)]
pub struct Program {
    header: Header,
    pub context: Arc<Context>,
    pub devices: Vec<Arc<Device>>,
    pub origin: Origin,
    state: Mutex<State>,
}
counted_object!(Program);

pub enum Origin {
    Source(Vec<u8>),
    /// Holds the specialisation constants set so far.
    Il(Mutex<Spirv>),
    /// One for each device.
    Binaries(Vec<Binary>),
    Link,
}

struct State {
    /// One for each device.
    builds: Vec<Build>,
    kernels: usize,
}

/// The last build, compilation or link for one device.
#[derive(Clone)]
pub struct Build {
    pub status: BuildStatus,
    pub options: Arc<[u8]>,
    pub log: Arc<str>,
    /// What it made, else what the program was created with.
    pub binary: Option<Binary>,
}

impl Build {
    pub fn executable(&self) -> Option<&Binary> {
        let built = self.binary.as_ref().filter(|_| self.status == BuildStatus::SUCCESS);
        built.filter(|binary| binary.binary_type() == BinaryType::Executable)
    }
}

impl Program {
    pub fn new(context: &Context, devices: Vec<Arc<Device>>, origin: Origin) -> Arc<Self> {
        let (options, log) = (Arc::default, Arc::default);
        let unbuilt =
            |index| Build { status: BuildStatus::NONE, options: options(), log: log(), binary: origin.loaded(index) };
        let state = Mutex::new(State { builds: (0..devices.len()).map(unbuilt).collect(), kernels: 0 });
        Arc::new(Self {
            header: Header::under(context, Kind::Program),
            context: context.share(),
            devices,
            origin,
            state,
        })
    }

    pub fn index_of(&self, device: &Device) -> Option<usize> {
        self.devices.iter().position(|member| member.is(device))
    }

    /// The build that serves `device`: its own, or if it has none that of its nearest ancestor.
    pub fn build_for(&self, device: &Device) -> Option<Build> {
        self.serving(&lock(&self.state), device).cloned()
    }

    fn serving<'a>(&self, state: &'a State, device: &Device) -> Option<&'a Build> {
        let builds = || device.lineage().filter_map(|device| Some(&state.builds[self.index_of(device)?]));
        builds().find(|build| build.status != BuildStatus::NONE || build.binary.is_some()).or_else(|| builds().next())
    }

    /// The executable of any device.
    pub fn executable(&self) -> Option<Binary> {
        lock(&self.state).builds.iter().find_map(Build::executable).cloned()
    }

    /// Every build knows its kernels' arguments, but the specification has a build from source ask for them.
    pub fn describes_arguments(&self) -> bool {
        let asks =
            |build: &Build| build.options.split(u8::is_ascii_whitespace).any(|word| word == b"-cl-kernel-arg-info");
        !matches!(self.origin, Origin::Source(_)) || lock(&self.state).builds.iter().any(asks)
    }

    /// Counts a new kernel object, which stops further builds. Returns the executable of each of the context's devices.
    pub(super) fn attach_kernel(&self) -> (Attachment, Vec<Option<Binary>>) {
        let mut state = lock(&self.state);
        state.kernels += 1;
        let executable = |device: &Arc<Device>| self.serving(&state, device)?.executable().cloned();
        (Attachment(self.share()), self.context.devices.iter().map(executable).collect())
    }

    /// Marks builds for the devices with these indices as in progress.
    pub fn begin(&self, devices: Vec<usize>, options: &[u8]) -> Result<Pending, Error> {
        let mut state = lock(&self.state);
        if state.kernels > 0 || devices.iter().any(|&index| state.builds[index].status == BuildStatus::IN_PROGRESS) {
            return Err(Error::INVALID_OPERATION);
        }
        let options = Arc::<[u8]>::from(options);
        for &index in &devices {
            let (options, binary) = (Arc::clone(&options), self.origin.loaded(index));
            state.builds[index] = Build { status: BuildStatus::IN_PROGRESS, options, log: Arc::default(), binary };
        }
        Ok(Pending { program: self.share(), devices })
    }
}

impl Origin {
    fn loaded(&self, device: usize) -> Option<Binary> {
        match self {
            Self::Binaries(binaries) => Some(Arc::clone(&binaries[device])),
            _ => None,
        }
    }
}

/// A kernel object's hold on its program.
pub struct Attachment(pub Arc<Program>);

impl Drop for Attachment {
    fn drop(&mut self) {
        lock(&self.0.state).kernels -= 1;
    }
}

/// Builds that have begun.
pub struct Pending {
    pub program: Arc<Program>,
    devices: Vec<usize>,
}

impl Pending {
    /// Ends the builds with what `make` returns for each device's `inputs`. It is called once for each distinct input.
    pub fn finish(
        &self,
        inputs: impl Fn(usize) -> Vec<Binary>,
        make: impl Fn(&[Binary]) -> compiler::Result<compiler::Program>,
    ) -> Result<(), ErrorKind> {
        self.finish_with(&inputs, &make)
    }

    /// Not generic, so that it is compiled once.
    fn finish_with(
        &self,
        inputs: &dyn Fn(usize) -> Vec<Binary>,
        make: &dyn Fn(&[Binary]) -> compiler::Result<compiler::Program>,
    ) -> Result<(), ErrorKind> {
        let mut made: Vec<(Vec<Binary>, compiler::Result<Binary>)> = Vec::new();
        let mut results = Vec::new();
        for &device in &self.devices {
            let inputs = inputs(device);
            let same = |other: &[Binary]| other.iter().map(Arc::as_ptr).eq(inputs.iter().map(Arc::as_ptr));
            let earlier = made.iter().find(|(other, _)| same(other)).map(|(_, result)| result.clone());
            let result = earlier
                .unwrap_or_else(|| call_compiler(|| make(&inputs).inspect(compiler::Program::prefetch)).map(Arc::new));
            made.push((inputs, result.clone()));
            results.push(result);
        }
        let mut state = lock(&self.program.state);
        for (&device, result) in self.devices.iter().zip(&results) {
            let build = &mut state.builds[device];
            match result {
                Ok(binary) => {
                    (build.status, build.log) = (BuildStatus::SUCCESS, binary.log().into());
                    build.binary = Some(Arc::clone(binary));
                }
                Err(error) => (build.status, build.log) = (BuildStatus::ERROR, error.log.as_str().into()),
            }
        }
        results.into_iter().try_for_each(|result| result.map(drop).map_err(|error| error.kind))
    }
}

/// Calls the compiler with enough stack, and so that even a panic ends the build.
pub fn call_compiler<T>(action: impl FnOnce() -> compiler::Result<T>) -> compiler::Result<T> {
    let log = match with_stack(COMPILER_STACK, || panic::catch_unwind(AssertUnwindSafe(action))) {
        Ok(Ok(result)) => return result,
        Ok(Err(_)) => "error: a fault in the compiler\n",
        Err(_) => "error: there is no memory for the compiler's stack\n",
    };
    Err(compiler::Error { kind: ErrorKind::Internal, log: log.into() })
}
