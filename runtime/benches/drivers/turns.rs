//! Times one task on several drivers, in turns, so that a change in the machine's speed favours none.

use std::time::{Duration, Instant};

use anyhow::Result;

const TURNS: usize = 5;
const TURN: Duration = Duration::from_millis(50);
/// Long enough for the previous driver's idle threads to stop spinning.
const PAUSE: Duration = Duration::from_millis(20);

/// Something to time on one driver.
pub trait Task {
    /// Does the work once and returns how long it took.
    fn time(&mut self) -> Result<Duration>;

    /// Does the work once and fails if its result is wrong. A task that checks every result in `time` leaves this out.
    fn check(&mut self) -> Result<()> {
        Ok(())
    }
}

pub fn timed(work: impl FnOnce() -> Result<()>) -> Result<Duration> {
    let start = Instant::now();
    work().map(|()| start.elapsed())
}

/// Each task's median time, or its first failure. The first turn is a warm-up.
pub fn medians<T: Task>(tasks: impl Iterator<Item = Result<T>>) -> Vec<Result<Duration>> {
    let mut runners: Vec<_> = tasks.map(|task| task.map(|task| (task, Vec::new()))).collect();
    for turn in 0..=TURNS {
        for place in 0..runners.len() {
            let index = (turn + place) % runners.len();
            let Ok((task, times)) = &mut runners[index] else { continue };
            match take_turn(task, turn) {
                Ok(more) if turn > 0 => times.extend(more),
                Ok(_) => {}
                Err(error) => runners[index] = Err(error),
            }
        }
    }
    runners.into_iter().map(|runner| runner.map(|(_, times)| median(times))).collect()
}

fn take_turn(task: &mut impl Task, turn: usize) -> Result<Vec<Duration>> {
    // The last turn checks again, since a driver may have recompiled the kernel by then.
    if turn == 0 || turn == TURNS {
        task.check()?;
    }
    std::thread::sleep(PAUSE);
    let (start, mut times) = (Instant::now(), vec![task.time()?]);
    while start.elapsed() < TURN {
        times.push(task.time()?);
    }
    Ok(times)
}

fn median(mut times: Vec<Duration>) -> Duration {
    let middle = times.len() / 2;
    *times.select_nth_unstable(middle).1
}
