//! Which CPUs a thread may run on.

use std::mem;
use std::sync::LazyLock;

/// A set of CPUs.
#[derive(Clone, Copy)]
pub struct Cpus(libc::cpu_set_t);

impl Cpus {
    /// The device's CPUs: those allowed to the thread that asked first.
    pub fn of_device() -> Option<&'static Self> {
        static CPUS: LazyLock<Option<Cpus>> = LazyLock::new(|| {
            // SAFETY: a set of all zeros is valid, and its size is passed along.
            unsafe {
                let mut cpus = mem::zeroed();
                (libc::sched_getaffinity(0, size_of_val(&cpus), &mut cpus) == 0).then_some(Cpus(cpus))
            }
        });
        CPUS.as_ref()
    }

    /// How many there are.
    pub fn count(&self) -> usize {
        // SAFETY: this only reads the set.
        unsafe { libc::CPU_COUNT(&self.0) as usize }
    }

    /// The same set, less one CPU.
    pub fn without(mut self, cpu: usize) -> Self {
        if cpu < libc::CPU_SETSIZE as usize {
            // SAFETY: the CPU's number fits the set.
            unsafe { libc::CPU_CLR(cpu, &mut self.0) };
        }
        self
    }

    /// Keeps the calling thread on these CPUs. An empty set changes nothing.
    pub fn confine_this_thread(&self) {
        // SAFETY: the set is initialised, and its size is passed along.
        unsafe { libc::sched_setaffinity(0, size_of_val(&self.0), &self.0) };
    }
}
