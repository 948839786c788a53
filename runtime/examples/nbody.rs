//! Lets a cloud of bodies collapse under gravity, and checks that their momentum is kept.
//!
//! `cargo run --release -p clforge --features kernels --example nbody`

use std::time::Instant;

use clforge::vector::Float3;
use clforge::{Buffer, Context, Device, Element, Local, NdRange, Queue, kernels};

kernels!(Gravity, file = "nbody.cl", defines(SOFTENING = 0.01_f32));

/// `kernels!` compares this with the kernel's `Body` while the example compiles.
#[derive(Clone, Copy, Element)]
#[repr(C)]
struct Body {
    position: Float3,
    velocity: Float3,
    mass: f32,
}

const BODIES: usize = 4096;
const GROUP: usize = 64;
const STEPS: usize = 50;

fn main() -> clforge::Result<()> {
    let device = Device::pick()?;
    let context = Context::new(&device)?;
    let queue = Queue::new(&context, &device)?;
    // SAFETY: there is a work-item for each body, and the tile has an item for each work-item of a group.
    let mut gravity = unsafe { Gravity::new(&context) }?;

    let mut random = fastrand::Rng::with_seed(1);
    let mut body = |_| Body {
        position: Float3::new([(); 3].map(|()| 2.0 * random.f32() - 1.0)),
        velocity: Float3::default(),
        mass: 1.0 / BODIES as f32,
    };
    let start: Vec<_> = (0..BODIES).map(&mut body).collect();
    let (mut before, mut after) = (Buffer::from_slice(&context, &start)?, Buffer::zeroed(&context, BODIES)?);

    let clock = Instant::now();
    for _ in 0..STEPS {
        let range = NdRange::new([BODIES]).local([GROUP]);
        gravity.advance(0.02, &before, &mut after, Local::new(GROUP)).submit(&queue, range)?;
        std::mem::swap(&mut before, &mut after);
    }
    let end = queue.to_vec(&before)?;
    println!("{device}: {STEPS} steps of {BODIES} bodies in {:.1?}", clock.elapsed());

    let radius = |bodies: &[Body]| bodies.iter().map(|body| body.mass * length(*body.position)).sum::<f32>();
    let momentum = length([0, 1, 2].map(|axis| end.iter().map(|body| body.mass * body.velocity[axis]).sum()));
    println!("the mean radius went from {:.3} to {:.3}; the momentum is {momentum:.1e}", radius(&start), radius(&end));
    assert!(momentum < 1e-4 && radius(&end) < radius(&start));
    Ok(())
}

fn length(vector: [f32; 3]) -> f32 {
    vector.iter().map(|lane| lane * lane).sum::<f32>().sqrt()
}
