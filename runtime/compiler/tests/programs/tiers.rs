//! The tiers as a host meets them: what it waits for, what a later run finds, and what a launch prints.

use std::fs::{self, File};
use std::io::Write;
use std::os::fd::AsRawFd;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::sync::{Arc, Mutex, mpsc};
use std::time::Duration;
use std::{ptr, thread};

use clforge_compiler::abi::{Plan, Variant};
use clforge_compiler::launch::{Allocation, Argument, Launch, NdRange, PRINTF_BUFFER_BYTES, ThisThread};
use clforge_compiler::runtime::{Process, Runtime};
use clforge_compiler::{Error, Result};
use clforge_exec::{Compiled, Compiler, Kernel, Profile};

use crate::hosts::{NO_LLVM, Site, eventually, in_fork, role};
use crate::{answer, answering, build};

const SCRAMBLE: &str = "kernel void k(global uint *to, global const uint *from, uint rounds) {
    uint x = from[get_global_id(0)];
    for (uint n = 0; n < rounds; n++) x = x * 5 + 1;
    to[get_global_id(0)] = x;
}";
const TRACE: (&str, &str) = ("CLFORGE_TRACE", "1");

fn scrambler() -> Kernel {
    (*build(SCRAMBLE, "").unwrap().kernel("k").unwrap()).clone()
}

#[derive(Clone, Copy)]
struct Job {
    offset: usize,
    items: usize,
    local: Option<u64>,
    rounds: u32,
    is_profiled: bool,
    is_in_place: bool,
    is_from_the_hosts_heap: bool,
}

const USUAL: Job = Job {
    offset: 0,
    items: 4096,
    local: Some(64),
    rounds: 2000,
    is_profiled: false,
    is_in_place: false,
    is_from_the_hosts_heap: false,
};

/// Checks the result, and gives the time that the launch waited for code.
fn scramble(kernel: &Kernel, job: Job) -> Duration {
    let before: Vec<u32> = (0..(job.offset + job.items) as u32).collect();
    let (mut to, mut from, rounds) = (before.clone(), before.clone(), job.rounds.to_ne_bytes());
    let (to_address, size) = (to.as_mut_ptr().cast(), size_of_val(&before[..]));
    let address = if job.is_in_place { to_address } else { from.as_mut_ptr().cast() };
    let source = match job.is_from_the_hosts_heap {
        true => Argument::Memory {
            address,
            size: usize::MAX,
            writable: true,
            is_lent: true,
            allocation: Allocation::UNKNOWN,
        },
        false => Argument::buffer(address, size),
    };
    let (offset, global) = ([job.offset as u64, 0, 0], [job.items as u64, 1, 1]);
    let range = NdRange { dimensions: 1, offset, global, local: job.local.map(|size| [size, 1, 1]) };
    let mut launch =
        Launch::new(kernel, &range, [Argument::buffer(to_address, size), source, Argument::Value(&rounds)]);
    launch.set_profiled(job.is_profiled);
    // SAFETY: both arrays have a word for each id.
    let waited = unsafe { launch.run(&ThisThread) }.unwrap();
    let (factor, from_zero) =
        (5u32.wrapping_pow(job.rounds), (0..job.rounds).fold(0u32, |x, _| x.wrapping_mul(5).wrapping_add(1)));
    let expected = before[job.offset..].iter().map(|x| x.wrapping_mul(factor).wrapping_add(from_zero));
    assert!(to[job.offset..].iter().copied().eq(expected) && to[..job.offset] == before[..job.offset]);
    waited
}

/// Sends what this process writes to a standard stream to a file of the current folder.
fn redirect(stream: i32, name: &str) {
    // SAFETY: the call takes only numbers.
    assert!(unsafe { libc::dup2(File::create(name).unwrap().as_raw_fd(), stream) } >= 0);
}

fn trace() -> String {
    fs::read_to_string("trace").unwrap()
}

fn runs_until_traced(kernel: &Kernel, words: &str) -> bool {
    eventually(|| {
        (0..20).for_each(|_| _ = scramble(kernel, USUAL));
        trace().contains(words)
    })
}

#[test]
fn a_kernel_that_has_run_once_runs_any_launch_without_llvm() {
    match role().as_deref() {
        Some("first") => _ = scramble(&scrambler(), Job { items: 1 << 18, rounds: 1, ..USUAL }),
        Some(_) => {
            for job in [
                Job { items: 1001, local: None, ..USUAL },
                Job { offset: 77, ..USUAL },
                Job { local: Some(8), items: 1 << 19, rounds: 20, ..USUAL },
                Job { is_in_place: true, ..USUAL },
                Job { is_from_the_hosts_heap: true, ..USUAL },
            ] {
                scramble(&scrambler(), job);
            }
        }
        None => {
            let site = Site::new();
            site.run("first", &[]);
            site.run("bare", &[NO_LLVM]);
        }
    }
}

#[test]
fn a_second_run_starts_on_the_version_that_the_first_reached() {
    match role().as_deref() {
        Some("first") => {
            redirect(libc::STDERR_FILENO, "trace");
            assert!(runs_until_traced(&scrambler(), "Tuned in"));
        }
        Some(_) => {
            redirect(libc::STDERR_FILENO, "trace");
            scramble(&scrambler(), USUAL);
            assert!(trace().contains("Tuned from the cache"), "{}", trace());
        }
        None => {
            let site = Site::new();
            site.run("first", &[TRACE]);
            site.run("second", &[TRACE, NO_LLVM]);
        }
    }
}

/// A compiler that makes nothing better than the baseline until it is told how that is to end.
struct Held {
    kernel: Kernel,
    asked: Mutex<mpsc::Sender<bool>>,
    orders: Mutex<mpsc::Receiver<Result<()>>>,
}

impl Held {
    /// The kernel, a message for each request on whether its thread blocks signals, and the way to give orders.
    fn scrambler() -> (Kernel, mpsc::Receiver<bool>, mpsc::Sender<Result<()>>) {
        let (kernel, (asked, requests), (order, orders)) = (scrambler(), mpsc::channel(), mpsc::channel());
        let held = Self { kernel: kernel.clone(), asked: asked.into(), orders: orders.into() };
        (kernel.with_compiler(Arc::new(held)), requests, order)
    }
}

impl Compiler for Held {
    fn stored(&self, _: &Variant) -> Option<Arc<Compiled>> {
        None
    }

    fn compile(&self, variant: &Variant) -> Result<Arc<Compiled>> {
        if variant.plan != Plan::Quick {
            // SAFETY: a set of all zeros is valid, and without a new set the mask is only read.
            let blocks_signals = unsafe {
                let mut mask = std::mem::zeroed();
                libc::pthread_sigmask(libc::SIG_BLOCK, ptr::null(), &mut mask);
                libc::sigismember(&mask, libc::SIGINT) == 1
            };
            self.asked.lock().unwrap().send(blocks_signals).map_err(Error::internal)?;
            self.orders.lock().unwrap().recv().map_err(Error::internal)??;
        }
        Ok(self.kernel.code(variant)?.compiled.clone())
    }

    fn profile(&self) -> Option<Profile> {
        None
    }

    fn save_profile(&self, _: Profile) {}
}

/// Launches until the kernel asks for a better version, which it must do on a thread that takes no signal.
fn heat(kernel: &Kernel, requests: &mpsc::Receiver<bool>) {
    let asks = || {
        // The time for which the test holds up the compiler is charged to the budget.
        Process.budget().earn(1e3);
        assert!((0..5).all(|_| scramble(kernel, USUAL) == Duration::ZERO));
        requests.try_recv().inspect(|&blocks_signals| assert!(blocks_signals)).is_ok()
    };
    assert!(eventually(asks));
}

#[test]
fn no_launch_waits_for_a_better_version_or_fails_with_it() {
    if role().is_none() {
        return Site::new().run("host", &[]);
    }
    let (kernel, requests, order) = Held::scrambler();
    assert!(scramble(&kernel, Job { items: 64, ..USUAL }) > Duration::ZERO);
    for outcome in [Err(Error::internal("llc was killed")), Ok(()), Ok(())] {
        heat(&kernel, &requests);
        for job in [USUAL, Job { is_in_place: true, ..USUAL }, Job { items: 1 << 13, ..USUAL }] {
            assert_eq!(scramble(&kernel, job), Duration::ZERO);
        }
        order.send(outcome).unwrap();
    }
}

#[test]
fn a_profiled_first_launch_waits_for_vector_code_and_says_for_how_long() {
    if role().is_none() {
        return Site::new().run("host", &[]);
    }
    let ((kernel, requests, order), delay) = (Held::scrambler(), Duration::from_secs(1));
    thread::spawn(move || {
        requests.recv().unwrap();
        thread::sleep(delay);
        order.send(Ok(())).unwrap();
    });
    assert!(scramble(&kernel, Job { items: 1 << 15, is_profiled: true, ..USUAL }) > delay / 2);
}

#[test]
fn a_later_profiled_launch_waits_only_if_it_is_long_and_of_a_new_size() {
    if role().is_none() {
        return Site::new().run("host", &[]);
    }
    let ((kernel, requests, order), delay) = (Held::scrambler(), Duration::from_secs(1));
    let profiled = |items, rounds| scramble(&kernel, Job { items, rounds, is_profiled: true, ..USUAL });
    profiled(128, 1);
    assert_eq!(profiled(128, 100_000), Duration::ZERO);
    requests.recv().unwrap();
    assert_eq!(profiled(256, 1), Duration::ZERO);
    thread::spawn(move || {
        thread::sleep(delay);
        order.send(Ok(())).unwrap();
    });
    assert!(profiled(1 << 15, USUAL.rounds) > delay / 2);
}

#[test]
fn a_fork_asks_again_for_the_version_that_its_parent_had_under_way() {
    if role().is_none() {
        return Site::new().run("host", &[TRACE]);
    }
    redirect(libc::STDERR_FILENO, "trace");
    // Another kernel's request holds up the background, so the next ones stay in its queue.
    let (blocker, requests, _order) = Held::scrambler();
    scramble(&blocker, Job { items: 64, ..USUAL });
    heat(&blocker, &requests);
    let kernel = scrambler();
    scramble(&kernel, Job { items: 64, ..USUAL });
    (0..10).for_each(|_| _ = scramble(&kernel, USUAL));
    in_fork(|| runs_until_traced(&kernel, "Fitted in"));
}

#[test]
fn the_cache_follows_the_umask() {
    if let Some(mask) = role() {
        // SAFETY: the call takes only a number.
        unsafe { libc::umask(u32::from_str_radix(&mask, 8).unwrap()) };
        return assert_eq!(answer(&build(&answering(1), "").unwrap(), "k"), 1);
    }
    for (mask, of_folder, of_file) in [("022", 0o755, 0o644), ("007", 0o770, 0o660)] {
        let (site, mode) = (Site::new(), |path: &Path| fs::metadata(path).unwrap().permissions().mode() & 0o777);
        site.run(mask, &[]);
        let modes: Vec<u32> =
            fs::read_dir(site.path("cache")).unwrap().map(|file| mode(&file.unwrap().path())).collect();
        assert!(modes.len() >= 3 && modes.iter().all(|&mode| mode == of_file), "{modes:?}");
        assert_eq!(mode(&site.path("cache")), of_folder);
    }
}

#[test]
fn all_that_a_kernel_prints_comes_out_while_the_host_holds_its_streams() {
    if role().is_none() {
        return Site::new().run("host", &[]);
    }
    let lines = 3 * PRINTF_BUFFER_BYTES / 1000;
    let source = format!(
        r#"kernel void k(global int *out) {{ for (*out = 0; *out < {lines}; ++*out) printf("%999d\n", *out); }}"#
    );
    let program = build(&source, "").unwrap();
    // SAFETY: the stream is new, and stays locked by a thread that has ended.
    thread::spawn(|| unsafe { flockfile(libc::tmpfile()) }).join().unwrap();
    unsafe extern "C" {
        fn flockfile(stream: *mut libc::FILE);
    }
    let mut held = std::io::stdout().lock();
    held.flush().unwrap();
    // SAFETY: the call takes only a number.
    let original = unsafe { libc::dup(libc::STDOUT_FILENO) };
    redirect(libc::STDOUT_FILENO, "printed");
    thread::scope(|scope| _ = scope.spawn(|| answer(&program, "k")));
    // SAFETY: the call takes only numbers.
    unsafe { libc::dup2(original, libc::STDOUT_FILENO) };
    let printed = fs::read_to_string("printed").unwrap();
    assert!(printed.lines().map(|line| line.trim().parse::<usize>().unwrap()).eq(0..lines));
}
