//! Runs a case on the compiler's code, and compares what it leaves in memory with the oracle's outcome.

use std::io::{Read, Write};
use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};

use clforge_compiler::Isa;
use clforge_compiler::abi::{Facts, Plan, Tile, Variant, Walk};
use clforge_compiler::launch::{Allocation, Argument, Launch, NdRange, ThisThread, Workers};
use clforge_compiler::{Kernel, Options, Program, Source, Stage};
use fastrand::Rng;

use crate::oracle::Outcome;
use crate::print;
use crate::syntax::{Case, Home, Space};

/// A launch that takes longer is taken to hang.
const SECONDS: u32 = 10;

pub fn build(cases: &[Case], checked: bool) -> Result<Program, String> {
    let options = if checked { "-cl-std=CL3.0 -w -clforge-check" } else { "-cl-std=CL3.0 -w" };
    let options = Options::parse(options, Stage::Build).unwrap();
    Program::build(Source::Text(print::program(cases).as_bytes()), &options).map_err(|error| error.log)
}

/// The version of a kernel for one trial. Trial 0 has width 1, and the others are drawn from all that a launch can use.
fn variant(case: &Case, trial: u64, known: Facts) -> Variant {
    let mut random = Rng::with_seed(case.seed << 8 | trial);
    let mut keep = |percent: u8| random.u8(..100) < percent;
    let (small, sized) = (keep(85), keep(60));
    let facts = Facts {
        small: known.small && small,
        disjoint: known.disjoint && keep(70),
        zero_offset: known.zero_offset && keep(80),
        local_size: known.local_size.filter(|_| sized),
        global_size: known.global_size.filter(|_| small && sized && keep(40)),
        arguments: if keep(25) { known.arguments } else { Vec::new() },
        ..known
    };
    let walk = match random.u8(..10) {
        0 | 1 => Walk::Linear,
        2 | 3 => Walk::Along(random.u8(..case.range.dimensions as u8)),
        _ => Walk::Along(0),
    };
    let (columns, rows) = [(1, 1), (1, 1), (1, 1), (2, 1), (2, 1), (4, 1), (1, 2), (2, 2)][random.usize(..8)];
    let lanes = match (random.u8(..8), Isa::host().target().lanes()) {
        (0, native) => native / 2,
        (1, native) if walk == Walk::Along(0) => 2 * native,
        (_, native) => native,
    };
    let plan = match random.u8(..10) {
        _ if trial == 0 => Plan::Tile(Tile::SCALAR),
        0 => Plan::Quick,
        1 => Plan::Plain,
        2 | 3 => Plan::Best,
        _ => Plan::Tile(Tile { walk, lanes, columns, rows, speculate: random.bool() }),
    };
    Variant { plan, facts }
}

/// Bytes that end where a page that cannot be touched begins.
struct Buffer {
    mapping: Range<*mut u8>,
    bytes: *mut [u8],
}

impl Buffer {
    fn new(contents: &[u8]) -> Self {
        let page = rustix::param::page_size();
        let room = contents.len().max(1).next_multiple_of(page);
        // SAFETY: the mapping is new, and all that is touched lies between its first and its last page.
        unsafe {
            let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS;
            let start = libc::mmap(std::ptr::null_mut(), room + 2 * page, libc::PROT_NONE, flags, -1, 0);
            assert!(start != libc::MAP_FAILED);
            assert_eq!(libc::mprotect(start.byte_add(page), room, libc::PROT_READ | libc::PROT_WRITE), 0);
            let start = start.cast::<u8>();
            let bytes = std::ptr::slice_from_raw_parts_mut(start.add(page + room - contents.len()), contents.len());
            (*bytes).copy_from_slice(contents);
            Self { mapping: start..start.add(room + 2 * page), bytes }
        }
    }
}

impl Drop for Buffer {
    fn drop(&mut self) {
        // SAFETY: this is the mapping that `new` made, and nothing uses it any more.
        unsafe { libc::munmap(self.mapping.start.cast(), self.mapping.end.addr() - self.mapping.start.addr()) };
    }
}

/// Runs the work in a few uneven pieces, from the last to the first.
struct Pieces;

impl Workers for Pieces {
    fn count(&self) -> usize {
        3
    }

    fn for_each(&self, units: u64, _grain: u64, job: &(dyn Fn(Range<u64>) + Sync)) {
        [units / 3..units, 0..units / 3].into_iter().filter(|piece| !piece.is_empty()).for_each(job);
    }

    fn in_order(&self, units: u64, job: &(dyn Fn(Range<u64>) + Sync)) {
        ThisThread.in_order(units, job);
    }
}

/// Fails with the variant and what went wrong in it.
pub fn try_case(program: &Program, case: &Case, outcome: &Outcome, trial: u64) -> Result<(), String> {
    let kernel: Kernel = program.kernel(&format!("k{}", case.seed)).unwrap();
    let contents = |(number, object): (usize, &crate::syntax::Object)| {
        let is_whole = object.space == Space::Private;
        case.initial_bytes(number, 0..if is_whole { 1 } else { outcome.memory[number].len() / object.element.bytes() })
    };
    let contents: Vec<Vec<u8>> = case.objects.iter().enumerate().map(contents).collect();
    let buffers: Vec<Buffer> = contents.iter().map(|bytes| Buffer::new(bytes)).collect();
    let objects = case.objects.iter().enumerate().filter(|(_, object)| !matches!(object.home, Home::Function(_)));
    let objects = objects.map(|(number, object)| match (object.space, buffers[case.storage(number)].bytes) {
        (Space::Private, _) => Argument::Value(&contents[number]),
        (Space::Local, _) => Argument::Local(object.length * object.element.bytes()),
        (space, bytes) => {
            let allocation = Allocation { start: bytes.addr(), size: bytes.len() };
            Argument::Memory { address: bytes.cast(), size: bytes.len(), writable: space == Space::Global, allocation }
        }
    });
    let scalars: Vec<[u8; 4]> = case.arguments.iter().map(|&bits| (bits as u32).to_le_bytes()).collect();
    let crate::syntax::Range { dimensions, offset, global, local } = case.range;
    let range = NdRange { dimensions, offset, global, local: Some(local) };
    let launch = Launch::new(&kernel, &range, objects.chain(scalars.iter().map(|bytes| Argument::Value(bytes))));
    let variant = variant(case, trial, launch.facts());
    let explained = |why: String| format!("{why}\n{variant:?}");
    let code = kernel.code(&variant).map_err(|error| explained(error.log))?;
    let compare = || {
        // SAFETY: the arguments fit the kernel, whose accesses the oracle has checked. A fault ends only this child.
        let report = unsafe { launch.run_code(&code, &Pieces) }.err().map(|error| error.message);
        match (report, kernel.checked() && outcome.has_partial_barrier) {
            (None, false) => {}
            (Some(report), true) if report.lines().all(|line| line.contains("barrier")) => {}
            (report, _) => return Err(report.unwrap_or("no report of a partial barrier".into())),
        }
        for (number, expected) in outcome.memory.iter().enumerate() {
            // SAFETY: the launch has ended.
            let found = unsafe { &*buffers[number].bytes };
            if let Some(at) = (0..expected.len()).find(|&at| expected[at].is_some_and(|byte| byte != found[at])) {
                let size = case.objects[number].element.bytes();
                let element = at / size * size..(at / size + 1) * size;
                let expected: Vec<u8> = expected[element.clone()].iter().map(|byte| byte.unwrap_or(0)).collect();
                return Err(format!(
                    "wrong result: a{number}[{}] is {:02x?}, not {expected:02x?}",
                    at / size,
                    &found[element]
                ));
            }
        }
        Ok(())
    };
    in_child(compare).map_err(explained)
}

/// Runs `work` in a process of its own, so that a crash or a hang is one more way to fail.
fn in_child(work: impl FnOnce() -> Result<(), String>) -> Result<(), String> {
    let (mut reader, mut writer) = std::io::pipe().unwrap();
    // SAFETY: the child runs code that is already loaded, takes no lock that another thread uses, and never returns.
    let child = unsafe { libc::fork() };
    assert!(child >= 0);
    if child == 0 {
        // SAFETY: this only starts a timer.
        unsafe { libc::alarm(SECONDS) };
        let result = catch_unwind(AssertUnwindSafe(work)).unwrap_or(Err("the launch panicked".into()));
        let written = writer.write_all(result.err().unwrap_or_default().as_bytes());
        // SAFETY: nothing of the parent's must run here.
        unsafe { libc::_exit(written.is_err().into()) }
    }
    drop(writer);
    let (mut message, mut status) = (String::new(), 0);
    reader.read_to_string(&mut message).unwrap();
    // SAFETY: `status` is ours.
    assert_eq!(unsafe { libc::waitpid(child, &mut status, 0) }, child);
    match status {
        0 if message.is_empty() => Ok(()),
        0 => Err(message),
        _ => Err(format!("crash or hang: signal {}", libc::WTERMSIG(status))),
    }
}
