//! Everything that the driver asks of the operating system.

mod machine;
mod pages;
mod threads;

pub use machine::{clock, clock_resolution, compute_units, memory_size, processor};
pub use pages::{HUGE_PAGE, PAGE, Pages};
pub use threads::{Role, cpu_count, current_cpu, leave_cpu, make_room_and_wait, sleep_while, spawn, wake_all};
