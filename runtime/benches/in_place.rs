//! Adds one to every number of a 256 MiB `Vec`, with a kernel and with rayon, on the device that `Device::pick` chooses.
//!
//! The kernel is built once, as rayon's threads are started once. The three ways take turns on the same vector.

use std::time::{Duration, Instant};

use clforge::{Buffer, Context, Device, PerOutput, Program, Queue, Result};
use rayon::prelude::*;

const LEN: usize = (256 << 20) / size_of::<u32>();
const TURNS: u32 = 31;

type Job<'a> = &'a mut dyn FnMut(Vec<u32>) -> Result<Vec<u32>>;

fn main() -> Result<()> {
    let device = Device::pick()?;
    let context = Context::new(&device)?;
    let queue = Queue::new(&context, &device)?;
    let program = Program::build(&context, "kernel void increment(global uint *x) { x[get_global_id(0)] += 1; }")?;
    // SAFETY: there is one work-item for each number.
    let mut increment = unsafe { program.trust() }.kernel("increment")?;
    let mut clone = increment.clone();

    let with_rayon: Job<'_> = &mut |mut numbers| {
        numbers.par_iter_mut().for_each(|number| *number += 1);
        Ok(numbers)
    };
    let given: Job<'_> = &mut |numbers| {
        let mut buffer = Buffer::from_vec(&context, numbers)?;
        increment.with((&mut buffer,)).run(&queue, PerOutput)?;
        buffer.into_vec()
    };
    let lent: Job<'_> = &mut |mut numbers| {
        Buffer::lend_mut(&context, &mut numbers, |lent| clone.with((lent,)).run(&queue, PerOutput)).map(|()| numbers)
    };

    let mut jobs =
        [("rayon", with_rayon), ("from_vec", given), ("lend_mut", lent)].map(|(name, job)| (name, job, Vec::new()));
    let mut numbers = vec![0; LEN];
    for _ in 0..TURNS {
        for (_, job, times) in &mut jobs {
            let start = Instant::now();
            numbers = job(numbers)?;
            times.push(start.elapsed());
        }
    }
    assert!(numbers.iter().all(|&number| number == 3 * TURNS), "a number was missed");

    let median = |times: &mut Vec<Duration>| *times.select_nth_unstable(TURNS as usize / 2).1;
    let medians = jobs.map(|(name, _, mut times)| (name, median(&mut times)));
    println!("The median of {TURNS} runs on {device}");
    for (name, time) in medians {
        println!("{name:<10} {time:>9.2?} {:>6.2}", time.div_duration_f64(medians[0].1));
    }
    Ok(())
}
