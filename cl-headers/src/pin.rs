//! The pin file: which release the project is generated from, and the hash of each file.

use crate::HeaderSet;
use anyhow::{Result, bail, ensure};
use sha2::{Digest, Sha256};
use std::collections::BTreeMap;
use std::fmt;
use std::str::FromStr;

/// One exact set of headers.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Pin {
    /// The release of the C headers, such as `2025.06.13`. Headers pinned from a folder have none.
    pub c_release: Option<String>,
    /// The release of the C++ header, such as `2.0.16`.
    pub cxx_release: Option<String>,
    /// The SHA-256 of each file, by name.
    pub hashes: BTreeMap<String, String>,
}

pub(crate) fn sha256(text: &str) -> String {
    format!("{:x}", Sha256::digest(text))
}

/// Whether `text` is fit to be part of a path, an address or a command line.
pub(crate) fn is_plain_name(text: &str) -> bool {
    text.starts_with(|c: char| c.is_ascii_alphanumeric())
        && text.chars().all(|c| c.is_ascii_alphanumeric() || "._-".contains(c))
}

impl Pin {
    /// The pin that this crate was built with.
    pub fn built_in() -> Self {
        include_str!("../pin.txt").parse().expect("pin.txt is written by `cargo xtask regen --pin`")
    }

    /// A pin of exactly these files, with no release named.
    pub fn of(headers: &HeaderSet) -> Self {
        let hashes = headers.files.iter().map(|(name, text)| (name.clone(), sha256(text))).collect();
        Self { hashes, ..Self::default() }
    }

    /// Checks that `headers` has every pinned file unchanged, and drops the others.
    pub fn verify(&self, mut headers: HeaderSet) -> Result<HeaderSet> {
        headers.files.retain(|name, _| self.hashes.contains_key(name));
        for (name, hash) in &self.hashes {
            let path = headers.dir.join(name);
            let Some(text) = headers.files.get(name) else { bail!("{} is missing", path.display()) };
            ensure!(sha256(text) == *hash, "{} is not the pinned file: its SHA-256 differs", path.display());
        }
        Ok(headers)
    }
}

impl FromStr for Pin {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<Self> {
        let mut pin = Self::default();
        for (index, line) in text.lines().enumerate().filter(|(_, line)| !line.starts_with('#')) {
            match line.split_whitespace().collect::<Vec<_>>()[..] {
                [] => {}
                ["c-release", release] if is_plain_name(release) => pin.c_release = Some(release.into()),
                ["cxx-release", release] if is_plain_name(release) => pin.cxx_release = Some(release.into()),
                ["sha256", hash, ..] if hash.len() == 64 => {
                    let name = line.split_once(hash).map_or("", |(_, name)| name.trim());
                    pin.hashes.insert(name.into(), hash.into());
                }
                _ => bail!("pin.txt:{}: expected a release or a hash, found `{line}`", index + 1),
            }
        }
        ensure!(pin.hashes.contains_key("cl.h"), "pin.txt: there is no hash for cl.h");
        Ok(pin)
    }
}

impl fmt::Display for Pin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "# Written by `cargo xtask regen --pin`.")?;
        for (key, release) in [("c-release", &self.c_release), ("cxx-release", &self.cxx_release)] {
            if let Some(release) = release {
                writeln!(f, "{key} {release}")?;
            }
        }
        self.hashes.iter().try_for_each(|(name, hash)| writeln!(f, "sha256 {hash} {name}"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn headers(files: &[(&str, &str)]) -> HeaderSet {
        HeaderSet { dir: "CL".into(), files: files.iter().map(|&(name, text)| (name.into(), text.into())).collect() }
    }

    #[test]
    fn a_pin_reads_back_from_its_text() {
        let pin =
            Pin { c_release: Some("2025.06.13".into()), ..Pin::of(&headers(&[("cl.h", "abc"), ("my cl.h", "")])) };
        assert!(
            pin.to_string().contains("sha256 ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad cl.h\n")
        );
        assert_eq!(pin.to_string().parse::<Pin>().unwrap(), pin);
        assert!("c-release --help".parse::<Pin>().unwrap_err().to_string().starts_with("pin.txt:1:"));
    }

    #[test]
    fn only_the_pinned_files_pass() {
        let pin = Pin::of(&headers(&[("cl.h", "abc")]));
        assert_eq!(pin.verify(headers(&[("cl.h", "abc"), ("extra.h", "")])).unwrap().files.len(), 1);
        assert!(pin.verify(headers(&[("cl.h", "abd")])).unwrap_err().to_string().contains("SHA-256 differs"));
        assert!(pin.verify(headers(&[])).unwrap_err().to_string().contains("cl.h is missing"));
    }
}
