//! Brings a folder up to date with a set of generated files, without touching anything else in it.

use anyhow::{Context, Result, ensure};
use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::io::{ErrorKind, Write};
use std::path::{Component, Path, PathBuf};

/// The text of each file, by its path with `/` between the parts.
pub type Files = BTreeMap<String, String>;

/// The file in each output folder that lists what was generated there, so that a later run can remove it.
const MANIFEST: &str = ".clforge-gen";

/// The writes and removals that would bring some folders up to date.
#[derive(Debug, Default)]
pub struct Changes {
    writes: Vec<(PathBuf, String)>,
    /// Each file to remove, with the output folder that it is in.
    removals: Vec<(PathBuf, PathBuf)>,
}

impl Changes {
    /// Plans for `dir` to hold `files`, and no longer those that an earlier run wrote and this one does not.
    pub fn plan_folder(&mut self, dir: &Path, files: Files) -> Result<()> {
        let manifest = dir.join(MANIFEST);
        let earlier = if manifest.is_file() { clforge_headers::read_text(&manifest)? } else { String::new() };
        for (name, number) in
            earlier.lines().zip(1..).filter(|(name, _)| !name.is_empty() && !files.contains_key(*name))
        {
            let stays_inside = Path::new(name).components().all(|part| matches!(part, Component::Normal(_)));
            ensure!(stays_inside, "{}:{number}: `{name}` is not a path inside the folder", manifest.display());
            if dir.join(name).is_file() {
                self.removals.push((dir.join(name), dir.to_owned()));
            }
        }
        let listing = files.keys().map(|name| format!("{name}\n")).collect();
        files.into_iter().try_for_each(|(name, text)| self.plan_file(dir.join(name), text))?;
        self.plan_file(manifest, listing)
    }

    /// Plans for the file at `path` to hold `text`. Line ends that Git has converted are no difference.
    pub fn plan_file(&mut self, path: PathBuf, text: String) -> Result<()> {
        match fs::read(&path) {
            Ok(old) if old == text.as_bytes() || old == text.replace('\n', "\r\n").as_bytes() => {}
            Err(error) if error.kind() != ErrorKind::NotFound => {
                return Err(error).with_context(|| format!("{}: cannot replace the file", path.display()));
            }
            _ => self.writes.push((path, text)),
        }
        Ok(())
    }

    /// The files that would be written.
    pub fn written(&self) -> impl Iterator<Item = &Path> {
        self.writes.iter().map(|(path, _)| path.as_path())
    }

    /// The files that would be removed.
    pub fn removed(&self) -> impl Iterator<Item = &Path> {
        self.removals.iter().map(|(path, _)| path.as_path())
    }

    /// Makes the changes. Every file is written beside its place before any is replaced, so a full disk or a folder
    /// that cannot be written leaves the old output whole.
    pub fn apply(&self) -> Result<()> {
        let stage = |(path, text): &(PathBuf, String)| {
            stage(path, text).with_context(|| format!("{}: cannot write the file", path.display()))
        };
        let staged: Vec<_> = self.writes.iter().map(stage).collect::<Result<_>>()?;
        for (file, (path, _)) in staged.into_iter().zip(&self.writes) {
            file.persist(path).with_context(|| format!("{}: cannot replace the file", path.display()))?;
        }
        let mut emptied = BTreeSet::new();
        for (path, dir) in &self.removals {
            fs::remove_file(path).with_context(|| format!("{}: cannot remove the file", path.display()))?;
            emptied.extend(path.ancestors().skip(1).take_while(|parent| parent != dir));
        }
        // A folder that still holds anything refuses to go, which is what is wanted.
        emptied.into_iter().rev().for_each(|dir| drop(fs::remove_dir(dir)));
        Ok(())
    }
}

fn stage(path: &Path, text: &str) -> std::io::Result<tempfile::TempPath> {
    let dir = path.parent().unwrap_or(Path::new("."));
    fs::create_dir_all(dir)?;
    // Made like any other file, since temporary files are by default for their owner alone.
    let mut file = tempfile::Builder::new().make_in(dir, |path| fs::File::create_new(path))?;
    file.write_all(text.as_bytes())?;
    Ok(file.into_temp_path())
}
