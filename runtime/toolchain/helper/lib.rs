//! Turns one of LLVM's tools into a fork server, the *helper*.
//!
//! Most of a small job's time goes on loading LLVM and running its constructors. The host starts the tool with this
//! library preloaded. Just before `main`, with all that done, the tool becomes the helper. It forks a
//! *worker* for a job, unless one is idle, and the worker calls the tool's `main` with the job's arguments.
//!
//! ```text
//! host ─clone─▶ go-between ─spawn─▶ llc, the helper ─fork─▶ worker (first job, third job)
//!                                                   ─fork─▶ worker (second job, while the first is running)
//! ```
//!
//! The go-between exits at once, so the helper is no child of the host, which may wait for its children. It has one thread.

#![cfg_attr(embedded, no_std)]

mod job;
mod llvm;
mod protocol;
mod server;
mod system;
mod worker;

use core::ffi::{c_char, c_int, c_void};
use core::{mem, ptr};

use system::*;

type Main = unsafe extern "C" fn(c_int, *mut *mut c_char, *mut *mut c_char) -> c_int;
/// The C library's own words, which are passed on untouched.
type Opaque = *mut c_void;
type StartMain = unsafe extern "C" fn(Main, c_int, Opaque, Opaque, Opaque, Opaque, Opaque) -> c_int;

static mut TOOL_MAIN: Option<Main> = None;

/// Stands in for the C library's function that runs a program's constructors and calls its `main`.
///
/// # Safety
///
/// Only a program's entry point calls this.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn __libc_start_main(
    main: Main,
    count: c_int,
    arguments: Opaque,
    init: Opaque,
    fini: Opaque,
    loader_fini: Opaque,
    stack_end: Opaque,
) -> c_int {
    // SAFETY: no other thread exists yet. The next definition of this symbol is the C library's, and has this type.
    unsafe {
        TOOL_MAIN = Some(main);
        let real = mem::transmute::<Opaque, Option<StartMain>>(dlsym(RTLD_NEXT, c"__libc_start_main".as_ptr()));
        real.map_or(1, |real| real(before_main, count, arguments, init, fini, loader_fini, stack_end))
    }
}

unsafe extern "C" fn before_main(count: c_int, arguments: *mut *mut c_char, _: *mut *mut c_char) -> c_int {
    // SAFETY: there is one thread, and the names end in a NUL. `TOOL_MAIN` gets arguments of the kind that it expects.
    unsafe {
        let Some(main) = TOOL_MAIN else { return 1 };
        let [control, host] = [protocol::CONTROL_VARIABLE, protocol::HOST_VARIABLE].map(|name| getenv(name.as_ptr()));
        if control.is_null() || host.is_null() {
            return main(count, arguments, environ);
        }
        let (control, host, library) = (atoi(control), atoi(host), llvm::Library::find());
        // A program that the tool runs is not to become a helper too.
        for name in [protocol::CONTROL_VARIABLE, protocol::HOST_VARIABLE, c"LD_PRELOAD"] {
            unsetenv(name.as_ptr());
        }
        // The workers are to inherit this process's caps, which are in place once the host has spoken.
        if !read_message(control) {
            _exit(0);
        }
        send_now(control, &protocol::Greeting { runs_passes: library.is_some().into() });
        let mut job = job::Job::new();
        let server = server::serve(control, host, &mut job);
        on_exit(leave_early, ptr::null_mut());
        exit(worker::work(&mut job, server, main, library.as_ref()))
    }
}

/// Ends the process after the destructors of what `main` has made, its output stream among them, and before those of
/// what LLVM made as it was loaded. These only free memory.
///
/// It also reports the job's status, which spares the host the wait for its memory to be unmapped.
extern "C" fn leave_early(code: c_int, _: *mut c_void) {
    // SAFETY: a null stream stands for all.
    unsafe { fflush(ptr::null_mut()) };
    send_number(0, (code & 0xff) << 8);
    _exit(code);
}

/// The host takes a job that was killed for lost, and runs it again without a helper.
fn give_up() -> ! {
    kill(getpid(), SIGKILL);
    _exit(1)
}

#[cfg(embedded)]
#[panic_handler]
fn on_panic(_: &core::panic::PanicInfo) -> ! {
    give_up()
}
