//! What a source that was compiled with `-g` carries for debuggers, after the IR from which its fast code is made.
//!
//! The appendix is comments in LLVM's text, so it travels through links, the cache and program binaries:
//!
//! ```text
//! ; for debuggers
//! ;file "<source>" "kernel void blur(...) {\0A..."
//! ;unoptimised "define spir_kernel void @blur(...) {\0A..."
//! ;always
//! ```

use std::fmt::Write;

use clforge_ir::debug::{Stepping, quoted};

use crate::llvm_text::{Cursor, unescape, unescape_text};

/// LLVM escapes every line break within a string, so nothing that a user writes can look like this.
const HEADING: &str = "\n; for debuggers\n";

#[derive(Debug, Default, PartialEq)]
pub struct Appendix {
    /// The name and the text of each source and header that is no file on disk.
    pub files: Vec<(String, Vec<u8>)>,
    /// What clang made, with each variable still in memory. SPIR-V has none.
    pub unoptimised: Option<String>,
    pub always_stepped: bool,
}

impl Appendix {
    pub(crate) fn append_to(&self, ir: &mut String) {
        *ir += HEADING;
        for (name, text) in &self.files {
            _ = writeln!(ir, ";file {} {}", quoted(name.as_bytes()), quoted(text));
        }
        if let Some(unoptimised) = &self.unoptimised {
            _ = writeln!(ir, ";unoptimised {}", quoted(unoptimised.as_bytes()));
        }
        if self.always_stepped {
            *ir += ";always\n";
        }
    }

    /// The appendix of a translated source, if it has one. Lines that a later release has added are skipped.
    pub fn of(text: &str) -> Option<Self> {
        let mut appendix = Self::default();
        for line in text.split_once(HEADING)?.1.lines() {
            let mut line = Cursor::new(line.strip_prefix(';')?);
            match line.word() {
                "file" => appendix.files.push((unescape_text(line.quoted().ok()?), unescape(line.quoted().ok()?))),
                "unoptimised" => appendix.unoptimised = Some(unescape_text(line.quoted().ok()?)),
                "always" => appendix.always_stepped = true,
                _ => {}
            }
        }
        Some(appendix)
    }

    /// A translated source without its appendix.
    pub fn strip(text: &str) -> &str {
        text.split_once(HEADING).map_or(text, |(ir, _)| ir)
    }

    pub fn stepping(&self) -> Stepping {
        match (&self.unoptimised, self.always_stepped) {
            (None, _) => Stepping::Never,
            (Some(_), false) => Stepping::UnderDebugger,
            (Some(_), true) => Stepping::Always,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_text_comes_back_and_stays_a_comment() {
        let files = vec![("a \"é\"\n.h".to_owned(), (0..=255).collect()), (String::new(), HEADING.into())];
        let appendix = Appendix { files, unoptimised: Some("c\"\\00\"\n}".into()), always_stepped: true };
        let mut text = "target triple = \"spir64\"".to_owned();
        assert_eq!(Appendix::of(&text), None);
        appendix.append_to(&mut text);
        assert!(text.lines().skip(1).all(|line| line.starts_with(';')));
        assert_eq!((Appendix::strip(&text), Appendix::of(&text)), ("target triple = \"spir64\"", Some(appendix)));
    }
}
