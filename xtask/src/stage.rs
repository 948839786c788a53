//! Builds what users install, and lays it out as it will stand under a prefix.

use crate::workspace::{cargo, root, run};
use anyhow::{Context, Result, ensure};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

/// The driver's place under a prefix. It is opened by its path, so it stays out of the linker's folders.
pub const DRIVER: &str = "lib/clforge/libclforge_icd.so";
/// The library that `clforge exec` looks for beside the driver.
const RELAY: &str = "lib/clforge/libclforge_relay.so";

pub const DOCUMENTS: &str = "share/doc/clforge";
pub const LICENCES: [&str; 2] = ["LICENSE-APACHE", "LICENSE-MIT"];
pub const TOOLS: [&str; 2] = ["clforge", "clforge-gen"];
/// Cargo's options for the packages that give the driver and the tools.
pub const PACKAGES: [&str; 4] =
    ["--package=clforge-icd", "--package=clforge-relay", "--package=clforge-cli", "--package=clforge-generator"];

#[derive(Clone, Copy)]
pub enum Profile {
    #[cfg(target_os = "linux")]
    Debug,
    Release,
}

/// Cargo's build folder.
pub fn target_folder() -> Result<PathBuf> {
    let task = env::current_exe()?;
    Ok(task.ancestors().nth(2).context("this task does not lie in a build folder")?.to_owned())
}

/// Builds the driver and the tools, and gives the folder that holds their tree.
pub fn build(profile: Profile) -> Result<PathBuf> {
    ensure!(cfg!(target_os = "linux"), "the driver needs Linux; `cargo install` gives the tools alone");
    let (name, folder) = match profile {
        #[cfg(target_os = "linux")]
        Profile::Debug => ("dev", "debug"),
        Profile::Release => ("release", "release"),
    };
    run(cargo().args(["build", "--profile", name]).args(PACKAGES))?;
    let built = target_folder()?.join(folder);
    let tree = built.join("staged");
    if tree.exists() {
        fs::remove_dir_all(&tree)?;
    }
    copy(&built.join("libclforge_icd.so"), &tree, DRIVER)?;
    copy(&built.join("libclforge_relay.so"), &tree, RELAY)?;
    copy_documents(&tree)?;
    let manual = tree.join("share/man/man1");
    fs::create_dir_all(&manual)?;
    for tool in TOOLS {
        copy(&built.join(tool), &tree, format!("bin/{tool}"))?;
        run(Command::new(built.join(tool)).arg("manual").arg(&manual))?;
        for (shell, path) in [
            ("bash", format!("share/bash-completion/completions/{tool}")),
            ("zsh", format!("share/zsh/site-functions/_{tool}")),
            ("fish", format!("share/fish/vendor_completions.d/{tool}.fish")),
        ] {
            run(Command::new(built.join(tool))
                .args(["completions", shell])
                .stdout(fs::File::create(place(&tree, path)?)?))?;
        }
    }
    Ok(tree)
}

pub fn copy_documents(tree: &Path) -> Result<()> {
    let mut documents = LICENCES.into_iter().chain(["README.md"]);
    documents.try_for_each(|name| copy(&root().join(name), &tree.join(DOCUMENTS), name).map(drop))
}

/// Copies a file to a place in `tree`, and gives that.
pub fn copy(from: &Path, tree: &Path, relative: impl AsRef<Path>) -> Result<PathBuf> {
    let to = place(tree, relative)?;
    fs::copy(from, &to).with_context(|| format!("cannot copy {} to {}", from.display(), to.display()))?;
    Ok(to)
}

/// A path in `tree` whose folder exists.
pub fn place(tree: &Path, relative: impl AsRef<Path>) -> Result<PathBuf> {
    let path = tree.join(relative);
    fs::create_dir_all(path.parent().unwrap_or(tree))?;
    Ok(path)
}
