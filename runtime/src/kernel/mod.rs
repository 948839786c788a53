//! Kernels, their arguments and their launches.

mod argument;
mod check;
mod launch;
mod layout;
mod probe;
mod range;
mod substitute;

pub use argument::{Argument, Arguments, Bytes, Joined, Local, Null, ReadOnly, Untyped};
pub use check::{Parameter, ParameterKind};
pub use launch::Launch;
pub use layout::ElementLayout;
pub use probe::KnownLayout;
pub(crate) use probe::Layouts;
pub use range::{IntoNdRange, NdRange, PerOutput};

use crate::dispatch::create;
use crate::handle::{Owned, RawHandle};
use crate::program::c_string;
use crate::{Context, ErrorCode, Program, Result, query, sys};

/// A kernel of a [trusted](Program::trust) program.
///
/// OpenCL keeps arguments in the kernel, so a launch borrows it mutably. A clone is a separate kernel, such as for
/// another thread.
#[derive(Debug)]
pub struct Kernel {
    handle: Owned<sys::cl_kernel>,
    /// Whether the handle is another kernel's too, so that each launch must make one of its own.
    is_handle_shared: bool,
    owner: Program,
    name: String,
    /// `None` if the driver cannot describe them.
    parameters: Option<Vec<Parameter>>,
    /// For each parameter, the last kind of argument that passed its checks.
    accepted: Vec<Option<argument::Signature>>,
    /// For each parameter, the alignment of what it points to.
    alignments: Vec<usize>,
    /// Memory with less alignment than this may need a substitute.
    plain_alignment: usize,
    is_checked: bool,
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
        let mut kernel = Self {
            handle,
            is_handle_shared: false,
            is_checked: owner.is_checked(),
            owner,
            name,
            parameters: None,
            accepted: vec![None; count as usize],
            alignments: Vec::new(),
            plain_alignment: 1,
            required_local_size: None,
        };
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

impl Clone for Kernel {
    fn clone(&self) -> Self {
        // If the driver cannot make a kernel now, the clone's launches try again, and can report that.
        let created = Self::create(&self.owner, &self.name).ok();
        Self {
            is_handle_shared: created.is_none(),
            handle: created.unwrap_or_else(|| self.handle.clone()),
            owner: self.owner.clone(),
            name: self.name.clone(),
            parameters: self.parameters.clone(),
            accepted: self.accepted.clone(),
            alignments: self.alignments.clone(),
            ..*self
        }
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
