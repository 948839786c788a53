//! Checked mode: each fault, and the nearest kernel without it, at every width.

mod basic;
mod races;
mod values;

use clforge_compiler::Isa;
use clforge_compiler::abi::{Facts, Plan, Tile, Variant, Walk};
use clforge_compiler::image::ImageDescriptor;
use clforge_compiler::launch::{Allocation, Argument, Launch, NdRange, ThisThread};
use clforge_compiler::{Options, Program, Source, Stage, marks};
use clforge_generated::sys::{CL_R, CL_SIGNED_INT32};

const ITEMS: usize = 64;
const GROUP: usize = 32;
const UNTOUCHED: i32 = 7;
const ALL: &str = "-clforge-check";

/// The body starts on line 3. `a`, `b` and `fixed` are neighbours in one allocation, as sub-buffers are.
/// Only the first half of `blank` has been written. The images have 8 by 4 pixels.
const PRELUDE: &str = "typedef struct { char c; int n; } Padded; int get(const int *p, int n) { return p[n]; } \
int second(const int *, int), sign_of(int);
kernel void k(global int *a, global int *b, global int *fixed, global int *null, local int *scratch, global int *svm, \
global int *blank, read_only image2d_t picture, write_only image2d_t picture2) {
int i = get_global_id(0), l = get_local_id(0);";

/// Width 1, each narrower vector that a CPU has, and two full ones at a time.
fn plans() -> Vec<Plan> {
    let tile =
        |lanes, columns| Plan::Tile(Tile { walk: Walk::Along(0), lanes, columns, rows: 1, speculate: columns > 1 });
    let full = Isa::host().target().lanes();
    [1, 4, 8].into_iter().filter(|&lanes| lanes < full).map(|lanes| tile(lanes, 1)).chain([tile(full, 2)]).collect()
}

/// The report at each width, and the memory that the last leaves. `svm` points to the middle of its allocation.
fn reports(options: &str, body: &str, plans: &[Plan]) -> (Vec<String>, Vec<i32>) {
    let options = Options::parse(format!("-cl-std=CL3.0 -w {options}"), Stage::Build).unwrap();
    let program = Program::build(Source::Text(format!("{PRELUDE} {body} }}").as_bytes()), &options).unwrap();
    let kernel = program.kernel("k").unwrap();
    let range =
        NdRange { dimensions: 1, offset: [0; 3], global: [ITEMS as u64, 1, 1], local: Some([GROUP as u64, 1, 1]) };
    let mut memory = Vec::new();
    let run = |&plan: &Plan| {
        // `u128`s for the alignment of an `int4`.
        let mut storage = vec![u128::from_ne_bytes(bytemuck::cast([UNTOUCHED; 4])); 9 * ITEMS / 4];
        let start = storage.as_mut_ptr().cast::<u8>();
        let buffer = |n: usize, writable| Argument::Memory {
            address: start.wrapping_add(n * ITEMS * 4),
            size: ITEMS * 4,
            writable,
            is_lent: false,
            allocation: Allocation { start: start.addr() + n * ITEMS * 4, size: ITEMS * 4 },
        };
        let null = Argument::buffer(std::ptr::null_mut(), 0);
        let image = |n: usize| {
            Argument::Image(ImageDescriptor {
                data: start.wrapping_add(n * ITEMS * 4),
                row_pitch: 32,
                slice_pitch: 128,
                width: 8,
                height: 4,
                depth: 1,
                array_size: 1,
                channel_order: CL_R,
                channel_type: CL_SIGNED_INT32,
            })
        };
        let (local, blank) = (Argument::Local(GROUP * 4), start.addr() + 6 * ITEMS * 4);
        marks::allocated(blank, ITEMS * 4);
        marks::written(blank, ITEMS * 2);
        let arguments = [
            buffer(0, true),
            buffer(1, true),
            buffer(2, false),
            null,
            local,
            buffer(4, true),
            buffer(6, true),
            image(7),
            image(8),
        ];
        let mut launch = Launch::new(&kernel, &range, arguments);
        launch.set_shared_memory(|| vec![(start.addr() + 3 * ITEMS * 4, 2 * ITEMS * 4, true)]);
        // One width gets code that assumes nothing of the launch, as a kernel's first does.
        let Facts { checked, checks, .. } = launch.facts();
        let is_general = matches!(plan, Plan::Tile(Tile { lanes: 4, .. }));
        let variant = Variant {
            plan,
            facts: if is_general { Facts { checked, checks, ..Facts::default() } } else { launch.facts() },
        };
        // SAFETY: checked code keeps within the arguments, which are alive.
        let result = unsafe { launch.run_code(&kernel.code(&variant).unwrap(), &ThisThread) };
        marks::released(blank);
        memory = bytemuck::cast_slice(&storage).to_vec();
        result.err().map(|error| error.message).unwrap_or_default()
    };
    (plans.iter().map(run).collect(), memory)
}

fn holds(cases: &[(&str, &str)]) {
    holds_with(ALL, cases);
}

/// `{{right|wrong}}` marks where a correct kernel and a faulty one differ.
fn holds_with(options: &str, cases: &[(&str, &str)]) {
    let version = |text: &str, wrong: bool| {
        let (before, rest) = text.split_once("{{").unwrap();
        let ((right, other), after) =
            rest.split_once("}}").map(|(both, after)| (both.split_once('|').unwrap(), after)).unwrap();
        format!("{before}{}{after}", if wrong { other } else { right })
    };
    for (text, expected) in cases {
        for report in reports(options, &version(text, false), &plans()).0 {
            assert_eq!(report, "", "{text}");
        }
        for report in reports(options, &version(text, true), &plans()).0 {
            assert!(report.contains(expected), "{text}: {report}");
        }
    }
}
