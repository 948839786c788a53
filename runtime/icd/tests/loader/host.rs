//! A small host program's helpers. Objects are released only where a test is about that.

use std::ffi::{CString, c_void};
use std::path::PathBuf;
pub use std::ptr::{null, null_mut};
use std::sync::LazyLock;
use std::time::{Duration, Instant};
use std::{env, thread};

pub use clforge_generated::Error;
use clforge_generated::loader::{FUNCTIONS, Functions};
pub use clforge_generated::sys::*;

pub fn library() -> PathBuf {
    env::current_exe().unwrap().with_file_name("libclforge_icd.so")
}

/// The loader's own functions.
pub static LOADER: LazyLock<Functions> = LazyLock::new(|| {
    // SAFETY: nothing reads the environment from C before the loader does. The symbols have OpenCL's signatures.
    unsafe {
        env::set_var("OCL_ICD_VENDORS", library());
        if env::var_os(crate::process::CHILD).is_none() {
            env::set_var("XDG_CACHE_HOME", env!("CARGO_TARGET_TMPDIR"));
        }
        let loader = Box::leak(Box::new(libloading::Library::new("libOpenCL.so.1").unwrap()));
        Functions::load(|name| loader.get(name.to_bytes_with_nul()).map_or(null(), |address| *address))
    }
});

macro_rules! raw {
    ($function:ident($($argument:expr),*)) => {{
        let function = $crate::host::LOADER.$function.unwrap();
        // SAFETY: the tests pass what OpenCL asks for, or what it promises to refuse.
        #[allow(unused_unsafe)]
        unsafe { function($($argument),*) }
    }};
}

/// Whether `code` is success, or an error that the model lists for `function`.
pub fn is_listed(function: &str, code: cl_int) -> bool {
    let known = FUNCTIONS.iter().find(|known| known.name.to_bytes() == function.as_bytes()).unwrap();
    code == CL_SUCCESS || known.errors.contains(&code)
}

/// The outcome of a call. The test fails if it is an error that the model does not list.
#[track_caller]
pub fn checked(function: &str, code: cl_int) -> Result<(), Error> {
    assert!(code == CL_SUCCESS || is_listed(function, code), "the model does not list {} for {function}", Error(code));
    Error::check(code)
}

/// Calls a function that returns its error code.
macro_rules! cl {
    ($function:ident($($argument:expr),*)) => {
        $crate::host::checked(stringify!($function), raw!($function($($argument),*)))
    };
}

/// Calls a function whose last parameter is `errcode_ret`.
macro_rules! create {
    ($function:ident($($argument:expr),*)) => {{
        let mut code = 1;
        let made = raw!($function($($argument,)* &mut code));
        $crate::host::checked(stringify!($function), code).map(|()| made)
    }};
}

/// Enqueues a command that waits for no event and has none.
macro_rules! enqueue {
    ($function:ident($($argument:expr),*)) => { cl!($function($($argument,)* 0, null(), null_mut())) };
}

/// The answer to a query, as a list of `$type`.
macro_rules! list {
    ($type:ty, $function:ident($($argument:expr),*)) => {{
        let mut size = 0;
        cl!($function($($argument,)* 0, null_mut(), &mut size)).map(|()| {
            let mut values = Vec::<$type>::with_capacity(size / size_of::<$type>());
            cl!($function($($argument,)* size, values.as_mut_ptr().cast(), null_mut())).unwrap();
            // SAFETY: the driver has written this many.
            unsafe { values.set_len(size / size_of::<$type>()) };
            values
        })
    }};
}

macro_rules! value {
    ($type:ty, $($call:tt)*) => { <[$type; 1]>::try_from(list!($type, $($call)*).unwrap()).unwrap()[0] };
}

macro_rules! text {
    ($($call:tt)*) => {
        std::ffi::CString::from_vec_with_nul(list!(u8, $($call)*).unwrap()).unwrap().to_string_lossy().into_owned()
    };
}

pub fn platform() -> cl_platform_id {
    let mut platform = null_mut();
    cl!(clGetPlatformIDs(1, &mut platform, null_mut())).unwrap();
    platform
}

pub fn device() -> cl_device_id {
    let mut device = null_mut();
    cl!(clGetDeviceIDs(platform(), CL_DEVICE_TYPE_CPU, 1, &mut device, null_mut())).unwrap();
    device
}

pub fn untyped<T: ?Sized>(value: &T) -> *mut c_void {
    std::ptr::from_ref(value).cast_mut().cast()
}

/// Waits, without calling OpenCL, for something that must happen by itself.
#[track_caller]
pub fn eventually(happened: impl Fn() -> bool) {
    let start = Instant::now();
    while !happened() {
        assert!(start.elapsed() < Duration::from_secs(120), "it never happened");
        thread::sleep(Duration::from_micros(200));
    }
}

pub fn status(event: cl_event) -> cl_int {
    value!(cl_int, clGetEventInfo(event, CL_EVENT_COMMAND_EXECUTION_STATUS))
}

pub fn kernel_of(program: cl_program, name: &str) -> Result<cl_kernel, Error> {
    let name = CString::new(name).unwrap();
    create!(clCreateKernel(program, name.as_ptr()))
}

pub fn set<T>(kernel: cl_kernel, index: u32, value: T) {
    cl!(clSetKernelArg(kernel, index, size_of::<T>(), untyped(&value))).unwrap();
}

pub fn build(program: cl_program, options: &str) -> Result<(), Error> {
    let options = CString::new(options).unwrap();
    cl!(clBuildProgram(program, 0, null(), options.as_ptr(), None, null_mut()))
}

/// A context with one queue.
#[derive(Clone, Copy)]
pub struct Host {
    pub device: cl_device_id,
    pub context: cl_context,
    pub queue: cl_command_queue,
}

// SAFETY: OpenCL's objects may be used from any thread.
unsafe impl Send for Host {}
// SAFETY: and from several at once.
unsafe impl Sync for Host {}

impl Host {
    pub fn new() -> Self {
        Self::on(&[device()])
    }

    /// The queue is on the last of `devices`.
    pub fn on(devices: &[cl_device_id]) -> Self {
        let context = create!(clCreateContext(null(), devices.len() as u32, devices.as_ptr(), None, null_mut()));
        Self { device: devices[devices.len() - 1], context: context.unwrap(), queue: null_mut() }.with_queue(0)
    }

    pub fn with_queue(self, properties: cl_command_queue_properties) -> Self {
        Self { queue: create!(clCreateCommandQueue(self.context, self.device, properties)).unwrap(), ..self }
    }

    pub fn buffer<T>(self, contents: &[T]) -> cl_mem {
        create!(clCreateBuffer(self.context, CL_MEM_COPY_HOST_PTR, size_of_val(contents), untyped(contents))).unwrap()
    }

    pub fn read<T: Clone + Default>(self, buffer: cl_mem) -> Vec<T> {
        let size = value!(usize, clGetMemObjectInfo(buffer, CL_MEM_SIZE));
        let mut contents = vec![T::default(); size / size_of::<T>()];
        enqueue!(clEnqueueReadBuffer(self.queue, buffer, CL_TRUE, 0, size, contents.as_mut_ptr().cast())).unwrap();
        contents
    }

    pub fn source(self, source: impl AsRef<[u8]>) -> cl_program {
        let source = source.as_ref();
        create!(clCreateProgramWithSource(self.context, 1, &mut source.as_ptr().cast(), &source.len())).unwrap()
    }

    pub fn log(self, program: cl_program) -> String {
        text!(clGetProgramBuildInfo(program, self.device, CL_PROGRAM_BUILD_LOG))
    }

    pub fn program(self, source: impl AsRef<[u8]>, options: &str) -> cl_program {
        let program = self.source(source);
        build(program, options).unwrap_or_else(|error| panic!("{error}: {}", self.log(program)));
        program
    }

    /// The kernel `k` of `source`.
    pub fn kernel(self, source: &str) -> cl_kernel {
        kernel_of(self.program(source, ""), "k").unwrap()
    }

    /// A `local` of 0 leaves the size to the driver.
    pub fn launch(self, kernel: cl_kernel, global: usize, local: usize) -> Result<(), Error> {
        let local = if local == 0 { null() } else { &raw const local };
        enqueue!(clEnqueueNDRangeKernel(self.queue, kernel, 1, null(), &global, local))
    }

    /// One work-item, after `waits`.
    pub fn task(self, kernel: cl_kernel, waits: &[cl_event]) -> cl_event {
        let (mut event, list) = (null_mut(), if waits.is_empty() { null() } else { waits.as_ptr() });
        cl!(clEnqueueTask(self.queue, kernel, waits.len() as u32, list, &mut event)).unwrap();
        event
    }

    pub fn finish(self) {
        cl!(clFinish(self.queue)).unwrap();
    }

    pub fn user_event(self) -> cl_event {
        create!(clCreateUserEvent(self.context)).unwrap()
    }

    /// What one work-item of `kernel void k(global int *)` writes.
    pub fn answer(self, program: cl_program) -> i32 {
        let (kernel, buffer) = (kernel_of(program, "k").unwrap(), self.buffer(&[0i32]));
        set(kernel, 0, buffer);
        self.launch(kernel, 1, 1).unwrap();
        let answer = self.read(buffer)[0];
        cl!(clReleaseKernel(kernel)).and(cl!(clReleaseMemObject(buffer))).unwrap();
        answer
    }

    /// A kernel that adds 1 to its work-item's element, and its zeroed buffer.
    pub fn counter(self, elements: usize) -> (cl_kernel, cl_mem) {
        let kernel = self.kernel("kernel void k(global int *counts) { counts[get_global_id(0)]++; }");
        let buffer = self.buffer(&vec![0i32; elements]);
        set(kernel, 0, buffer);
        (kernel, buffer)
    }
}

/// The source of a kernel for [`Host::answer`].
pub fn writing(expression: impl std::fmt::Display) -> String {
    format!("kernel void k(global int *out) {{ *out = {expression}; }}")
}

/// Makes the driver start every kind of thread that it has.
pub fn work_on_all_threads(host: Host) {
    let (kernel, buffer) = host.counter(1 << 20);
    host.launch(kernel, 1 << 20, 0).unwrap();
    let last = host.task(kernel, &[]);
    eventually(|| status(last) == CL_COMPLETE);
    let counts = host.read::<i32>(buffer);
    assert!(counts[0] == 2 && counts[1..] == vec![1; counts.len() - 1]);
}
