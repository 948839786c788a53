//! `cargo xtask regen`: writes the generator's outputs to their places in the workspace.

use crate::packages::{self, Needs};
use crate::workspace;
use anyhow::{Result, bail, ensure};
use clforge_generator::diff::Diff;
use clforge_generator::{Changes, Declarations, Document, Facts, Model, Output, Supplement};
use clforge_headers::{HeaderSet, Pin};
use std::path::{Path, PathBuf};

#[derive(clap::Args, Default)]
pub struct Arguments {
    /// Write nothing, and fail if the checked-in output is stale
    #[arg(long, conflicts_with_all = ["pin", "supplement"])]
    pub check: bool,
    /// Move the pin to a folder of headers or a release's tag (such as v2025.07.22), and list what changed
    #[arg(long, value_name = "DIR|TAG")]
    pub pin: Option<PathBuf>,
    /// The release of the C++ header to pin with a tag [default: the one that is pinned now]
    #[arg(long, value_name = "TAG", requires = "pin")]
    pub cxx: Option<String>,
    /// Extract what the OpenCL versions of these newer headers add to the pinned ones
    #[arg(long, value_name = "DIR")]
    pub supplement: Option<PathBuf>,
}

pub fn run(arguments: &Arguments) -> Result<()> {
    packages::ensure(Needs::Regen)?;
    let root = workspace::root();
    let mut changes = Changes::default();
    let mut declarations = match &arguments.pin {
        None => Declarations::read_folder(&Pin::built_in().obtain()?)?,
        Some(source) => {
            let (pin, headers) = new_pin(source, arguments.cxx.as_deref())?;
            let declarations = Declarations::read(&headers)?;
            pin.store(headers)?;
            changes.plan_file(root.join("cl-headers/pin.txt"), pin.to_string())?;
            declarations
        }
    };
    let mut supplement = Supplement::built_in();
    if let Some(dir) = &arguments.supplement {
        supplement = Supplement::extract(&declarations, &Declarations::read_folder(dir)?);
        changes.plan_file(root.join("generator/data/supplement.jsonl"), supplement.to_text())?;
    }
    supplement.merge_into(&mut declarations);
    let model = Model::new(declarations, &Facts::built_in());
    plan_outputs(&mut changes, &root, &model)?;
    if arguments.pin.is_some() {
        print!("{}", Diff::between(&Document::built_in(), &Document::of(&model)));
    }
    println!("{}", model.summary());
    let stale: Vec<_> = changes.written().chain(changes.removed()).collect();
    if arguments.check && !stale.is_empty() {
        stale.iter().for_each(|path| eprintln!("stale: {}", path.strip_prefix(&root).unwrap_or(path).display()));
        bail!("the generated output is stale: run `cargo xtask regen`");
    }
    changes.apply()?;
    match stale.len() {
        0 => println!("generated/ and docs/reference/ are up to date"),
        count => println!("{count} files changed"),
    }
    Ok(())
}

fn plan_outputs(changes: &mut Changes, root: &Path, model: &Model) -> Result<()> {
    for output in Output::ALL {
        let files = output.emit(model);
        if output == Output::Json {
            // The generator's own copy is what `lookup` and `audit` answer from.
            files
                .iter()
                .try_for_each(|(name, text)| changes.plan_file(root.join("generator/data").join(name), text.clone()))?;
        }
        let dir = match output {
            Output::Rust => root.join("generated"),
            Output::Python => root.join("generated/python"),
            Output::Docs => root.join("docs/reference"),
            _ => root.join("generated/tables").join(output.folder()),
        };
        changes.plan_folder(&dir, files)?;
    }
    Ok(())
}

/// The headers that `--pin` names. A folder without a C++ header keeps the one that is pinned now.
fn new_pin(source: &Path, cxx: Option<&str>) -> Result<(Pin, HeaderSet)> {
    let old = Pin::built_in();
    let text = source.to_string_lossy();
    let release = text.strip_prefix('v').unwrap_or(&text);
    if !source.exists() && release.starts_with(|c: char| c.is_ascii_digit()) {
        let Some(cxx) = cxx.map(|tag| tag.strip_prefix('v').unwrap_or(tag)).or(old.cxx_release.as_deref()) else {
            bail!("the pin names no release of the C++ header: give one with --cxx");
        };
        let headers = clforge_headers::download_release(release, cxx)?;
        let pin = Pin { c_release: Some(release.into()), cxx_release: Some(cxx.into()), ..Pin::of(&headers) };
        return Ok((pin, headers));
    }
    ensure!(cxx.is_none(), "--cxx goes with a tag; a folder brings its own C++ header");
    let mut headers = HeaderSet::read(source)?;
    let is_cxx = |name: &str| name.ends_with(".hpp");
    if !headers.files.keys().any(|name| is_cxx(name)) {
        headers.files.extend(HeaderSet::read(&old.obtain()?)?.files.into_iter().filter(|(name, _)| is_cxx(name)));
    }
    // The same files are still the same release, which other machines can obtain.
    Ok(match old.verify(headers.clone()) {
        Ok(pinned) if headers.files.keys().all(|name| is_cxx(name) || pinned.files.contains_key(name)) => (old, pinned),
        _ => (Pin::of(&headers), headers),
    })
}
