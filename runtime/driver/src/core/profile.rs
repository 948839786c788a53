//! Records the work that moves memory, for `clforge profile`.

use std::sync::OnceLock;

use clforge_generated::CommandType;
use clforge_profile::{Kind, Label, Recorder, Row};

/// Up to so many bytes take a few microseconds at most.
const BRIEF_BYTES: usize = 256 << 10;

/// Does and records the work of a command that moves so many bytes.
#[inline]
pub fn transfer(command: CommandType, bytes: usize, work: impl FnOnce()) {
    record(bytes, work, |recorder| row_of(recorder, command));
}

fn row_of(recorder: &Recorder, command: CommandType) -> Row {
    /// The rows of the command types met so far. Only their constants come here, which are fewer than this.
    static ROWS: [OnceLock<(CommandType, Row)>; 32] = [const { OnceLock::new() }; 32];
    let row = || recorder.row(Kind::Transfer, &Label::named(spelled(command)));
    let mut known = ROWS.iter().map(|place| *clforge_guest::get_or_make(place, || (command, row())));
    known.find(|&(other, _)| other == command).map_or_else(row, |(_, row)| row)
}

/// Does and records the copy of `CL_MEM_COPY_HOST_PTR`.
#[inline]
pub fn copy_at_creation(bytes: usize, work: impl FnOnce()) {
    static ROW: OnceLock<Row> = OnceLock::new();
    record(bytes, work, |recorder| {
        *ROW.get_or_init(|| recorder.row(Kind::Transfer, &Label::named("copy at creation")))
    });
}

#[inline]
fn record(bytes: usize, work: impl FnOnce(), row: impl Fn(&Recorder) -> Row) {
    let timer = if bytes <= BRIEF_BYTES { clforge_profile::start_brief(&row) } else { clforge_profile::start() };
    work();
    timer.into_iter().for_each(|timer| timer.stop(bytes as u64, &row));
}

/// `CL_COMMAND_READ_BUFFER` is "read buffer".
fn spelled(command: CommandType) -> String {
    format!("{command:?}").trim_start_matches("CL_COMMAND_").replace('_', " ").to_lowercase()
}
