//! Draws the Mandelbrot set into a PNG file. The executable holds its machine code, and needs no LLVM to run.
//!
//! `cargo run --release -p clforge --features embed --example mandelbrot [FILE]`

use std::error::Error;
use std::fs::File;

use clforge::vector::{Float2, Uchar4};
use clforge::{Buffer, Context, Device, Queue, kernels};

kernels!(Fractal, file = "mandelbrot.cl", defines(STEPS = 500), targets(avx512, avx2, sse2, neon));

const WIDTH: usize = 1600;
const HEIGHT: usize = 1200;

fn main() -> Result<(), Box<dyn Error>> {
    let path = std::env::args_os().nth(1).unwrap_or_else(|| "mandelbrot.png".into());
    let device = Device::pick()?;
    let context = Context::new(&device)?;
    let queue = Queue::profiling(&context, &device)?;

    // SAFETY: the launch has one work-item for each pixel.
    let mut fractal = unsafe { Fractal::new(&context) }?;
    let mut pixels = Buffer::<Uchar4>::zeroed(&context, WIDTH * HEIGHT)?;
    let drawn = fractal.draw(Float2::new([-0.6, 0.0]), 3.2, &mut pixels).enqueue(&queue, [WIDTH, HEIGHT])?;

    let mut encoder = png::Encoder::new(File::create(&path)?, WIDTH as u32, HEIGHT as u32);
    encoder.set_color(png::ColorType::Rgba);
    let mut writer = encoder.write_header()?;
    writer.write_image_data(&queue.map(pixels.cast::<u8>()?, ..)?)?;
    writer.finish()?;
    println!("{device} drew {} in {:.1?}", path.display(), drawn.duration()?);
    Ok(())
}
