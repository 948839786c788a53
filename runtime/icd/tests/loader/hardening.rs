//! The driver in a process that may not make memory executable, as under systemd's `MemoryDenyWriteExecute`.

use std::io;

use libc::{BPF_ABS, BPF_JEQ, BPF_JMP, BPF_JSET, BPF_K, BPF_LD, BPF_RET, BPF_W, c_ulong, sock_filter};

use crate::host::*;
use crate::process::alone;

const NONE: c_ulong = 0;

/// Expects the ban to be in force, and kernels to run all the same, with debug information too.
fn launch_under_ban() {
    // SAFETY: the page is new, and nothing uses it.
    unsafe {
        let page = libc::mmap(null_mut(), 1, libc::PROT_READ, libc::MAP_PRIVATE | libc::MAP_ANONYMOUS, -1, 0);
        assert_eq!(libc::mprotect(page, 1, libc::PROT_READ | libc::PROT_EXEC), -1);
    }
    assert_eq!(io::Error::last_os_error().kind(), io::ErrorKind::PermissionDenied);
    let host = Host::new();
    for options in ["", "-g"] {
        assert_eq!(host.answer(host.program(writing("41 + get_global_size(0)"), options)), 42);
    }
}

#[test]
fn kernels_run_where_the_system_refuses_to_make_memory_executable() {
    alone(&[], || {
        // SAFETY: the call takes only numbers.
        if unsafe { libc::prctl(libc::PR_SET_MDWE, c_ulong::from(libc::PR_MDWE_REFUSE_EXEC_GAIN), NONE, NONE, NONE) }
            != 0
        {
            return eprintln!("skipped: PR_SET_MDWE needs Linux 6.3");
        }
        launch_under_ban();
    });
}

#[test]
fn kernels_run_where_a_filter_refuses_it() {
    alone(&[], || {
        let step =
            |code: u32, k: u32, skipped_if_not: u8| sock_filter { code: code as u16, k, jt: 0, jf: skipped_if_not };
        let third_argument = std::mem::offset_of!(libc::seccomp_data, args) as u32 + 16;
        let mut filter = [
            step(BPF_LD | BPF_W | BPF_ABS, 0, 0),
            step(BPF_JMP | BPF_JEQ | BPF_K, libc::SYS_mprotect as u32, 3),
            step(BPF_LD | BPF_W | BPF_ABS, third_argument, 0),
            step(BPF_JMP | BPF_JSET | BPF_K, libc::PROT_EXEC as u32, 1),
            step(BPF_RET | BPF_K, libc::SECCOMP_RET_ERRNO | libc::EPERM as u32, 0),
            step(BPF_RET | BPF_K, libc::SECCOMP_RET_ALLOW, 0),
        ];
        let program = libc::sock_fprog { len: filter.len() as u16, filter: filter.as_mut_ptr() };
        // SAFETY: the filter outlives the call. The driver's threads start later, and inherit it.
        unsafe {
            assert_eq!(libc::prctl(libc::PR_SET_NO_NEW_PRIVS, 1 as c_ulong, NONE, NONE, NONE), 0);
            assert_eq!(libc::prctl(libc::PR_SET_SECCOMP, c_ulong::from(libc::SECCOMP_MODE_FILTER), &program), 0);
        }
        launch_under_ban();
    });
}
