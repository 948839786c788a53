//! Turns one of LLVM's tools into a fork server, the *helper*.
//!
//! Most of a small job's time goes on loading LLVM and running its constructors. The host preloads this library into
//! the first run of a tool. Just before `main`, with all that done, the tool forks a helper and then does its own job, if any.
//! The helper forks again for each later job, and each of those forks calls the tool's `main` with its own arguments.
//!
//! ```text
//! host ─spawn─▶ llc (first job) ─fork─▶ helper ─fork─▶ llc (second job)
//!                                              ─fork─▶ llc (third job)
//! ```
//!
//! The helper is thus no child of the host, which may wait for all its children. It has one thread.

#![cfg_attr(embedded, no_std)]

mod job;
mod protocol;
mod server;
mod system;

use core::ffi::{c_char, c_int, c_void};
use core::{mem, ptr};

use system::*;

type Main = unsafe extern "C" fn(c_int, *mut *mut c_char, *mut *mut c_char) -> c_int;
/// The C library's own words, which are passed on untouched.
type Opaque = *mut c_void;
type Start = unsafe extern "C" fn(Main, c_int, Opaque, Opaque, Opaque, Opaque, Opaque) -> c_int;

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
        let real = mem::transmute::<Opaque, Option<Start>>(dlsym(RTLD_NEXT, c"__libc_start_main".as_ptr()));
        real.map_or(1, |real| real(before_main, count, arguments, init, fini, loader_fini, stack_end))
    }
}

unsafe extern "C" fn before_main(count: c_int, arguments: *mut *mut c_char, _: *mut *mut c_char) -> c_int {
    // SAFETY: there is one thread, and the names end in a NUL. `TOOL_MAIN` gets arguments of the kind that it expects.
    unsafe {
        let Some(main) = TOOL_MAIN else { return 1 };
        let control = getenv(protocol::CONTROL_VARIABLE.as_ptr());
        if !control.is_null() {
            let (control, host) = (atoi(control), getppid());
            // A program that the tool runs is not to become a helper too.
            unsetenv(protocol::CONTROL_VARIABLE.as_ptr());
            unsetenv(c"LD_PRELOAD".as_ptr());
            // The helper is to inherit this process's caps, which are in place once the host has spoken.
            let Some(has_job) = read_message(control) else { give_up() };
            match fork() {
                0 => {
                    let mut job = job::Job::new();
                    server::serve(control, host, &mut job);
                    on_exit(leave_early, ptr::dangling_mut());
                    return job.run(main);
                }
                helper @ 1.. => send_number(control, helper),
                _ => {}
            }
            if has_job == 0 {
                _exit(0);
            }
            close(control);
        }
        on_exit(leave_early, ptr::null_mut());
        main(count, arguments, environ)
    }
}

/// Ends the process after the destructors of what `main` has made, its output stream among them, and before those of
/// what LLVM made as it was loaded. These only free memory.
///
/// A forked job also reports its status itself, which spares the host the wait for its memory to be unmapped.
extern "C" fn leave_early(code: c_int, is_forked: *mut c_void) {
    // SAFETY: a null stream stands for all.
    unsafe { fflush(ptr::null_mut()) };
    if !is_forked.is_null() {
        send_number(0, (code & 0xff) << 8);
    }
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
