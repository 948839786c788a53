//! The command's side: it makes the shared memory, and reads it when the program has ended.
//!
//! A program may have scribbled on that memory, so nothing in it is trusted.

use std::collections::HashMap;
use std::io;
use std::os::fd::{AsRawFd, OwnedFd};
use std::path::PathBuf;
use std::sync::atomic::Ordering::{Acquire, Relaxed};
use std::time::Duration;

use rustix::fs::{MemfdFlags, SealFlags, fcntl_add_seals, ftruncate, memfd_create};

use crate::sheet::{MAGIC, Mapped, RowCells, SEPARATOR, Sheet, SpanCells, now};
use crate::{Kind, Label};

/// What stands for the labels that found no room.
const OTHERS: &str = "(others)";

/// The memory belongs to no file, so it goes with the last process that has it.
pub struct Session {
    file: OwnedFd,
    sheet: Mapped,
    start: u64,
}

/// All that has been recorded.
#[derive(Debug)]
pub struct Profile {
    /// Since the session began.
    pub elapsed: Duration,
    pub totals: Vec<Total>,
    /// The first of the things that were timed, and later ones that were long.
    pub spans: Vec<Span>,
}

/// The sums over all things with one label.
#[derive(Debug)]
pub struct Total {
    pub kind: Kind,
    pub label: Label,
    pub count: u64,
    /// For brief work, this is estimated from samples.
    pub time: Duration,
    pub longest: Duration,
    pub amount: u64,
    pub last_start: Duration,
}

/// One thing that a thread has done.
#[derive(Debug)]
pub struct Span {
    /// An index into [`Profile::totals`].
    pub total: usize,
    pub start: Duration,
    pub time: Duration,
    pub amount: u64,
    pub process: u32,
    pub thread: u32,
}

impl Session {
    pub fn new() -> io::Result<Self> {
        let file = memfd_create("clforge-profile", MemfdFlags::CLOEXEC | MemfdFlags::ALLOW_SEALING)?;
        ftruncate(&file, size_of::<Sheet>() as u64)?;
        fcntl_add_seals(&file, SealFlags::SHRINK | SealFlags::GROW)?;
        let sheet = Mapped::new(&file)?;
        sheet.magic.store(MAGIC, Relaxed);
        Kind::ALL.into_iter().for_each(|kind| sheet.rows[kind as usize].kind.store(kind as u32, Relaxed));
        Ok(Self { file, sheet, start: now() })
    }

    /// The value for [`VARIABLE`](crate::VARIABLE). It also serves a program that closes the descriptors it inherits.
    pub fn path(&self) -> PathBuf {
        format!("/proc/{}/fd/{}", std::process::id(), self.file.as_raw_fd()).into()
    }

    pub fn read(&self) -> Profile {
        let (mut totals, mut places) = (Vec::new(), HashMap::new());
        for (number, total) in (1..).zip(&self.sheet.rows).filter_map(|(n, row)| Some((n, self.total(row)?))) {
            places.insert(number, totals.len());
            totals.push(total);
        }
        let span = |cells: &SpanCells| {
            Some(Span {
                total: *places.get(&cells.row.load(Acquire))?,
                start: self.since_start(cells.start.load(Relaxed)),
                time: Duration::from_nanos(cells.time.load(Relaxed)),
                amount: cells.amount.load(Relaxed),
                process: cells.process.load(Relaxed),
                thread: cells.thread.load(Relaxed),
            })
        };
        let spans =
            self.sheet.spans.iter().take(self.sheet.spans_used.load(Relaxed) as usize).filter_map(span).collect();
        Profile { elapsed: self.since_start(now()), totals, spans }
    }

    fn since_start(&self, time: u64) -> Duration {
        Duration::from_nanos(time.saturating_sub(self.start))
    }

    fn total(&self, row: &RowCells) -> Option<Total> {
        Some(Total {
            count: Some(row.count()).filter(|&count| count > 0)?,
            kind: *Kind::ALL.get(row.kind.load(Relaxed) as usize)?,
            label: self.label(row).unwrap_or_else(|| Label::named(OTHERS)),
            time: Duration::from_nanos(row.time.load(Relaxed)),
            longest: Duration::from_nanos(row.longest.load(Relaxed)),
            amount: row.amount(),
            last_start: self.since_start(row.last_start.load(Relaxed)),
        })
    }

    fn label(&self, row: &RowCells) -> Option<Label> {
        let (bytes, start) = (row.label_bytes.load(Acquire) as usize, row.label_start.load(Relaxed) as usize);
        let text: Vec<u8> = self.sheet.text.get(start..start + bytes)?.iter().map(|cell| cell.load(Relaxed)).collect();
        let text = String::from_utf8_lossy(&text);
        let mut parts = text.splitn(3, SEPARATOR).map(str::to_owned);
        Some(Label { name: parts.next()?, version: parts.next()?, report: parts.next()? })
    }
}
