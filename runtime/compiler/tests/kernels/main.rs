//! Runs small kernels in every kind of version, against results worked out in Rust.

mod builtins;
mod checked;
mod components;
mod control;
mod hashes;
mod launches;
mod lock_step;
mod lone_loops;
mod memory;
mod whole_groups;

use rustix::mm::{self, MapFlags, MprotectFlags, ProtFlags};

use clforge_compiler::Isa;
use clforge_compiler::abi::{Facts, Plan, Tile, Variant, Walk};
use clforge_compiler::launch::{Argument, Launch, NdRange, ThisThread};
use clforge_compiler::{Kernel, Options, Program, Source};

/// Words that end where an unreadable page starts.
pub struct Fenced {
    mapping: *mut u8,
    mapped: usize,
    words: *mut [u32],
}

impl Fenced {
    pub fn new(words: &[u32]) -> Self {
        let (page, bytes) = (rustix::param::page_size(), size_of_val(words));
        let open = bytes.next_multiple_of(page);
        // SAFETY: the mapping is new, and the words are copied to the end of its open part.
        unsafe {
            let mapping: *mut u8 = mm::mmap_anonymous(
                std::ptr::null_mut(),
                open + page,
                ProtFlags::READ | ProtFlags::WRITE,
                MapFlags::PRIVATE,
            )
            .unwrap()
            .cast();
            mm::mprotect(mapping.add(open).cast(), page, MprotectFlags::empty()).unwrap();
            let start = mapping.add(open - bytes).cast::<u32>();
            start.copy_from(words.as_ptr(), words.len());
            Self { mapping, mapped: open + page, words: std::ptr::slice_from_raw_parts_mut(start, words.len()) }
        }
    }

    pub fn argument(&self) -> Argument<'static> {
        Argument::buffer(self.words.cast(), 4 * self.words.len())
    }

    pub fn words(&self) -> &[u32] {
        // SAFETY: no launch is running.
        unsafe { &*self.words }
    }
}

impl Drop for Fenced {
    fn drop(&mut self) {
        // SAFETY: it is our mapping.
        unsafe { mm::munmap(self.mapping.cast(), self.mapped) }.unwrap();
    }
}

pub fn kernel(source: &str) -> Kernel {
    let is_modern = ["work_group_scan", "atomic_uint"].iter().any(|name| source.contains(name));
    let options = if is_modern { "-cl-std=CL3.0" } else { "" };
    let options = Options::parse(options, clforge_compiler::Stage::Build).unwrap();
    let program = Program::build(Source::Text(source.as_bytes()), &options).unwrap_or_else(|error| panic!("{error}"));
    program.kernel("k").unwrap()
}

pub fn range(global: [u64; 2], local: [u64; 2]) -> NdRange {
    NdRange { dimensions: 2, offset: [0; 3], global: [global[0], global[1], 1], local: Some([local[0], local[1], 1]) }
}

/// Words without a pattern.
pub fn noise(count: usize) -> Vec<u32> {
    let mut random = fastrand::Rng::with_seed(count as u64);
    (0..count).map(|_| random.u32(..)).collect()
}

/// Checks that every version of `k(out, in, n)` turns zeros into `expected`. Returns the report on a single vector.
fn check(source: &str, range: NdRange, input: &[u32], n: u32, expected: &[u32]) -> String {
    let source = source.replace("KERNEL", "kernel void k(global uint *out, global const uint *in, int n)");
    let (kernel, input, n) = (kernel(&source), Fenced::new(input), n.to_ne_bytes());
    let launch = |out: &Fenced| Launch::new(&kernel, &range, [out.argument(), input.argument(), Argument::Value(&n)]);
    let all = launch(&Fenced::new(expected)).facts();
    let some = Facts { global_size: None, arguments: Vec::new(), ..all.clone() };
    let vector = Tile { lanes: Isa::host().target().lanes(), ..Tile::SCALAR };
    let variant = |plan, facts: &Facts| Variant { plan, facts: facts.clone() };
    let variants = [
        variant(Plan::Tile(vector), &some),
        Variant::general(),
        variant(Plan::Quick, &Facts::default()),
        variant(Plan::Best, &all),
        variant(Plan::Tile(Tile::SCALAR), &some),
        variant(Plan::Tile(Tile { walk: Walk::WholeGroup, ..vector }), &some),
        variant(Plan::Tile(Tile { columns: 2, rows: 2, speculate: true, ..vector }), &some),
        variant(Plan::Tile(Tile { lanes: 2 * vector.lanes, ..vector }), &some),
        variant(Plan::Tile(Tile { walk: Walk::Along(1), lanes: 4, ..vector }), &all),
    ];
    for variant in &variants {
        let (out, code) =
            (Fenced::new(&vec![0; expected.len()]), kernel.code(variant).unwrap_or_else(|error| panic!("{error}")));
        // SAFETY: the kernels keep within their buffers, and the facts are the launch's own.
        unsafe { launch(&out).run_code(&code, &ThisThread) }.unwrap();
        let wrong = out.words().iter().zip(expected).position(|(a, b)| a != b);
        assert_eq!(wrong.map(|at| (at, out.words()[at], expected[at])), None, "{variant:?}");
    }
    kernel.report(&variants[0]).unwrap()
}

fn each(count: usize, value: impl Fn(usize) -> u32) -> Vec<u32> {
    (0..count).map(value).collect()
}
