//! `cargo xtask install`: copies the staged tree under a prefix, and keeps a list by which to remove just that.

use crate::stage;
use crate::workspace::{output_of, run as run_command};
use anyhow::{Context, Result, bail, ensure};
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs, io};
use walkdir::WalkDir;

#[derive(clap::Args)]
pub struct Arguments {
    /// The folder to install under [default: /usr/local for root, else ~/.local]
    #[arg(long, value_name = "DIR")]
    prefix: Option<PathBuf>,
    /// Remove what was installed there
    #[arg(long)]
    uninstall: bool,
    /// A tree that is built already, so that only the copying runs as root
    #[arg(long, hide = true)]
    staged: Option<PathBuf>,
}

/// Where the system's loader looks for drivers.
const SYSTEM_VENDORS: &str = "/etc/OpenCL/vendors";
const LIST: &str = "share/clforge/installed.txt";
const LIST_HEADER: &str = "clforge installed files, format 1";

pub fn run(arguments: &Arguments) -> Result<()> {
    let is_root = output_of("id", &["-u"]).as_deref() == Some("0");
    let prefix = match &arguments.prefix {
        Some(prefix) => std::path::absolute(prefix)?,
        None if is_root => PathBuf::from("/usr/local"),
        None => env::home_dir().context("there is no home folder; give --prefix")?.join(".local"),
    };
    let is_system = ["/usr", "/usr/local"].iter().any(|system| prefix == Path::new(system));
    let tree = if arguments.uninstall { None } else { Some(arguments.staged.clone().map_or_else(stage::build, Ok)?) };
    if is_system && !is_root {
        let mut sudo = Command::new("sudo");
        sudo.arg(env::current_exe()?).args(["install", "--prefix"]).arg(&prefix);
        match &tree {
            Some(tree) => sudo.arg("--staged").arg(tree),
            None => sudo.arg("--uninstall"),
        };
        return run_command(&mut sudo).context("that prefix needs root; without --prefix, none is needed");
    }
    let Some(tree) = tree else {
        return uninstall(&prefix).map(|()| eprintln!("Removed clforge from {}", prefix.display()));
    };
    let vendors = Path::new(SYSTEM_VENDORS);
    let vendors = if is_system { vendors } else { vendors.strip_prefix("/")? };
    install(&tree, &prefix, vendors)?;
    eprintln!("Installed clforge under {}. `clforge info` says whether LLVM's tools are missing.", prefix.display());
    if !is_system {
        let folder = prefix.join(vendors).display().to_string().replace('\'', r"'\''");
        eprintln!("For OpenCL programs to find the device, set:\n    export OCL_ICD_VENDORS='{folder}'");
    }
    Ok(())
}

/// The files that we put in place and the folders that we made, relative to the prefix unless they lie outside it.
#[derive(Default)]
struct List(BTreeSet<PathBuf>);

impl List {
    fn read(prefix: &Path) -> Result<Option<Self>> {
        let path = prefix.join(LIST);
        let text = match fs::read_to_string(&path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
            text => text.with_context(|| format!("cannot read {}", path.display()))?,
        };
        let mut lines = text.lines();
        ensure!(lines.next() == Some(LIST_HEADER), "{} is damaged, or from a later release", path.display());
        Ok(Some(Self(lines.filter(|line| !line.is_empty()).map(PathBuf::from).collect())))
    }

    fn text(&self) -> String {
        self.0.iter().fold(format!("{LIST_HEADER}\n"), |text, path| format!("{text}{}\n", path.display()))
    }
}

/// `vendors` is the folder for the `.icd` file, which may be relative to the prefix.
fn install(tree: &Path, prefix: &Path, vendors: &Path) -> Result<()> {
    let driver = prefix.join(stage::DRIVER).into_os_string().into_encoded_bytes();
    ensure!(!driver.contains(&b'\n'), "an .icd file cannot name a path with a line break");
    let mut files = vec![(vendors.join("clforge.icd"), [&driver[..], b"\n"].concat())];
    for entry in WalkDir::new(tree) {
        let path = entry?.into_path();
        if path.is_file() {
            files.push((path.strip_prefix(tree)?.to_owned(), fs::read(&path)?));
        }
    }
    let earlier = List::read(prefix)?.unwrap_or_default();
    let exists = |path: &Path| prefix.join(path).symlink_metadata().is_ok();
    if let Some((path, _)) = files.iter().find(|(path, _)| exists(path) && !earlier.0.contains(path)) {
        bail!(
            "{} exists, and this task did not install it; remove it, or choose another prefix",
            prefix.join(path).display()
        );
    }
    let paths = || files.iter().map(|(path, _)| path.as_path()).chain([Path::new(LIST)]);
    let new = paths().flat_map(Path::ancestors).filter(|path| !path.as_os_str().is_empty() && !exists(path));
    let mut list = List(new.map(Path::to_owned).chain(earlier.0.iter().cloned()).collect());

    // The list comes first, so that an installation that stops halfway can be removed too.
    put(&prefix.join(LIST), list.text().as_bytes(), false)?;
    for (path, bytes) in &files {
        put(&prefix.join(path), bytes, path.starts_with("bin"))?;
    }
    for stale in earlier.0.iter().rev().filter(|path| !paths().any(|kept| kept.starts_with(path))) {
        remove(&prefix.join(stale))?;
        list.0.remove(stale);
    }
    put(&prefix.join(LIST), list.text().as_bytes(), false)
}

fn uninstall(prefix: &Path) -> Result<()> {
    let list =
        List::read(prefix)?.with_context(|| format!("this task installed nothing under {}", prefix.display()))?;
    // In reverse order a folder follows its contents. The list goes last, so that a failure can be retried.
    let (last, first): (Vec<_>, Vec<_>) = list.0.iter().rev().partition(|path| Path::new(LIST).starts_with(path));
    first.into_iter().chain(last).try_for_each(|path| remove(&prefix.join(path)))
}

/// Replaces a file by renaming, so that a program that is running the old one goes on.
fn put(path: &Path, bytes: &[u8], is_program: bool) -> Result<()> {
    let write = || -> io::Result<()> {
        let folder = path.parent().unwrap_or(path);
        fs::create_dir_all(folder)?;
        let file = tempfile::NamedTempFile::new_in(folder)?;
        fs::write(&file, bytes)?;
        #[cfg(unix)]
        fs::set_permissions(
            &file,
            std::os::unix::fs::PermissionsExt::from_mode(if is_program { 0o755 } else { 0o644 }),
        )?;
        Ok(file.persist(path).map(drop)?)
    };
    write().with_context(|| format!("cannot write {}", path.display()))
}

/// Removes a file, or a folder unless others have put something in it.
fn remove(path: &Path) -> Result<()> {
    match if path.is_dir() { fs::remove_dir(path) } else { fs::remove_file(path) } {
        Err(error) if !matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::DirectoryNotEmpty) => {
            Err(error).with_context(|| format!("cannot remove {}", path.display()))
        }
        _ => Ok(()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn tree(files: &[&str]) -> tempfile::TempDir {
        let folder = tempfile::Builder::new().prefix("größe ").tempdir().unwrap();
        files.iter().for_each(|file| put(&folder.path().join(file), file.as_bytes(), false).unwrap());
        folder
    }

    fn contents(folder: &Path) -> Vec<String> {
        let entries = WalkDir::new(folder).min_depth(1).sort_by_file_name().into_iter();
        entries.map(|entry| entry.unwrap().path().strip_prefix(folder).unwrap().display().to_string()).collect()
    }

    #[test]
    fn an_upgrade_and_a_removal_touch_only_what_was_installed() -> Result<()> {
        let (prefix, vendors) = (tree(&["bin/other"]), Path::new("etc/vendors"));
        let prefix = prefix.path();
        install(tree(&["bin/clforge", "old/file"]).path(), prefix, vendors)?;
        install(tree(&["bin/clforge", stage::DRIVER]).path(), prefix, vendors)?;
        let named = fs::read_to_string(prefix.join("etc/vendors/clforge.icd"))?;
        assert_eq!(fs::read_to_string(named.trim_end())?, stage::DRIVER);
        assert!(!prefix.join("old").exists());

        fs::write(prefix.join("lib/theirs"), "")?;
        uninstall(prefix)?;
        assert_eq!(contents(prefix), ["bin", "bin/other", "lib", "lib/theirs"]);
        assert!(uninstall(prefix).unwrap_err().to_string().contains("installed nothing"));
        Ok(())
    }

    #[test]
    fn a_strangers_file_stops_the_installation_before_it_starts() {
        let prefix = tree(&["bin/clforge"]);
        let error = install(tree(&["a", "bin/clforge"]).path(), prefix.path(), Path::new("etc")).unwrap_err();
        assert!(error.to_string().contains("bin/clforge exists"), "{error}");
        assert_eq!(contents(prefix.path()), ["bin", "bin/clforge"]);
    }
}
