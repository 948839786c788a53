//! The files that a program is made from.

use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use clforge::{DefineValue, Quoted, Source};

const STANDARD_INPUT: &str = "-";
const SPIRV_MAGIC: u32 = 0x0723_0203;
const OWN_MAGIC: &[u8] = b"CLFORGE\0";

pub struct Input {
    pub paths: Vec<PathBuf>,
    pub code: Code,
}

pub enum Code {
    /// `text` is the same source for another compiler than the device's, which must include files by their own path.
    OpenclC {
        source: Source,
        text: String,
    },
    Spirv(Vec<u8>),
    Binary(Vec<u8>),
}

/// Whether a word after the first file is another one, and not an argument of the kernel.
pub fn names_source(word: &str) -> bool {
    let is_source = |extension| ["cl", "clc", "ocl", "c", "h"].iter().any(|known| extension == *known);
    word == STANDARD_INPUT
        || Path::new(word).extension().is_some_and(is_source) && (!word.contains('=') || Path::new(word).exists())
}

impl Input {
    /// Several files of OpenCL C make one source, as if each were included in turn.
    pub fn read(paths: Vec<PathBuf>) -> Result<Self> {
        let is_piped = |path: &PathBuf| path == Path::new(STANDARD_INPUT);
        ensure!(paths.iter().filter(|path| is_piped(path)).count() <= 1, "standard input can be read only once");
        let mut text = String::new();
        for path in &paths {
            let mut bytes = Vec::new();
            let read = match is_piped(path) {
                true => std::io::stdin().read_to_end(&mut bytes),
                false => std::fs::File::open(path).and_then(|mut file| file.read_to_end(&mut bytes)),
            };
            read.with_context(|| format!("cannot read {}", path.display()))?;
            if let Some(kind) = compiled_kind(path, &bytes) {
                ensure!(paths.len() == 1, "{} is not OpenCL C, so it must be the only file", path.display());
                return Ok(Self { code: kind(bytes), paths });
            }
            text += &match includable(path).filter(|_| !is_piped(path)) {
                Some(name) => format!("#include \"{name}\"\n"),
                None => {
                    let name = if is_piped(path) { "<stdin>".into() } else { path.to_string_lossy() };
                    let content = String::from_utf8_lossy(&bytes);
                    format!("#line 1 {}\n{}\n\n", Quoted(name).to_source(), clforge_text::without_mark(&content))
                }
            };
        }
        let source = match &paths[..] {
            [path] if !is_piped(path) && path.is_file() => Source::file(path)?,
            _ => Source::from(&text),
        };
        Ok(Self { paths, code: Code::OpenclC { source, text } })
    }

    /// Whether it is a binary that only the clforge device runs.
    pub fn is_own_binary(&self) -> bool {
        matches!(&self.code, Code::Binary(bytes) if bytes.starts_with(OWN_MAGIC))
    }

    /// Refuses, before any work is done, a path that cannot be written or that is a source.
    pub fn check_output(&self, path: &Path) -> Result<()> {
        let is_it =
            |target: PathBuf| self.paths.iter().any(|source| source.canonicalize().is_ok_and(|it| it == target));
        ensure!(!path.canonicalize().is_ok_and(is_it), "{} is the source, and would be overwritten", path.display());
        let has_folder = path.parent().is_some_and(|folder| folder.as_os_str().is_empty() || folder.is_dir());
        ensure!(
            has_folder && !path.is_dir(),
            "cannot write {}: it is a folder, or its folder does not exist",
            path.display()
        );
        Ok(())
    }
}

/// What a file holds, unless that is OpenCL C.
fn compiled_kind(path: &Path, bytes: &[u8]) -> Option<fn(Vec<u8>) -> Code> {
    let has_extension = |wanted: &str| path.extension().is_some_and(|extension| extension == wanted);
    let is_spirv = bytes.starts_with(&SPIRV_MAGIC.to_le_bytes()) || bytes.starts_with(&SPIRV_MAGIC.to_be_bytes());
    // A source may end in a NUL, but it has none within its first words.
    let is_binary = bytes.len() > 16 && bytes[..16].contains(&0) && !has_extension("cl");
    match () {
        () if is_spirv || has_extension("spv") => Some(Code::Spirv),
        () if is_binary || has_extension("bin") || bytes.starts_with(OWN_MAGIC) => Some(Code::Binary),
        () => None,
    }
}

/// The path as an `#include` can name it, so that the file's own includes are looked for beside it.
fn includable(path: &Path) -> Option<String> {
    let name = std::path::absolute(path).ok().filter(|path| path.is_file())?.into_os_string().into_string().ok()?;
    Some(name).filter(|name| !name.contains(['"', '\n', '\r']) && !name.contains("??"))
}

pub fn write(path: &Path, bytes: &[u8]) -> Result<()> {
    std::fs::write(path, bytes).with_context(|| format!("cannot write {}", path.display()))
}
