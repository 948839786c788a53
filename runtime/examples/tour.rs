//! The part of `cargo xtask demo` that runs on the built-in device: typed queries, a kernel beside a plain Rust
//! loop, and a link error.

use std::error::Error;
use std::hint::black_box;
use std::time::{Duration, Instant};

use clforge::{Buffer, Context, Device, ErrorCode, Program, Queue, get_info};

const SIZE: usize = 1024;
const STEPS: u32 = 256;

/// Each work-item loops for as long as it needs, which is what a compiler's loop vectoriser gives up on.
const ESCAPE: &str = "
#pragma OPENCL FP_CONTRACT OFF
kernel void escape(global uint *counts) {
    int column = get_global_id(0), row = get_global_id(1);
    float cx = column * SCALE - 2.0f, cy = row * SCALE - 1.5f, x = 0.0f, y = 0.0f;
    uint steps = 0;
    for (; steps < STEPS && x * x + y * y < 4.0f; steps++) {
        float next = x * x - y * y + cx;
        y = 2.0f * x * y + cy;
        x = next;
    }
    counts[row * get_global_size(0) + column] = steps;
}";

const SCALE: f32 = 3.0 / SIZE as f32;

fn escape(column: usize, row: usize) -> u32 {
    let (cx, cy) = (column as f32 * SCALE - 2.0, row as f32 * SCALE - 1.5);
    let (mut x, mut y, mut steps) = (0.0_f32, 0.0_f32, 0);
    while steps < STEPS && x * x + y * y < 4.0 {
        (x, y, steps) = (x * x - y * y + cx, 2.0 * x * y + cy, steps + 1);
    }
    steps
}

fn main() -> Result<(), Box<dyn Error>> {
    let device = Device::built_in()?;
    let context = Context::new(&device)?;
    show_device(&device)?;
    race(&context, &device)?;
    show_link_error(&context)
}

fn show_device(device: &Device) -> clforge::Result<()> {
    macro_rules! show {
        ($($name:ident: $type:ty),* $(,)?) => {$(
            let value: $type = get_info!(device, $name)?;
            println!("  {:<38} {:<15} {value:?}", stringify!($name), stringify!($type));
        )*};
    }
    use clforge::{DeviceType, Version};
    println!("\nTyped queries: get_info!(device, NAME)");
    show! {
        CL_DEVICE_NAME: String,
        CL_DEVICE_TYPE: DeviceType,
        CL_DEVICE_NUMERIC_VERSION: Version,
        CL_DEVICE_MAX_COMPUTE_UNITS: u32,
        CL_DEVICE_NATIVE_VECTOR_WIDTH_FLOAT: u32,
        CL_DEVICE_MAX_WORK_ITEM_SIZES: Vec<usize>,
        CL_DEVICE_IMAGE_SUPPORT: bool,
    }
    Ok(())
}

fn race(context: &Context, device: &Device) -> Result<(), Box<dyn Error>> {
    println!("\nA kernel beside a plain Rust loop: the Mandelbrot set, {SIZE} x {SIZE} points, best of 10 runs");
    let (queue, mut counts) = (Queue::new(context, device)?, Buffer::<u32>::zeroed(context, SIZE * SIZE)?);
    let program = Program::configure(context, ESCAPE).define("STEPS", STEPS).define("SCALE", SCALE).build()?;
    // SAFETY: the launch has one work-item for each count.
    let mut kernel = unsafe { program.trust() }.kernel("escape")?;
    let kernel_time = best_time(|| kernel.with((&mut counts,)).run(&queue, [SIZE, SIZE]))?;

    let mut expected = vec![0; SIZE * SIZE];
    let loop_time = best_time(|| {
        black_box(&mut expected)
            .iter_mut()
            .enumerate()
            .for_each(|(index, count)| *count = escape(index % SIZE, index / SIZE));
        Ok(())
    })?;
    if queue.to_vec(&counts)? != expected {
        return Err("the kernel's results differ from the loop's".into());
    }
    let (threads, ratio) = (device.max_compute_units()?, loop_time.div_duration_f64(kernel_time));
    println!("  all {} results are equal", expected.len());
    println!(
        "  Rust loop  {loop_time:>9.2?} on one thread{}",
        if cfg!(debug_assertions) { ", not optimised" } else { "" }
    );
    println!("  kernel     {kernel_time:>9.2?} on {threads}: {ratio:.1} times as fast");
    Ok(())
}

fn best_time(mut job: impl FnMut() -> clforge::Result<()>) -> clforge::Result<Duration> {
    (0..10).try_fold(Duration::MAX, |best, _| {
        let start = Instant::now();
        job().map(|()| best.min(start.elapsed()))
    })
}

fn show_link_error(context: &Context) -> Result<(), Box<dyn Error>> {
    let source = "float missing(float x);\nkernel void k(global float *x) { *x = missing(*x); }";
    println!("\nA link error: a kernel calls a function that is only declared");
    match Program::build(context, source) {
        Err(error) if error.code() == Some(ErrorCode::BUILD_PROGRAM_FAILURE) => {
            error.to_string().lines().for_each(|line| println!("  {line}"));
            Ok(())
        }
        Err(error) => Err(error.into()),
        Ok(_) => Err("the program was built, though it should not link".into()),
    }
}
