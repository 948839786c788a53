//! `cargo xtask install`: copies the staged tree under a prefix, and keeps a list by which to remove just that.

use crate::stage::{self, Profile};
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
const ICD_FILE: &str = "clforge.icd";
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
    let tree = if arguments.uninstall {
        None
    } else {
        Some(arguments.staged.clone().map_or_else(|| stage::build(Profile::Release), Ok)?)
    };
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
    let system = Path::new(SYSTEM_VENDORS);
    let vendors = if is_system { system } else { system.strip_prefix("/")? };
    let others = if is_system { Vec::new() } else { other_drivers(system)? };
    install(&tree, &prefix, vendors, &others)?;
    eprintln!("Installed clforge under {}. `clforge info` says whether LLVM's tools are missing.", prefix.display());
    if !is_system {
        let folder = prefix.join(vendors).display().to_string().replace('\'', r"'\''");
        eprintln!("To run one program on the device:\n    clforge exec -- PROGRAM");
        eprintln!(
            "For all programs to see it beside this machine's other devices:\n    export OCL_ICD_VENDORS='{folder}'"
        );
    }
    Ok(())
}

/// The `.icd` files of other drivers in `folder`. A loader that is given our folder no longer reads that one.
fn other_drivers(folder: &Path) -> Result<Vec<PathBuf>> {
    let entries = match fs::read_dir(folder) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Vec::new()),
        entries => entries.with_context(|| format!("cannot read {}", folder.display()))?,
    };
    let mut files = entries.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>>>()?;
    // The list of installed files is text, with a path on each line.
    let is_other = |name: &str| name.ends_with(".icd") && name != ICD_FILE && !name.contains(['\n', '\r']);
    files.retain(|path| path.file_name().and_then(|name| name.to_str()).is_some_and(is_other));
    Ok(files)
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

/// `vendors` is the folder for the `.icd` file, which may be relative to the prefix. It gets a link to each of `others`.
fn install(tree: &Path, prefix: &Path, vendors: &Path, others: &[PathBuf]) -> Result<()> {
    let driver = prefix.join(stage::DRIVER).into_os_string().into_encoded_bytes();
    ensure!(!driver.contains(&b'\n'), "an .icd file cannot name a path with a line break");
    let mut files = vec![(vendors.join(ICD_FILE), [&driver[..], b"\n"].concat())];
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
    // A driver that the user has put there already stays as it is.
    let links = others.iter().filter_map(|other| Some((vendors.join(other.file_name()?), other)));
    let links: Vec<_> = links.filter(|(path, _)| !exists(path) || earlier.0.contains(path)).collect();
    let paths = || {
        let (files, links) = (files.iter().map(|(path, _)| path), links.iter().map(|(path, _)| path));
        files.chain(links).map(PathBuf::as_path).chain([Path::new(LIST)])
    };
    let new = paths().flat_map(Path::ancestors).filter(|path| !path.as_os_str().is_empty() && !exists(path));
    let mut list = List(new.map(Path::to_owned).chain(earlier.0.iter().cloned()).collect());

    // The list comes first, so that an installation that stops halfway can be removed too.
    put(&prefix.join(LIST), list.text().as_bytes(), false)?;
    for (path, bytes) in &files {
        put(&prefix.join(path), bytes, path.starts_with("bin"))?;
    }
    #[cfg(unix)]
    for (path, other) in links.iter().filter(|(path, _)| !exists(path)) {
        let path = prefix.join(path);
        std::os::unix::fs::symlink(other, &path).with_context(|| format!("cannot write {}", path.display()))?;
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
        install(tree(&["bin/clforge", "old/file"]).path(), prefix, vendors, &[])?;
        install(tree(&["bin/clforge", stage::DRIVER]).path(), prefix, vendors, &[])?;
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
    fn the_machines_other_drivers_stay_visible() -> Result<()> {
        let system = tree(&["gpu.icd", "old.icd", "own.icd", "clforge.icd", "notes.txt"]);
        let (prefix, staged) = (tree(&["v/own.icd"]), tree(&[stage::DRIVER]));
        let again = || install(staged.path(), prefix.path(), Path::new("v"), &other_drivers(system.path())?);
        again()?;
        fs::remove_file(system.path().join("old.icd"))?;
        again()?;
        let vendors = prefix.path().join("v");
        assert_eq!(contents(&vendors), ["clforge.icd", "gpu.icd", "own.icd"]);
        assert_eq!(fs::read_link(vendors.join("gpu.icd"))?, system.path().join("gpu.icd"));

        uninstall(prefix.path())?;
        assert_eq!(contents(prefix.path()), ["v", "v/own.icd"]);
        assert_eq!(fs::read_to_string(system.path().join("gpu.icd"))?, "gpu.icd");
        Ok(())
    }

    #[test]
    fn a_tree_from_the_first_release_is_upgraded_and_removed_whole() -> Result<()> {
        let list = include_str!("../package/installed-0.1.0.txt");
        let paths: Vec<_> = list.lines().skip(1).collect();
        let is_file = |path: &&str| !paths.iter().any(|other| other.starts_with(&format!("{path}/")));
        for upgrade in [false, true] {
            let prefix = tree(&paths.iter().copied().filter(is_file).collect::<Vec<_>>());
            fs::write(prefix.path().join(LIST), list)?;
            if upgrade {
                let staged = tree(&["bin/clforge", "bin/new", stage::DRIVER]);
                install(staged.path(), prefix.path(), Path::new("etc/OpenCL/vendors"), &[])?;
                assert_eq!(contents(&prefix.path().join("bin")), ["clforge", "new"]);
            }
            uninstall(prefix.path())?;
            assert_eq!(contents(prefix.path()), [""; 0]);
        }
        Ok(())
    }

    #[test]
    fn a_strangers_file_stops_the_installation_before_it_starts() {
        let prefix = tree(&["bin/clforge"]);
        let error = install(tree(&["a", "bin/clforge"]).path(), prefix.path(), Path::new("etc"), &[]).unwrap_err();
        assert!(error.to_string().contains("bin/clforge exists"), "{error}");
        assert_eq!(contents(prefix.path()), ["bin", "bin/clforge"]);
    }
}
