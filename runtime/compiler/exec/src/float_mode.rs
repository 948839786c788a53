//! Gives kernels IEEE 754's default rounding and no traps, and gives the host its own mode and flags back.

use std::arch::asm;
use std::hint::black_box;

/// With `flush`, subnormal numbers count as zero, which spares some CPUs a slow path.
pub(crate) fn with_default<T>(flush: bool, work: impl FnOnce() -> T) -> T {
    struct Restore(Mode);

    impl Drop for Restore {
        fn drop(&mut self) {
            if read() != self.0 {
                write(self.0);
            }
        }
    }

    let host = Restore(read());
    if flush || !is_default(host.0) {
        write(if flush { FLUSHING } else { DEFAULT });
    }
    work()
}

/// For a function that a kernel calls. Rust assumes the default mode, and the kernel may be flushing.
pub(crate) fn unflushed<T>(work: impl FnOnce() -> T) -> T {
    /// The compiler takes float arithmetic to be pure, and could otherwise move it past the change of mode.
    #[inline(never)]
    fn apart<T>(work: impl FnOnce() -> T) -> T {
        black_box(black_box(work)())
    }
    if is_default(read()) { apart(work) } else { with_default(false, || apart(work)) }
}

cfg_select! {
    target_arch = "x86_64" => {
        /// MXCSR, whose six low bits are flags.
        type Mode = u32;
        const DEFAULT: Mode = 0x1F80;
        const FLUSHING: Mode = DEFAULT | 0x8040;

        fn is_default(mode: Mode) -> bool {
            mode & !0x3F == DEFAULT
        }

        fn read() -> Mode {
            let mut mode = 0;
            // SAFETY: it writes four bytes, to `mode`.
            unsafe { asm!("stmxcsr [{}]", in(reg) &raw mut mode, options(nostack, preserves_flags)) };
            mode
        }

        fn write(mode: Mode) {
            // SAFETY: the mode is the one that Rust assumes, the host's own, or one under which only kernels run.
            unsafe { asm!("ldmxcsr [{}]", in(reg) &raw const mode, options(nostack, readonly)) };
        }
    }
    target_arch = "aarch64" => {
        /// FPCR and FPSR.
        type Mode = (u64, u64);
        const DEFAULT: Mode = (0, 0);
        const FLUSHING: Mode = (1 << 24, 0);

        fn is_default(mode: Mode) -> bool {
            mode.0 == DEFAULT.0
        }

        fn read() -> Mode {
            let (control, status);
            // SAFETY: it only reads two registers.
            unsafe { asm!("mrs {}, fpcr", "mrs {}, fpsr", out(reg) control, out(reg) status, options(nostack, preserves_flags)) };
            (control, status)
        }

        fn write((control, status): Mode) {
            // SAFETY: the mode is the one that Rust assumes, the host's own, or one under which only kernels run.
            unsafe { asm!("msr fpcr, {}", "msr fpsr, {}", in(reg) control, in(reg) status, options(nostack)) };
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_function_that_a_flushing_kernel_calls_sees_subnormals_and_leaves_the_kernel_flushing() {
        let halved = || black_box(black_box(f32::MIN_POSITIVE) / black_box(2.0)).to_bits();
        assert_eq!(with_default(true, || [halved(), unflushed(halved), halved()]), [0, 1 << 22, 0]);
    }
}
