//! What the safe API costs over the same calls from C, on the device that `Device::pick` chooses.
//!
//! Both sides use the same objects in one process, in short turns whose order alternates. The figure is the median of
//! the turns' ratios. An argument names a ready build of `overhead.c`, for a machine without the headers.

use std::error::Error;
use std::ffi::c_void;
use std::hint::black_box;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};

use clforge::{Buffer, Context, Device, Program, Queue, RawHandle, sys};
use libloading::Library;

const TURN: Duration = Duration::from_micros(1500);
const TURNS: usize = 301;
const LARGE: usize = 1 << 20;

#[repr(C)]
struct Objects {
    device: sys::cl_device_id,
    queue: sys::cl_command_queue,
    kernel: sys::cl_kernel,
    x: sys::cl_mem,
    y: sys::cl_mem,
    host: *mut c_void,
    bytes: usize,
}

struct Bench {
    library: Library,
    objects: Objects,
    queue: Queue,
}

fn main() -> Result<(), Box<dyn Error>> {
    let folder = tempfile::tempdir()?;
    let given = std::env::args().skip(1).find(|argument| !argument.starts_with('-'));
    let path = given.map_or_else(|| compile(folder.path()), |path| Ok(path.into()))?;

    let device = Device::pick()?;
    let context = Context::new(&device)?;
    let queue = Queue::new(&context, &device)?;
    let source = "kernel void axpy(float a, global const float *x, global float *y) {
        y[get_global_id(0)] += a * x[get_global_id(0)];
    }";
    // SAFETY: launches cover 64 items of larger buffers.
    let mut kernel = unsafe { Program::build(&context, source)?.trust() }.kernel("axpy")?;
    let (mut x, mut y) = (Buffer::<f32>::zeroed(&context, LARGE)?, Buffer::<f32>::zeroed(&context, 64)?);
    let mut host = vec![0.0; LARGE];
    let objects = Objects {
        device: device.as_raw(),
        queue: queue.as_raw(),
        kernel: kernel.as_raw(),
        x: x.as_raw(),
        y: y.as_raw(),
        host: host.as_mut_ptr().cast(),
        bytes: 0,
    };
    // SAFETY: the library is `overhead.c`.
    let mut bench = Bench { library: unsafe { Library::new(path) }?, objects, queue: queue.clone() };

    println!("{:<26} {:>10} {:>10} {:>9}   on {device}", "", "C", "Rust", "Rust / C");
    bench.compare("query a number", "query_number", || device.max_compute_units().map(|units| _ = black_box(units)))?;
    bench.compare("query a string", "query_string", || device.name().map(|name| _ = black_box(name)))?;
    bench.compare("launch", "submit", || kernel.with((1.0_f32, &x, &mut y)).submit(&queue, 64))?;
    bench.compare("launch and wait", "run", || kernel.with((1.0_f32, &x, &mut y)).run(&queue, 64))?;
    for len in [16, LARGE] {
        let (host, bytes) = (&mut host[..len], len * size_of::<f32>());
        bench.objects.bytes = bytes;
        bench.compare(&format!("read {bytes} bytes"), "read_buffer", || queue.read_at(&x, 0, host))?;
        bench.compare(&format!("write {bytes} bytes"), "write_buffer", || queue.write_at(&mut x, 0, host))?;
    }
    Ok(())
}

fn compile(folder: &Path) -> Result<PathBuf, Box<dyn Error>> {
    let (headers, library) = (clforge_headers::Pin::built_in().obtain()?, folder.join("liboverhead.so"));
    let source = concat!(env!("CARGO_MANIFEST_DIR"), "/benches/overhead.c");
    let mut command = Command::new("cc");
    command.args(["-O2", "-shared", "-fPIC", source, "-lOpenCL", "-I"]).arg(headers).arg("-o").arg(&library);
    if command.status()?.success() { Ok(library) } else { Err("cc failed on overhead.c".into()) }
}

impl Bench {
    fn compare(
        &self,
        title: &str,
        symbol: &str,
        mut calls: impl FnMut() -> clforge::Result<()>,
    ) -> Result<(), Box<dyn Error>> {
        // SAFETY: every function of `overhead.c` has this type.
        let function =
            unsafe { self.library.get::<unsafe extern "C" fn(&Objects, usize) -> sys::cl_int>(symbol.as_bytes()) }?;
        let mut time = |from_c: bool, count: usize| -> clforge::Result<f64> {
            let start = Instant::now();
            if from_c {
                // SAFETY: the objects are alive, and the host memory has room for the bytes.
                clforge::Error::check("overhead.c", unsafe { function(&self.objects, count) })?;
            } else {
                (0..count).try_for_each(|_| calls())?;
                self.queue.finish()?;
            }
            Ok(start.elapsed().as_secs_f64() / count as f64)
        };
        time(false, 8)?;
        let mut count = 2;
        for _ in 0..4 {
            count = ((TURN.as_secs_f64() / time(true, count)?) as usize).max(2);
        }
        let mut turns = Vec::new();
        for c_first in [true, false].into_iter().cycle().take(TURNS) {
            let (first, second) = (time(c_first, count)?, time(!c_first, count)?);
            turns.push(if c_first { (first, second) } else { (second, first) });
        }
        let median = |figure: fn(&(f64, f64)) -> f64| {
            let mut figures: Vec<_> = turns.iter().map(figure).collect();
            *figures.select_nth_unstable_by(TURNS / 2, f64::total_cmp).1
        };
        let (c, rust, ratio) =
            (median(|turn| turn.0 * 1e9), median(|turn| turn.1 * 1e9), median(|turn| turn.1 / turn.0));
        println!("{title:<26} {c:>7.1} ns {rust:>7.1} ns {ratio:>9.3}");
        Ok(())
    }
}
