//! Times a small loop for each kind of operation, beside the cycles that the cost table predicts for it.
//!
//! A row whose ratio stands out names the entries of `codegen/src/costs.rs` to change. Run it on a quiet machine.

use std::hint::black_box;
use std::time::Instant;

use clforge_compiler::abi::{Plan, Variant};
use clforge_compiler::launch::{Argument, Launch, NdRange, ThisThread};
use clforge_compiler::{Isa, Options, Program, Source};

/// Few enough for their data to stay in the first cache.
const ITEMS: usize = 1024;
/// The model takes a loop to make this many iterations.
const ITERATIONS: i32 = 16;

/// The entries that each loop rests on, and its body.
const LOOPS: [(&str, &str); 11] = [
    ("vector_integer", "x = (x ^ j) + (x >> 3)"),
    ("float", "x = as_int(as_float(x) * 0.5f + 0.25f)"),
    ("float_division", "x = as_int(3.0f / as_float(x | 0x3f800000))"),
    ("division", "x = (x + 99999) / (i + 1)"),
    ("division_by_constant", "x = (x + 99999) / 7"),
    ("contiguous", "x += a[i + j]"),
    ("reversed", "x += a[2000 - i + j]"),
    ("deinterleaving_round", "x += a[2 * (i + j)] ^ a[2 * (i + j) + 1]"),
    ("lane_run, transposing_round", "int4 v = vload4(x & 511, a); x += v.x ^ v.y ^ v.z ^ v.w"),
    ("gather_setup, gathered_lane", "x += a[x & 2047]"),
    ("global_atomic", "x += atomic_inc(a + i)"),
];

/// The least of many timings.
fn seconds(mut work: impl FnMut()) -> f64 {
    let once = |_| {
        let start = Instant::now();
        work();
        start.elapsed().as_secs_f64()
    };
    (0..2000).map(once).fold(f64::INFINITY, f64::min)
}

/// A chain of multiplications takes three cycles a step on every current core.
fn cycle() -> f64 {
    const STEPS: u32 = 10_000;
    seconds(|| _ = black_box((0..STEPS).fold(black_box(3u64), |x, _| x.wrapping_mul(x)))) / f64::from(3 * STEPS)
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let cycle = cycle();
    println!(
        "Cycles for each work-item, on {} at {:.2} GHz\n\n{:30} predicted  measured  ratio",
        Isa::host().name(),
        1e-9 / cycle,
        ""
    );
    for (entries, body) in LOOPS {
        let source = format!(
            "kernel void k(global int *a, global int *out, int n) {{
                int i = get_global_id(0), x = a[i];
                for (int j = 0; j < n; j++) {{ {body}; }}
                out[i] = x;
            }}"
        );
        let kernel =
            Program::build(Source::Text(source.as_bytes()), &Options::default())?.kernel("k").ok_or("no kernel")?;
        let (mut a, mut out, n) = ((0..4096).collect::<Vec<i32>>(), vec![0i32; ITEMS], ITERATIONS.to_ne_bytes());
        let buffers =
            [&mut a, &mut out].map(|numbers| Argument::buffer(numbers.as_mut_ptr().cast(), 4 * numbers.len()));
        let range = NdRange { dimensions: 1, offset: [0; 3], global: [ITEMS as u64, 1, 1], local: None };
        let launch = Launch::new(&kernel, &range, buffers.into_iter().chain([Argument::Value(&n)]));
        let mut variant = Variant { plan: Plan::Best, facts: launch.facts() };
        variant.facts.arguments.clear();

        let (code, report) = (kernel.code(&variant)?, kernel.report(&variant)?);
        let predicted: f64 = report
            .split_once("estimated ")
            .and_then(|(_, rest)| rest.split(' ').next())
            .ok_or("no estimate")?
            .parse()?;
        // SAFETY: each loop keeps within the two buffers, and the facts are the launch's.
        let measured =
            seconds(|| unsafe { launch.run_code(&code, &ThisThread) }.expect("the launch runs")) / cycle / ITEMS as f64;
        println!("{entries:30} {predicted:9.2} {measured:9.2} {:6.2}", measured / predicted);
    }
    Ok(())
}
