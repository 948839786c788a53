//! The licences of what a package holds besides our own code: the crates that it links, and the files that it carries.

use super::files;
use crate::stage::{self, copy};
use crate::workspace::{answer, cargo, metadata};
use anyhow::{Context, Result};
use serde_json::Value;
use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

/// Debian's copyright files refer to this folder for the full text of the usual licences.
const COMMON: &str = "/usr/share/common-licenses/";

/// Writes `folder/crates.txt`, which has each distinct notice once, after the crates that it is from.
pub fn write_for_crates(folder: &Path) -> Result<()> {
    let mut tree = cargo();
    tree.args(["tree", "--locked", "--edges=normal,no-proc-macro", "--prefix=none"]).args(stage::PACKAGES);
    let linked = answer(&mut tree)?;
    let mut notices = BTreeMap::<String, Vec<String>>::new();
    for package in metadata(&["--filter-platform=host-tuple"])?.iter().filter(|package| !package["source"].is_null()) {
        let name = format!("{} v{}", text(package, "name"), text(package, "version"));
        if !linked.lines().any(|line| line.trim_end_matches(" (*)") == name) {
            continue;
        }
        let mut texts = Vec::new();
        for entry in fs::read_dir(Path::new(text(package, "manifest_path")).with_file_name(""))? {
            let entry = entry?;
            let file = entry.file_name().to_string_lossy().to_uppercase();
            if ["LICEN", "COPYING", "NOTICE"].iter().any(|start| file.starts_with(start)) && entry.path().is_file() {
                texts.push(String::from_utf8_lossy(&fs::read(entry.path())?).trim().to_owned());
            }
        }
        if texts.is_empty() {
            texts.push("These crates come with no notice of their own.".to_owned());
        }
        for notice in texts {
            notices.entry(notice).or_default().push(format!("{name} ({})", text(package, "license")));
        }
    }
    let sections = notices.iter().map(|(notice, crates)| format!("\n==== {}\n\n{notice}\n", crates.join("\n==== ")));
    let title = "clforge's programs contain these Rust crates.\n".to_owned();
    files::write(folder, "crates.txt", title + &sections.collect::<String>())
}

/// The system's package that a file came from.
struct Origin {
    name: String,
    version: String,
    /// Each notice, with the name to give its copy.
    notices: Vec<(PathBuf, PathBuf)>,
}

/// Copies the licences of `originals` into `folder`, with an index that says which file came from which package.
pub fn copy_for(originals: &[PathBuf], folder: &Path) -> Result<()> {
    let mut index = Vec::new();
    for file in originals {
        let real = file.canonicalize()?;
        let origin = from_conda(&real).or_else(|| from_debian(&real)).with_context(|| {
            format!("cannot find the licence of {}: no package of dpkg or conda has one for it", real.display())
        })?;
        for (notice, name) in &origin.notices {
            copy(notice, &folder.join(&origin.name), name)?;
        }
        index.push(format!(
            "{}\t{}\t{}\n",
            file.file_name().unwrap_or_default().display(),
            origin.name,
            origin.version
        ));
    }
    index.sort();
    files::write(folder, "index.tsv", "file\tpackage\tversion\n".to_owned() + &index.concat())
}

fn from_debian(file: &Path) -> Option<Origin> {
    let query = |option: &str, subject: &Path| answer(Command::new("dpkg-query").arg(option).arg(subject)).ok();
    // A package may still list in `/lib` what now lies in `/usr/lib`.
    let owner =
        query("--search", file).or_else(|| query("--search", &Path::new("/").join(file.strip_prefix("/usr").ok()?)))?;
    let package = owner.lines().last()?.split_once(": ")?.0;
    let name = package.split(':').next()?.to_owned();
    let version = query("--show", package.as_ref())?.split_once('\t')?.1.to_owned();
    let copyright = PathBuf::from(format!("/usr/share/doc/{name}/copyright"));
    let terms = String::from_utf8_lossy(&fs::read(&copyright).ok()?).into_owned();
    let common = files::under(COMMON.as_ref()).ok()?.into_iter().map(|name| (Path::new(COMMON).join(&name), name));
    let cited = common.filter(|(path, _)| terms.contains(&*path.to_string_lossy()));
    Some(Origin { name, version, notices: cited.chain([(copyright, "copyright".into())]).collect() })
}

fn from_conda(file: &Path) -> Option<Origin> {
    let prefix = file.ancestors().find(|folder| folder.join("conda-meta").is_dir())?;
    let relative = Value::from(file.strip_prefix(prefix).ok()?.to_str()?);
    let record = fs::read_dir(prefix.join("conda-meta"))
        .ok()?
        .filter_map(|entry| serde_json::from_slice::<Value>(&fs::read(entry.ok()?.path()).ok()?).ok())
        .find(|record| record["files"].as_array().is_some_and(|files| files.contains(&relative)))?;
    let folder = Path::new(record["extracted_package_dir"].as_str()?).join("info/licenses");
    let notices: Vec<_> = files::under(&folder).ok()?.into_iter().map(|name| (folder.join(&name), name)).collect();
    let [name, version] = ["name", "version"].map(|key| text(&record, key).to_owned());
    (!notices.is_empty()).then_some(Origin { name, version, notices })
}

fn text<'a>(record: &'a Value, key: &str) -> &'a str {
    record[key].as_str().unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_is_carried_only_with_its_licence() -> Result<()> {
        let folder = tempfile::tempdir()?;
        let at = |path: &str| folder.path().join(path);
        let record = serde_json::json!({
            "name": "tools", "version": "19.1", "files": ["bin/opt"], "extracted_package_dir": at("cache")
        });
        files::write(folder.path(), "conda-meta/tools.json", record.to_string())?;
        for file in ["bin/opt", "bin/stray", "cache/info/licenses/LICENSE.TXT"] {
            files::write(folder.path(), file, file)?;
        }
        copy_for(&[at("bin/opt")], &at("out"))?;
        assert!(fs::read_to_string(at("out/index.tsv"))?.ends_with("opt\ttools\t19.1\n"));
        assert!(at("out/tools/LICENSE.TXT").is_file());
        assert!(copy_for(&[at("bin/stray")], &at("out")).unwrap_err().to_string().contains("bin/stray"));
        Ok(())
    }
}
