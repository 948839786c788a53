use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering};

use super::{Fenced, each, kernel, range};
use clforge_compiler::abi::{Facts, Plan, Tile, Variant};
use clforge_compiler::launch::{Allocation, Argument, Launch, NdRange, ThisThread, Workers, suggested_local_size};
use clforge_compiler::runtime::{Budget, Runtime, Task, Urgency};
use clforge_compiler::signature::KernelSignature;
use clforge_compiler::{Options, Program, Source, Stage};

/// Runs a launch's units backwards, in pieces.
struct Pieces(usize);

impl Workers for Pieces {
    fn count(&self) -> usize {
        self.0
    }

    fn for_each(&self, units: u64, grain: u64, job: &(dyn Fn(Range<u64>) + Sync)) {
        (0..units.div_ceil(grain)).rev().for_each(|n| job(n * grain..units.min((n + 1) * grain)));
    }

    fn in_order(&self, units: u64, job: &(dyn Fn(Range<u64>) + Sync)) {
        ThisThread.in_order(units, job);
    }
}

const COUNTING: &str = "kernel void k(global uint *out, uint turns, uint step) {
    uint i = get_global_id(1) * get_global_size(0) + get_global_id(0), x = i;
    for (uint turn = 0; turn < turns; turn++) x = x * 3 + step;
    out[i] += x;
}";

#[test]
fn every_work_item_runs_once_while_the_code_is_replaced_and_its_facts_are_broken() {
    [2, 8].into_iter().for_each(count_with);
}

fn count_with(threads: usize) {
    let kernel = kernel(COUNTING);
    let launches = [
        (64, 1, 1),
        (64, 3000, 1),
        (64, 3000, 1),
        (64, 3000, 1),
        (64, 3000, 1),
        (64, 3000, 2),
        (24, 3000, 2),
        (8, 5, 3),
    ];
    for (local, turns, step) in launches.into_iter().chain([(24, 2000, 7); 6]) {
        let out = Fenced::new(&vec![0; 192 * 150]);
        let (turn_bytes, step_bytes) = (u32::to_ne_bytes(turns), u32::to_ne_bytes(step));
        let arguments = [out.argument(), Argument::Value(&turn_bytes), Argument::Value(&step_bytes)];
        // SAFETY: the buffer has a word for each work-item.
        unsafe { Launch::new(&kernel, &range([192, 150], [local, 2]), arguments).run(&Pieces(threads)) }.unwrap();
        let from_zero = (0..turns).fold(0u32, |x, _| x.wrapping_mul(3).wrapping_add(step));
        let expected = (0u32..).map(|i| i.wrapping_mul(3u32.wrapping_pow(turns)).wrapping_add(from_zero));
        assert!(out.words().iter().copied().eq(expected.take(192 * 150)), "{local} {turns} {step}");
    }
}

#[test]
fn a_buffer_that_is_passed_twice_is_not_kept_in_a_register() {
    let kernel = kernel(
        "kernel void k(global uint *a, global uint *b, int n) { size_t i = get_global_id(0); while (n--) a[i] += b[i]; }",
    );
    let (a, b) = (Fenced::new(&vec![1; 1 << 17]), Fenced::new(&vec![1; 1 << 17]));
    for (other, expected) in [(&b, 11), (&a, 11 << 10)] {
        let arguments = [a.argument(), other.argument(), Argument::Value(&const { 10u32.to_ne_bytes() })];
        // SAFETY: each buffer has a word for each work-item.
        unsafe { Launch::new(&kernel, &range([1 << 17, 1], [64, 1]), arguments).run(&ThisThread) }.unwrap();
        assert!(a.words().iter().all(|&word| word == expected));
    }
}

#[test]
fn groups_that_wait_for_earlier_ones_start_in_order() {
    let kernel = kernel(
        "kernel void k(volatile global uint *out) {
            size_t i = get_group_id(0);
            for (int tries = 0; i > 0 && out[i - 1] == 0 && tries < 100; tries++);
            out[i] = i == 0 ? 1 : out[i - 1] + 1;
        }",
    );
    let out = Fenced::new(&[0; 1000]);
    // SAFETY: the buffer has a word for each group.
    unsafe { Launch::new(&kernel, &range([1000, 1], [1, 1]), [out.argument()]).run(&ThisThread) }.unwrap();
    assert!(out.words().iter().copied().eq(1..=1000));
}

#[test]
fn ids_past_32_bits_are_whole() {
    let kernel = kernel(
        "kernel void k(global uint *out) { ulong i = get_global_id(0); out[i - get_global_offset(0)] = i >> 32; }",
    );
    let out = Fenced::new(&vec![0; 1 << 17]);
    let range = NdRange { dimensions: 1, offset: [(5 << 32) - 21, 0, 0], global: [1 << 17, 1, 1], local: None };
    // SAFETY: the buffer has a word for each work-item.
    unsafe { Launch::new(&kernel, &range, [out.argument()]).run(&Pieces(3)) }.unwrap();
    assert!(out.words().iter().enumerate().all(|(n, &word)| word == if n < 21 { 4 } else { 5 }));
}

#[test]
fn a_short_range_without_a_local_size_has_several_groups() {
    assert!(suggested_local_size(&KernelSignature::default(), [128, 1, 1])[0] <= 64);
}

#[test]
fn a_suggested_local_size_divides_the_range() {
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..2000 {
        let global = [(); 3].map(|()| random.u64(1..400) << random.u32(0..6));
        let local = suggested_local_size(&KernelSignature::default(), global);
        assert!(
            (0..3).all(|d| global[d].is_multiple_of(local[d])) && local.iter().product::<u64>() <= 256,
            "{global:?}: {local:?}"
        );
    }
}

#[test]
fn subnormals_are_flushed_only_on_request() {
    for (options, expected) in [("", 4), ("-cl-denorms-are-zero", 0)] {
        let source = Source::Text(b"kernel void k(global float *x) { *x *= 2; }");
        let program = Program::build(source, &Options::parse(options, Stage::Build).unwrap()).unwrap();
        let out = Fenced::new(&[2]);
        // SAFETY: the one work-item has its word.
        unsafe {
            Launch::new(&program.kernel("k").unwrap(), &range([1, 1], [1, 1]), [out.argument()]).run(&ThisThread)
        }
        .unwrap();
        assert_eq!(out.words(), [expected]);
    }
}

#[test]
fn a_launch_is_bounded_unless_memory_steers_a_loop_or_it_prints() {
    for (body, is_bounded) in [
        ("if (*out) out[1] = n;", true),
        ("for (int i = get_global_id(0); i < min(n, 9); i += get_global_size(0)) out[i] += i;", true),
        ("for (int i = 0; i < out[0]; i++) out[1] += i;", false),
        ("int more = n; while (more) more = atomic_or(out, 0);", false),
        ("if (*out) for (int i = 0; i < n; i++) out[i] += i;", false),
        ("count(out, *out);", false),
        ("printf(\"\");", false),
    ] {
        let kernel = kernel(&format!(
            "void count(global int *to, int n) {{ for (int i = 0; i < n; i++) to[1] += i; }}
             kernel void k(global int *out, int n) {{ {body} }}"
        ));
        let (out, n) = (Fenced::new(&[0; 2]), 2i32.to_ne_bytes());
        let launch = Launch::new(&kernel, &range([1, 1], [1, 1]), [out.argument(), Argument::Value(&n)]);
        assert!(!launch.is_bounded(), "it has no code yet");
        // SAFETY: the kernels keep to the two words.
        unsafe { launch.run(&ThisThread) }.unwrap();
        assert_eq!(launch.is_bounded(), is_bounded, "{body}");
    }
}

#[test]
fn pointers_are_disjoint_only_if_their_whole_allocations_are() {
    let kernel = kernel("kernel void k(global int *a, global int *b) {}");
    let memory = |address: usize, start, size| {
        let address = std::ptr::without_provenance_mut(address);
        Argument::Memory { address, size: 64, writable: true, is_lent: false, allocation: Allocation { start, size } }
    };
    for (second, is_disjoint) in [
        (memory(1128, 1128, 64), true),
        (memory(1128, 1064, 128), true),
        (memory(1128, 1063, 129), false),
        (memory(1128, 0, usize::MAX), false),
        (memory(0, 0, 0), true),
    ] {
        let facts = Launch::new(&kernel, &range([1, 1], [1, 1]), [memory(1000, 1000, 64), second]).facts();
        assert_eq!(facts.disjoint, is_disjoint, "{second:?}");
    }
}

#[test]
fn two_pointers_to_one_allocation_are_disjoint_only_if_neither_may_write() {
    let kernel = kernel("kernel void k(global int *a, global int *b) {}");
    let (address, allocation) = (std::ptr::without_provenance_mut(1000), Allocation { start: 1000, size: 64 });
    for writes in [[false, false], [false, true], [true, false], [true, true]] {
        let arguments =
            writes.map(|writable| Argument::Memory { address, size: 64, writable, is_lent: false, allocation });
        assert_eq!(Launch::new(&kernel, &range([1, 1], [1, 1]), arguments).facts().disjoint, writes == [false; 2]);
    }
}

#[test]
fn a_struct_argument_has_the_alignment_of_its_type() {
    for bytes in [16, 256, 4096] {
        let kernel = kernel(&format!(
            "typedef struct __attribute__((aligned({bytes}))) {{ uint n; }} Wide;
             kernel void k(global uint *out, uint one, Wide wide) {{ *out = ((ulong)&wide + one) % {bytes} + wide.n; }}"
        ));
        let (out, one, wide) = (Fenced::new(&[0]), 1u32.to_ne_bytes(), 70u32.to_ne_bytes().repeat(bytes / 4));
        let arguments = [out.argument(), Argument::Value(&one), Argument::Value(&wide)];
        // SAFETY: the one work-item has its word.
        unsafe { Launch::new(&kernel, &range([1, 1], [1, 1]), arguments).run(&ThisThread) }.unwrap();
        assert_eq!(out.words(), [71]);
    }
}

/// Real threads that take units in order, and only so.
struct SideBySide(usize);

impl Workers for SideBySide {
    fn count(&self) -> usize {
        self.0
    }

    fn for_each(&self, _: u64, _: u64, _: &(dyn Fn(Range<u64>) + Sync)) {
        panic!("groups that wait were handed out in any order");
    }

    fn in_order(&self, units: u64, job: &(dyn Fn(Range<u64>) + Sync)) {
        let next = AtomicU64::new(0);
        let tickets =
            || std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed)).take_while(|&unit| unit < units);
        let serve = || tickets().for_each(|unit| job(unit..unit + 1));
        std::thread::scope(|scope| (0..self.0).for_each(|_| _ = scope.spawn(serve)));
    }
}

/// A clock on which any launch is hot, with a background that is done at once.
#[derive(Default)]
struct Impatient {
    seconds: AtomicU64,
    budget: Budget,
    compilations: AtomicU64,
}

impl Runtime for Impatient {
    fn now(&self) -> f64 {
        self.seconds.fetch_add(1, Ordering::Relaxed) as f64
    }

    fn budget(&self) -> &Budget {
        &self.budget
    }

    fn submit(&self, urgency: Urgency, task: Task) {
        // With no profile saved, each run of the test starts from the baseline.
        if urgency != Urgency::Note {
            self.compilations.fetch_add(1, Ordering::Relaxed);
            task();
        }
    }
}

#[test]
fn groups_that_wait_for_one_another_meet_in_every_tier() {
    let kernel = kernel(
        "kernel void k(volatile global uint *arrived) {
            if (get_local_id(0) > 0) return;
            uint all = atomic_inc(arrived) / 3 * 3 + 3;
            while (*arrived < all) {}
        }",
    );
    let (arrived, runtime) = (Fenced::new(&[0]), Impatient::default());
    for _ in 0..12 {
        let launch = Launch::new(&kernel, &range([6 * 32, 1], [32, 1]), [arrived.argument()]);
        // SAFETY: the kernel keeps to the one word.
        unsafe { launch.run_in(&runtime, &SideBySide(3)) }.unwrap();
    }
    assert!(arrived.words() == [72] && runtime.compilations.into_inner() >= 2);
}

#[test]
fn a_search_that_watches_a_flag_ends_with_its_answer_in_every_tier() {
    for (more, then) in [("i < 4096", "break;"), ("true", ""), ("true", "break;")] {
        let kernel = kernel(&format!(
            "kernel void k(volatile global uint *found) {{
                for (ulong i = 0; {more} && !*found; i++)
                    if ((get_global_id(0) << 32 | i) * i == 49) {{ *found = i; {then} }}
            }}"
        ));
        let runtime = Impatient::default();
        for _ in 0..12 {
            let found = Fenced::new(&[0]);
            let launch = Launch::new(&kernel, &range([256, 1], [64, 1]), [found.argument()]);
            // SAFETY: the kernel keeps to the one word.
            unsafe { launch.run_in(&runtime, &SideBySide(2)) }.unwrap();
            assert_eq!(found.words(), [7]);
        }
    }
}

#[test]
fn a_search_ends_though_its_first_work_item_has_no_answer_and_its_arguments_overlap() {
    let kernel = kernel(
        "kernel void k(volatile global uint *found, global uint *out) {
            for (ulong i = 0; !*found; i++)
                if (i * 64 + get_global_id(0) == 449) *found = 7;
            out[get_global_id(0) + 1] = 1;
        }",
    );
    let words = Fenced::new(&[0; 65]);
    let launch = Launch::new(&kernel, &range([64, 1], [64, 1]), [words.argument(), words.argument()]);
    // SAFETY: there is a word for each work-item, and one more.
    unsafe { launch.run_in(&Impatient::default(), &SideBySide(2)) }.unwrap();
    assert!(words.words()[0] == 7 && words.words()[1..] == [1; 64]);
}

#[test]
fn a_wait_for_a_neighbour_ends_in_every_tier_though_it_writes_through_another_argument() {
    for (wait, tell) in [
        ("for (uint j = 0; j < id; j += in[j + 1]) {}", ""),
        ("while (*in != id) x = x * x + id;", "*out = id + 1;"),
        ("while (*in != id) if ((x = x * x + id) == 0 && id > 99) *in = 0;", "*out = id + 1;"),
        ("while (atomic_inc(in) != 0) {}", "*out = 0;"),
        ("uint users; while ((users = atomic_inc(in)) >= 2) {} x += users;", "*out = 0;"),
    ] {
        let kernel = kernel(&format!(
            "kernel void k(volatile global uint *in, volatile global uint *out) {{
                uint id = get_global_id(0), x = id;
                {wait}
                out[id + 1] = x > 0 || id == 0 ? 1 : 2;
                {tell}
            }}"
        ));
        let runtime = Impatient::default();
        for _ in 0..12 {
            let words = Fenced::new(&[0; 33]);
            let launch = Launch::new(&kernel, &range([32, 1], [32, 1]), [words.argument(), words.argument()]);
            // SAFETY: there is a word for each work-item, and one more.
            unsafe { launch.run_in(&runtime, &SideBySide(2)) }.unwrap();
            assert_eq!(words.words()[1..], [1; 32], "{wait}");
        }
        assert!(runtime.compilations.into_inner() >= 2);
    }
}

#[test]
fn a_kernel_gets_the_stack_that_its_frame_needs() {
    const VALUES: u32 = 600;
    // The store might change what was loaded, so all of that is held across it.
    let loads: String = (0..VALUES).map(|n| format!("uint v{n} = in[i + {n}];")).collect();
    let sum: String = (0..VALUES).map(|n| format!("sum = sum * 3 + v{n};")).collect();
    let kernel = kernel(&format!(
        "kernel void k(global uint *out, global uint *in) {{
            int i = get_global_id(0); {loads} uint sum = atomic_inc(out + i); {sum} out[i] = sum;
        }}"
    ));
    let plan = Plan::Tile(Tile { lanes: 32, ..Tile::SCALAR });
    let code = kernel.code(&Variant { plan, facts: Facts { small: true, ..Facts::default() } }).unwrap();
    const STACK: usize = 32 << 10;
    assert!(code.stack_bytes() > 2 * STACK);
    let run = move || {
        let (out, input) = (Fenced::new(&[0; 32]), Fenced::new(&each(VALUES as usize + 32, |n| n as u32)));
        let launch = Launch::new(&kernel, &range([32, 1], [32, 1]), [out.argument(), input.argument()]);
        // SAFETY: the kernel keeps within its buffers, which are small.
        unsafe { launch.run_code(&code, &ThisThread) }.unwrap();
        out.words().to_vec()
    };
    let sums = std::thread::Builder::new().stack_size(STACK).spawn(run).unwrap().join().unwrap();
    assert_eq!(sums, each(32, |i| (0..VALUES).fold(0, |sum: u32, n| sum.wrapping_mul(3).wrapping_add(i as u32 + n))));
}
