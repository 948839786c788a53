//! Everything that the driver asks of the operating system.

mod fork;
mod machine;
mod pages;
mod threads;

pub use fork::{PerProcess, generation};
pub use machine::{clock, clock_resolution, compute_units, memory_size, processor};
pub use pages::{HUGE_PAGE, PAGE, Pages};
pub use threads::{current_cpu, leave_cpu, sleep_while, spawn, wake_all};
