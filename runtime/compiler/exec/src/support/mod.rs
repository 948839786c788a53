//! The functions that kernels call at run time. Each runs for one work-item and never panics.

pub mod check;
mod output;
mod pixel;
pub mod printf;
pub mod spaces;
mod state;

use clforge_abi::support::*;
use clforge_guest::Clock;
pub use output::PRINTF_BUFFER_BYTES;
pub use state::State;

use crate::float_mode::unflushed;

/// The address of the `extern "C"` function with this name.
pub fn resolve(name: &str) -> Option<*const ()> {
    Some(match name {
        PRINTF => printf::printf as *const (),
        TRAP => state::trap as *const (),
        FAIL_ASSERTION => state::fail_assertion as *const (),
        CLOCK => clock as *const (),
        PAUSE => pause as *const (),
        ADDRESS_SPACE => spaces::address_space as *const (),
        REPORT => check::report as *const (),
        LOCATE => check::locate as *const (),
        READ_PIXEL => pixel::read as *const (),
        WRITE_PIXEL => pixel::write as *const (),
        SIN => sin as *const (),
        COS => cos as *const (),
        TAN => tan as *const (),
        FMOD => fmod as *const (),
        _ => return None,
    })
}

/// With more threads than cores, the thread that is waited for may be one that has no core.
extern "C" fn pause() {
    std::thread::yield_now();
}

extern "C" fn clock() -> u64 {
    Clock::Monotonic.nanoseconds()
}

extern "C" fn sin(x: f64) -> f64 {
    unflushed(|| libm::sin(x))
}

extern "C" fn cos(x: f64) -> f64 {
    unflushed(|| libm::cos(x))
}

extern "C" fn tan(x: f64) -> f64 {
    unflushed(|| libm::tan(x))
}

extern "C" fn fmod(x: f64, y: f64) -> f64 {
    unflushed(|| libm::fmod(x, y))
}

#[cfg(test)]
mod printf_tests;
