//! Kernels, their arguments and their launches.

mod argument;
mod check;
mod launch;
mod layout;
mod probe;
mod range;

pub use argument::{Argument, Arguments, Bytes, Joined, Local, Untyped};
pub use check::{Parameter, ParameterKind};
pub use launch::Launch;
pub use layout::ElementLayout;
pub(crate) use probe::Layouts;
pub use range::{IntoNdRange, NdRange};

use crate::dispatch::create;
use crate::handle::{Owned, RawHandle};
use crate::program::c_string;
use crate::{Context, ErrorCode, Program, Result, query, sys};

/// A kernel of a [trusted](Program::trust) program.
///
/// OpenCL keeps arguments in the kernel, so a launch borrows it mutably. Make one kernel for each thread.
#[derive(Debug)]
pub struct Kernel {
    handle: Owned<sys::cl_kernel>,
    owner: Program,
    name: String,
    /// `None` if the driver cannot describe them.
    parameters: Option<Vec<Parameter>>,
    /// For each parameter, the last kind of argument that passed its checks.
    accepted: Vec<Option<argument::Signature>>,
    required_local_size: Option<[usize; 3]>,
}

impl Kernel {
    pub(crate) fn new(program: &Program, name: &str) -> Result<Self> {
        Self::wrap(Self::create(program, name)?, program.clone())
    }

    fn create(program: &Program, name: &str) -> Result<Owned<sys::cl_kernel>> {
        let c_name = c_string("clCreateKernel", name)?;
        // SAFETY: the program is alive, and the new kernel comes with one reference.
        let created =
            unsafe { create!(clCreateKernel(program.as_raw(), c_name.as_ptr())).map(|raw| Owned::adopt(raw)) };
        created.map_err(|error| match (error.code(), program.kernel_names()) {
            (Some(ErrorCode::INVALID_KERNEL_NAME), Ok(names)) => {
                let names = if names.is_empty() { "none".to_owned() } else { names.replace(';', ", ") };
                error.because(format_args!("the program has no kernel `{name}`; it has {names}"))
            }
            _ => error,
        })
    }

    fn wrap(handle: Owned<sys::cl_kernel>, owner: Program) -> Result<Self> {
        let name = crate::info::get(&handle, query::CL_KERNEL_FUNCTION_NAME)?;
        let count = crate::info::get(&handle, query::CL_KERNEL_NUM_ARGS)?;
        let accepted = vec![None; count as usize];
        let mut kernel = Self { handle, owner, name, parameters: None, accepted, required_local_size: None };
        kernel.parameters = match (0..count).map(|index| Parameter::new(kernel.arg(index))).collect() {
            Ok(parameters) => Some(parameters),
            Err(error) if error.code() == Some(ErrorCode::KERNEL_ARG_INFO_NOT_AVAILABLE) => {
                kernel.owner.parameters_from_twin(&kernel.name)?
            }
            Err(error) => return Err(error),
        };
        let required = |device| kernel.on(device).ok()?.compile_work_group_size().ok().filter(|size| size[0] > 0);
        kernel.required_local_size = kernel.home().members().iter().find_map(required);
        Ok(kernel)
    }

    /// Prepares a launch. `arguments` is a tuple, such as `(2.0_f32, &input, &mut output)`, or a `Vec` of boxed
    /// [`Argument`]s. Their number, types and mutability are checked when the launch is sent.
    pub fn with<A: Arguments>(&mut self, arguments: A) -> Launch<'_, A> {
        Launch::new(self, arguments)
    }

    /// The parameters, if the driver can describe them.
    pub fn parameters(&self) -> Option<&[Parameter]> {
        self.parameters.as_deref()
    }

    #[inline]
    pub(crate) fn home(&self) -> &Context {
        self.owner.home()
    }
}

/// Wrapping a raw kernel also [trusts](Program::trust) it.
impl RawHandle for Kernel {
    type Raw = sys::cl_kernel;

    #[inline]
    fn as_raw(&self) -> Self::Raw {
        self.handle.get()
    }

    unsafe fn from_borrowed(raw: Self::Raw) -> Result<Self> {
        // SAFETY: the caller's promise.
        let handle = unsafe { Owned::retain(raw) };
        let owner = crate::info::get(&handle, query::CL_KERNEL_PROGRAM)?;
        Self::wrap(handle, owner)
    }
}
