//! Builds what users install, and lays it out as it will stand under a prefix.

use crate::workspace::{cargo, root, run};
use anyhow::{Context, Result, ensure};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

/// The driver's place under a prefix. It is opened by its path, so it stays out of the linker's folders.
pub const DRIVER: &str = "lib/clforge/libclforge_icd.so";

const TOOLS: [&str; 2] = ["clforge", "clforge-gen"];

/// Cargo's build folder.
pub fn target_folder() -> Result<PathBuf> {
    let task = env::current_exe()?;
    Ok(task.ancestors().nth(2).context("this task does not lie in a build folder")?.to_owned())
}

/// Builds the driver and the tools, and gives the folder that holds their tree.
pub fn build() -> Result<PathBuf> {
    ensure!(cfg!(target_os = "linux"), "the driver needs Linux; `cargo install` gives the tools alone");
    run(cargo().args(["build", "--release", "-p", "clforge-icd", "-p", "clforge-cli", "-p", "clforge-generator"]))?;
    let built = target_folder()?.join("release");
    let tree = built.join("staged");
    if tree.exists() {
        fs::remove_dir_all(&tree)?;
    }
    let copy = |from: &Path, to: &str| {
        fs::copy(from, place(&tree, to)?).with_context(|| format!("cannot copy {}", from.display())).map(drop)
    };
    copy(&built.join("libclforge_icd.so"), DRIVER)?;
    for document in ["README.md", "LICENSE-APACHE", "LICENSE-MIT"] {
        copy(&root().join(document), &format!("share/doc/clforge/{document}"))?;
    }
    let manual = tree.join("share/man/man1");
    fs::create_dir_all(&manual)?;
    for tool in TOOLS {
        copy(&built.join(tool), &format!("bin/{tool}"))?;
        run(Command::new(built.join(tool)).arg("manual").arg(&manual))?;
        for (shell, path) in [
            ("bash", format!("share/bash-completion/completions/{tool}")),
            ("zsh", format!("share/zsh/site-functions/_{tool}")),
            ("fish", format!("share/fish/vendor_completions.d/{tool}.fish")),
        ] {
            run(Command::new(built.join(tool))
                .args(["completions", shell])
                .stdout(fs::File::create(place(&tree, &path)?)?))?;
        }
    }
    Ok(tree)
}

/// A path in `tree` whose folder exists.
fn place(tree: &Path, relative: &str) -> Result<PathBuf> {
    let path = tree.join(relative);
    fs::create_dir_all(path.parent().unwrap_or(tree))?;
    Ok(path)
}
