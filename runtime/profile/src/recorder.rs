//! The driver's side: it adds to a row for each thing that it has done, and to the timeline while that has room.

use std::cell::Cell;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io;
use std::path::Path;
use std::sync::atomic::Ordering::{Relaxed, Release};
use std::time::Duration;

use clforge_guest::Lazy;
use rustix::fs::{Mode, OFlags};

use crate::sheet::{MAGIC, Mapped, ROWS, SEPARATOR, SPANS, now};
use crate::{Kind, Label, VARIABLE};

/// The rows that are tried for one label.
const PROBES: usize = 64;
/// Once half of the timeline is used, it takes only spans of this many nanoseconds or more.
const LONG_SPAN: u64 = 1_000_000;
/// Brief work is timed until its row has counted this much.
pub(crate) const ALL_TIMED: u64 = 1_000;
/// From then on, one in so many is. It is a prime, so as not to fall into step with the program's loops.
pub(crate) const STRIDE: u64 = 61;
/// The nanoseconds past which work that was to be brief is an exception, and stands for no other.
const OVERRUN: u64 = 250_000;

/// Starts to time something. Gives `None` unless this process runs under `clforge profile`.
#[inline]
pub fn start() -> Option<Timer<'static>> {
    recorder().map(Recorder::start)
}

/// The same for work that is expected to take a few microseconds at most, which may be left untimed.
#[inline]
pub fn start_brief(row: impl FnOnce(&Recorder) -> Row) -> Option<Timer<'static>> {
    recorder().map(|recorder| recorder.start_brief(row(recorder)))
}

/// Does and records some work that is too long for the look-up of its name to matter.
pub fn timed<T>(kind: Kind, name: &str, amount: u64, work: impl FnOnce() -> T) -> T {
    let (timer, result) = (start(), work());
    timer.into_iter().for_each(|timer| timer.stop(amount, |recorder| recorder.row(kind, &Label::named(name))));
    result
}

#[inline]
fn recorder() -> Option<&'static Recorder> {
    static RECORDER: Lazy<Option<Recorder>> = Lazy::new(|| {
        let path = clforge_guest::variable(VARIABLE)?;
        let complain = |error: &io::Error| {
            let line = format!("clforge: this process is not profiled: cannot use {}: {error}\n", path.display());
            clforge_guest::write_stream(2, line.as_bytes());
        };
        Recorder::open(path.as_ref()).inspect_err(complain).ok()
    });
    RECORDER.as_ref()
}

pub struct Recorder(Mapped);

/// It means the same in every process of a session.
#[derive(Clone, Copy, Debug)]
pub struct Row(u32);

/// Something that is under way.
#[derive(Clone, Copy)]
pub struct Timer<'r> {
    recorder: &'r Recorder,
    start: u64,
    /// How many things its time stands for. With 0, the clock has not been read.
    weight: u64,
}

impl Recorder {
    /// The path may have outlived its session and name anything, which must come to no harm.
    pub fn open(path: &Path) -> io::Result<Self> {
        let flags = OFlags::RDWR | OFlags::CLOEXEC | OFlags::NONBLOCK | OFlags::NOCTTY;
        let sheet = Mapped::new(rustix::fs::open(path, flags, Mode::empty())?)?;
        if sheet.magic.load(Relaxed) == MAGIC { Ok(Self(sheet)) } else { Err(io::Error::other("it is no session")) }
    }

    #[inline]
    pub fn start(&self) -> Timer<'_> {
        Timer { recorder: self, start: now(), weight: 1 }
    }

    #[inline]
    pub fn start_brief(&self, row: Row) -> Timer<'_> {
        match self.0.rows[row.0 as usize].count() {
            ..ALL_TIMED => self.start(),
            count if (count - ALL_TIMED + 1).is_multiple_of(STRIDE) => Timer { weight: STRIDE, ..self.start() },
            _ => Timer { recorder: self, start: 0, weight: 0 },
        }
    }

    /// The row for a label, which is made if need be.
    pub fn row(&self, kind: Kind, label: &Label) -> Row {
        let mut hasher = DefaultHasher::new();
        (kind, label).hash(&mut hasher);
        let (key, reserved) = (hasher.finish().max(1), Kind::ALL.len());
        for probe in 0..PROBES {
            let number = reserved + (key as usize).wrapping_add(probe) % (ROWS - reserved);
            match self.0.rows[number].key.compare_exchange(0, key, Relaxed, Relaxed) {
                Ok(_) => self.describe(number, kind, label),
                Err(found) if found == key => {}
                Err(_) => continue,
            }
            return Row(number as u32);
        }
        Row(kind as u32)
    }

    fn describe(&self, number: usize, kind: Kind, Label { name, version, report }: &Label) {
        let (row, text) = (&self.0.rows[number], [name, version, report].map(String::as_str).join(SEPARATOR));
        row.kind.store(kind as u32, Relaxed);
        let start = self.0.text_used.fetch_add(text.len() as u64, Relaxed) as usize;
        if let Some(room) = self.0.text.get(start..).and_then(|rest| rest.get(..text.len())) {
            room.iter().zip(text.bytes()).for_each(|(cell, byte)| cell.store(byte, Relaxed));
            row.label_start.store(start as u32, Relaxed);
            row.label_bytes.store(text.len() as u32, Release);
        }
    }
}

impl Timer<'_> {
    /// Leaves out time that went on something else.
    #[inline]
    pub fn excluding(self, time: Duration) -> Self {
        Self { start: self.start + time.as_nanos() as u64, ..self }
    }

    /// Takes the caller's own measure of how long brief work has run so far, in case no sample stands for it.
    pub fn after_running(self, time: Duration) -> Self {
        let time = time.as_nanos() as u64;
        if self.weight == 0 && time > OVERRUN {
            Self { start: now().saturating_sub(time), weight: 1, ..self }
        } else {
            self
        }
    }

    /// Records it as done. `row` is asked after the clock has been read.
    #[inline]
    pub fn stop(self, amount: u64, row: impl FnOnce(&Recorder) -> Row) {
        let time = (self.weight > 0).then(|| now().saturating_sub(self.start));
        let Row(number) = row(self.recorder);
        self.recorder.0.rows[number as usize].add(identity().1, amount);
        time.into_iter().for_each(|time| self.add_time(number, time, amount));
    }

    #[inline(never)]
    fn add_time(&self, number: u32, time: u64, amount: u64) {
        let sheet = &*self.recorder.0;
        let row = &sheet.rows[number as usize];
        row.time.fetch_add(if time > OVERRUN { time } else { time * self.weight }, Relaxed);
        row.last_start.store(self.start, Relaxed);
        if time > row.longest.load(Relaxed) {
            row.longest.fetch_max(time, Relaxed);
        }
        if (time >= LONG_SPAN || sheet.spans_used.load(Relaxed) < SPANS as u64 / 2)
            && let Some(span) = sheet.spans.get(sheet.spans_used.fetch_add(1, Relaxed) as usize)
        {
            let (process, thread) = identity();
            span.start.store(self.start, Relaxed);
            span.time.store(time, Relaxed);
            span.amount.store(amount, Relaxed);
            span.process.store(process, Relaxed);
            span.thread.store(thread, Relaxed);
            span.row.store(number + 1, Release);
        }
    }
}

/// The ids of this process and this thread, for which the system is asked once after each fork.
#[inline]
fn identity() -> (u32, u32) {
    thread_local!(static KNOWN: Cell<(u32, (u32, u32))> = const { Cell::new((0, (0, 0))) });
    let generation = clforge_guest::generation();
    KNOWN.with(|known| {
        if known.get().0 != generation {
            known.set((generation, (std::process::id(), rustix::thread::gettid().as_raw_nonzero().get() as u32)));
        }
        known.get().1
    })
}
