//! `cargo xtask demo`: the whole chain, from the headers to a kernel on our own device.

use crate::packages::{self, Needs};
use crate::regen;
use crate::workspace::{cargo, run as run_command};
use anyhow::Result;

pub fn run() -> Result<()> {
    eprintln!("== Tools");
    packages::ensure(Needs::Demo)?;
    eprintln!("== From the headers to tables");
    regen::run(&regen::Arguments::default())?;
    // An example does the rest, since this crate must build while the runtime crates do not.
    eprintln!("== From the tables to a running kernel. The first build takes a few minutes");
    run_command(cargo().args(["run", "--release", "--package", "clforge", "--example", "tour"]))
}
