//! Records the commands that move memory, for `clforge profile`.

use std::sync::OnceLock;

use clforge_generated::CommandType;
use clforge_profile::{Kind, Label, Row, Timer};

/// Does and records the work of a command that moves so many bytes.
#[inline]
pub fn transfer(command: CommandType, bytes: usize, work: impl FnOnce()) {
    let timer = clforge_profile::start();
    work();
    if let Some(timer) = timer {
        record(timer, command, bytes);
    }
}

fn record(timer: Timer, command: CommandType, bytes: usize) {
    /// The rows of the command types met so far. Only their constants come here, which are fewer than this.
    static ROWS: [OnceLock<(CommandType, Row)>; 32] = [const { OnceLock::new() }; 32];
    timer.stop(bytes as u64, |recorder| {
        let row = || recorder.row(Kind::Transfer, &Label::named(spelled(command)));
        let mut known = ROWS.iter().map(|place| *place.get_or_init(|| (command, row())));
        known.find(|&(other, _)| other == command).map_or_else(row, |(_, row)| row)
    });
}

/// `CL_COMMAND_READ_BUFFER` is "read buffer".
fn spelled(command: CommandType) -> String {
    format!("{command:?}").trim_start_matches("CL_COMMAND_").replace('_', " ").to_lowercase()
}
