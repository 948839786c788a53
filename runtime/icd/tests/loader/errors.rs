//! Every function fails only with errors that the model lists for it. The other tests' macros hold them to that too.

use std::cell::Cell;

use crate::host::*;

/// A live object of each kind, and a place for an error code.
struct Objects {
    host: Host,
    memory: cl_mem,
    sampler: cl_sampler,
    kernel: cl_kernel,
    event: cl_event,
    code: Cell<cl_int>,
}

/// The argument for a parameter: a live object if it takes one, or else zero.
trait Argument: Sized {
    fn pick(objects: &Objects) -> Self;
}

impl<T: 'static> Argument for T {
    fn pick(objects: &Objects) -> Self {
        let Objects { host, memory, sampler, kernel, event, code } = objects;
        let program = value!(cl_program, clGetKernelInfo(*kernel, CL_KERNEL_PROGRAM));
        let (platform, code) = (platform(), code.as_ptr());
        let live: [&dyn std::any::Any; 10] =
            [&platform, &host.device, &host.context, &host.queue, memory, sampler, &program, kernel, event, &code];
        // SAFETY: each parameter is a number, a pointer or an optional function, which may be copied or zero.
        unsafe {
            live.iter().find_map(|it| it.downcast_ref()).map_or_else(|| std::mem::zeroed(), |it: &T| std::ptr::read(it))
        }
    }
}

#[test]
fn with_live_objects_and_zeros_each_function_succeeds_or_gives_a_listed_error() {
    let host = Host::new();
    let (kernel, memory) = host.counter(1);
    let sampler = create!(clCreateSamplerWithProperties(host.context, null())).unwrap();
    let objects = Objects { host, memory, sampler, kernel, event: host.user_event(), code: Cell::new(0) };
    let (mut failures, mut unlisted) = (0, Vec::new());
    macro_rules! sweep {
        ($($name:ident($($parameter:ident: $type:ty),*) -> $return:ty;)*) => {$(
            if let Some(function) = LOADER.$name.filter(|_| !stringify!($name).starts_with("clRelease")) {
                objects.code.set(CL_SUCCESS);
                // SAFETY: OpenCL promises to refuse a null pointer or a zero where it needs more.
                let result: &dyn std::any::Any = &unsafe { function($(<$type>::pick(&objects)),*) };
                let code = result.downcast_ref().copied().unwrap_or(objects.code.get());
                failures += usize::from(code != CL_SUCCESS);
                unlisted.extend((!is_listed(stringify!($name), code)).then_some((stringify!($name), Error(code))));
            }
        )*};
    }
    clforge_generated::for_each_dispatch_slot!(sweep);
    host.finish();
    assert_eq!(unlisted, []);
    assert!(failures > 60, "{failures}");
}
