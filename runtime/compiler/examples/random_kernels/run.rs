//! Runs a case on the compiler's code, and compares what it leaves in memory with the oracle's outcome.

use std::ops::Range;
use std::sync::Arc;

use clforge_compiler::abi::{Facts, Plan, Tile, Variant, Walk};
use clforge_compiler::launch::{Allocation, Argument, Launch, LaunchError, NdRange};
use clforge_compiler::{Isa, Options, Program, Source, Stage};
use clforge_exec::Kernel;
use fastrand::Rng;

use crate::child::{Coverage, in_child, without_time_limit};
use crate::oracle::Outcome;
use crate::print;
use crate::syntax::{Case, Home, Space};
use crate::tiers::{Rigged, Simulation};

/// Enough launches for a kernel to reach its last tier, and for the trials of its candidate.
const LAUNCHES: usize = 60;

pub fn build(cases: &[Case], checked: bool) -> Result<Program, String> {
    let options = if checked { "-cl-std=CL3.0 -w -clforge-check" } else { "-cl-std=CL3.0 -w" };
    let options = Options::parse(options, Stage::Build).unwrap();
    Program::build(Source::Text(print::program(cases).as_bytes()), &options).map_err(|error| error.log)
}

/// The version of a kernel for one trial, drawn from all that its launch can use.
fn variant(case: &Case, trial: u64, known: Facts) -> Variant {
    if trial == 1 && !known.checked && clforge_compiler::is_switched_on("CLFORGE_SYMBOLS") {
        return Variant::stepped();
    }
    let mut random = Rng::with_seed(case.seed << 8 | trial);
    if trial == 2 && case.to_string().contains("barrier(") {
        let tile = Tile { walk: Walk::WholeGroup, lanes: Isa::host().target().lanes(), ..Tile::SCALAR };
        return Variant { plan: Plan::Tile(tile), facts: Facts { arguments: Vec::new(), ..known } };
    }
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
        0 => Plan::Quick,
        1 => Plan::Plain,
        2 | 3 => Plan::Best,
        _ => Plan::Tile(Tile { walk, lanes, columns, rows, speculate: random.bool() }),
    };
    Variant { plan, facts }
}

/// The candidate for a kernel's tuned version: a tile that fits into its groups, and more often a large one.
pub fn candidate(case: &Case) -> Tile {
    const FEWEST_LANES: u64 = 4;
    let (mut random, [width, height, _]) = (Rng::with_seed(case.seed), case.range.local);
    let fits = |&(columns, rows): &(u16, u16)| {
        u64::from(columns) * FEWEST_LANES <= width.max(FEWEST_LANES) && u64::from(rows) <= height
    };
    let shapes: Vec<(u16, u16)> = Tile::SHAPES.into_iter().filter(fits).collect();
    let (columns, rows) = shapes[random.usize(..shapes.len()).max(random.usize(..shapes.len()))];
    let lanes = Isa::host().target().lanes().min(1 << (width / u64::from(columns)).max(FEWEST_LANES).ilog2());
    Tile { walk: Walk::Along(0), lanes, columns, rows, speculate: random.bool() }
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

/// Trial 0 takes the kernel through its tiers, and each other runs one version. It fails with what went wrong.
pub fn try_case(
    program: &Program,
    case: &Case,
    outcome: &Outcome,
    trial: u64,
    coverage: &mut Coverage,
) -> Result<(), String> {
    let kernel: &Kernel = &program.kernel(&format!("k{}", case.seed)).unwrap();
    in_child(coverage, |journal| {
        let simulation = Simulation::new(case.seed, journal.clone());
        if trial > 0 {
            return compare(kernel, case, outcome, |launch| {
                let variant = variant(case, trial, launch.facts());
                journal.note(format_args!("{variant:?}"));
                let code =
                    without_time_limit(|| kernel.code(&variant)).unwrap_or_else(|error| journal.fail(&error.log));
                // SAFETY: the arguments fit the kernel, whose accesses the oracle has checked, and so do the facts.
                unsafe { launch.run_code(&code, &simulation) }
            });
        }
        let (kernel, candidate, made) = (kernel.clone(), candidate(case), Default::default());
        let rigged = Arc::new(Rigged { kernel, candidate, journal: journal.clone(), made });
        let kernel = rigged.kernel.with_compiler(rigged.clone());
        for _ in 0..LAUNCHES {
            // SAFETY: the arguments fit the kernel, whose accesses the oracle has checked.
            compare(&kernel, case, outcome, |launch| unsafe { launch.run_in(&simulation, &simulation) }.map(drop))?;
            simulation.end_launch();
        }
        // The tiers may have run a version on a few groups only.
        rigged.made.lock().unwrap().iter().try_for_each(|(variant, code)| {
            journal.note(format_args!("alone: {variant:?}"));
            // SAFETY: as above, and the tiers made the code for this launch.
            compare(&kernel, case, outcome, |launch| unsafe { launch.run_code(code, &simulation) })
        })
    })
}

/// Has `run` run the case's launch on fresh memory, which it must leave as the oracle did.
fn compare(
    kernel: &Kernel,
    case: &Case,
    outcome: &Outcome,
    run: impl FnOnce(&Launch) -> Result<(), LaunchError>,
) -> Result<(), String> {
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
            Argument::Memory {
                address: bytes.cast(),
                size: bytes.len(),
                writable: space == Space::Global,
                is_lent: false,
                allocation,
            }
        }
    });
    let scalars: Vec<[u8; 4]> = case.arguments.iter().map(|&bits| (bits as u32).to_le_bytes()).collect();
    let crate::syntax::Range { dimensions, offset, global, local } = case.range;
    let range = NdRange { dimensions, offset, global, local: Some(local) };
    let launch = Launch::new(kernel, &range, objects.chain(scalars.iter().map(|bytes| Argument::Value(bytes))));
    let report = run(&launch).err().map(|error| error.message);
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
}
