//! Starting a process that is no child of the host.
//!
//! A host that forks and then calls `wait` expects its own child, and would get any of ours that has ended. Only a child
//! that sends no `SIGCHLD` is hidden from `wait`, and `exec` makes every child send one. So such a hidden child, the
//! *go-between*, starts the process and exits.

use std::ffi::{c_int, c_void};
use std::{io, ptr};

use crate::signals::Signals;

const STACK_BYTES: usize = 64 << 10;

unsafe extern "C" {
    // ThreadSanitizer wraps the usual name, and takes each call for a fork.
    #[cfg_attr(target_env = "gnu", link_name = "__clone")]
    fn clone(
        main: extern "C" fn(*mut c_void) -> c_int,
        stack: *mut c_void,
        flags: c_int,
        argument: *mut c_void,
        ...
    ) -> c_int;
}

/// Runs `spawn` in a go-between, while this thread waits. A process that it starts is then an orphan.
///
/// This fails under an emulator that gives the go-between a copy of the host's memory, even though `spawn` has run.
///
/// # Safety
///
/// `spawn` needs little stack, and does only what is allowed in the child of a `fork`.
pub unsafe fn through_go_between<T>(mut spawn: impl FnMut() -> T) -> io::Result<T> {
    extern "C" fn main(action: *mut c_void) -> c_int {
        // SAFETY: this is `action` below, whose owner is suspended until we exit.
        unsafe { (*action.cast::<&mut dyn FnMut()>())() };
        0
    }
    let (mut result, mut stack) = (None, Box::<[u128]>::new_uninit_slice(STACK_BYTES / size_of::<u128>()));
    let mut action: &mut dyn FnMut() = &mut || result = Some(spawn());
    // The go-between inherits the mask, so it runs none of the host's handlers.
    Signals::asynchronous().blocked_during(|| {
        let (top, flags) = (stack.as_mut_ptr_range().end, libc::CLONE_VM | libc::CLONE_VFORK);
        // SAFETY: the caller's contract. With these flags the call returns once the child has let go of our memory.
        let child = unsafe { clone(main, top.cast(), flags, (&raw mut action).cast()) };
        if child < 0 {
            return Err(io::Error::last_os_error());
        }
        // SAFETY: no status is asked for.
        unsafe { libc::waitpid(child, ptr::null_mut(), libc::__WALL) };
        Ok(())
    })?;
    result.ok_or_else(|| io::Error::other("the process that was to start another has given no answer"))
}
