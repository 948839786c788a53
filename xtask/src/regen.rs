//! `cargo xtask regen`: writes the generator's outputs to their places in the workspace.

use crate::workspace;
use anyhow::{Result, ensure};
use clforge_generator::{Changes, Declarations, Facts, Model, Output, Supplement};
use clforge_headers::Pin;
use std::path::PathBuf;

#[derive(clap::Args, Default)]
pub struct Arguments {
    /// Write nothing, and fail if the checked-in output is stale
    #[arg(long)]
    pub check: bool,
    /// First extract what the OpenCL versions of these newer headers add to the pinned ones
    #[arg(long, value_name = "DIR", conflicts_with = "check")]
    pub supplement: Option<PathBuf>,
}

pub fn run(arguments: &Arguments) -> Result<()> {
    let root = workspace::root();
    let mut changes = Changes::default();
    let mut declarations = Declarations::read_folder(&Pin::built_in().obtain()?)?;
    let mut supplement = Supplement::built_in();
    if let Some(dir) = &arguments.supplement {
        supplement = Supplement::extract(&declarations, &Declarations::read_folder(dir)?);
        changes.plan_file(root.join("generator/data/supplement.jsonl"), supplement.to_text())?;
    }
    supplement.merge_into(&mut declarations);
    let model = Model::new(declarations, &Facts::built_in());
    changes.plan_folder(&root.join("generated"), Output::Rust.emit(&model))?;
    println!("{}", model.summary());
    if arguments.check {
        ensure!(changes.written().chain(changes.removed()).next().is_none(), "stale: run `cargo xtask regen`");
    }
    changes.apply()
}
