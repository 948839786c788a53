//! Makes one text of a source and the files that it includes, so that an executable needs none of them.
//!
//! Conditions and macros are left to the device's compiler: clang's own `-frewrite-includes` would decide each `#if`
//! here, before the device and the last defines are known.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

const LARGEST_TEXT: usize = 64 << 20;

pub struct Flat {
    pub text: String,
    /// Every file that was read.
    pub files: Vec<PathBuf>,
}

#[derive(Default)]
pub struct Flattener {
    folders: Vec<PathBuf>,
    text: String,
    files: Vec<PathBuf>,
    /// The files being read, outermost first.
    open: Vec<PathBuf>,
    /// Guarded files that are in the text under no condition, so that including them again adds nothing.
    settled: HashSet<PathBuf>,
    /// The number of open conditions, apart from include guards.
    conditions: usize,
}

/// A line, with what is left of it without comments.
struct Line<'a> {
    text: &'a str,
    code: String,
    starts_in_comment: bool,
    ends_in_comment: bool,
    continues_another: bool,
}

impl Line<'_> {
    /// The directive's name and the rest.
    fn directive(&self) -> Option<(&str, &str)> {
        let rest = self.code.trim().strip_prefix('#').filter(|_| !self.continues_another)?.trim_start();
        let (name, rest) = rest.split_at(rest.find(|c: char| !c.is_ascii_alphabetic()).unwrap_or(rest.len()));
        Some((name, rest.trim()))
    }
}

impl Flattener {
    pub fn new(folders: Vec<PathBuf>) -> Self {
        Self { folders, ..Self::default() }
    }

    pub fn finish(self) -> Flat {
        Flat { text: self.text, files: self.files }
    }

    /// Appends a file.
    pub fn file(&mut self, path: &Path) -> Result<(), String> {
        let (identity, text) = crate::text::read(path)?;
        // A file that includes itself is either guarded or endless.
        if self.settled.contains(&identity) || self.open.contains(&identity) {
            return Ok(());
        }
        let lines = lines(&text);
        let number = self.files.iter().position(|known| *known == identity).unwrap_or_else(|| {
            self.files.push(identity.clone());
            self.files.len() - 1
        });
        let once = lines.iter().any(|line| line.directive() == Some(("pragma", "once")));
        if self.conditions == 0 && (once || has_guard(&lines)) {
            self.settled.insert(identity.clone());
        }
        if once {
            self.text += &format!("#ifndef CLFORGE_ONCE_{number}\n#define CLFORGE_ONCE_{number}\n");
        }
        self.open.push(identity);
        self.append(&lines, &path.display().to_string(), 1, path.parent().unwrap_or(path))?;
        self.open.pop();
        if once {
            self.text += "#endif\n";
        }
        Ok(())
    }

    /// Appends text that stands in the file `name` from `first_line` on, and includes from `folder`.
    pub fn text(&mut self, text: &str, name: &str, first_line: usize, folder: &Path) -> Result<(), String> {
        self.append(&lines(clforge_text::without_mark(text)), name, first_line, folder)
    }

    fn append(&mut self, lines: &[Line<'_>], name: &str, first_line: usize, folder: &Path) -> Result<(), String> {
        let mark =
            |number: usize| format!("#line {number} \"{}\"\n", name.replace('\\', "/").replace(['"', '\n'], "_"));
        let (outer_conditions, guards, mut depth) = (self.conditions, usize::from(has_guard(lines)), 0_usize);
        self.text += &mark(first_line);
        for (line, number) in lines.iter().zip(first_line..) {
            let (directive, rest) = line.directive().unwrap_or_default();
            depth = depth.saturating_add_signed(nesting(directive));
            self.conditions = outer_conditions + depth.saturating_sub(guards);
            if directive == "include" || (directive, rest) == ("pragma", "once") {
                self.text += if line.starts_in_comment { "*/\n" } else { "" };
                if directive == "include" {
                    self.text += &mark(number);
                    self.include(rest, folder)?;
                }
                self.text += &mark(number);
                self.text += if line.ends_in_comment { "/*\n" } else { "\n" };
                continue;
            }
            self.text += line.text;
            self.text += "\n";
            // A compiler counts the lines of a file that was included in a branch it skips.
            if matches!(directive, "else" | "elif" | "endif") && !line.ends_in_comment && !line.text.ends_with('\\') {
                self.text += &mark(number + 1);
            }
        }
        // The blank line ends any line that a backslash continues.
        self.text += "\n";
        if self.text.len() > LARGEST_TEXT {
            return Err(format!("with its includes, {name} is larger than {} MiB", LARGEST_TEXT >> 20));
        }
        Ok(())
    }

    /// A fault becomes an `#error`, since it may lie in a branch that is never taken.
    fn include(&mut self, operand: &str, folder: &Path) -> Result<(), String> {
        let between = |open, close| operand.strip_prefix(open).and_then(|rest: &str| rest.strip_suffix(close));
        let Some(name) = between('"', '"').or(between('<', '>')) else {
            self.text += "#error kernels! embeds included files, so name the file here and not through a macro\n";
            return Ok(());
        };
        let folders = Some(folder)
            .filter(|_| operand.starts_with('"'))
            .into_iter()
            .chain(self.folders.iter().map(PathBuf::as_path));
        match folders.map(|folder| folder.join(name)).find(|path| path.is_file()) {
            Some(path) => return self.file(&path),
            None => {
                self.text += &format!("#error {operand} is not beside this file: add include(\"folder\") to kernels!\n")
            }
        }
        Ok(())
    }
}

fn nesting(directive: &str) -> isize {
    match directive {
        "if" | "ifdef" | "ifndef" => 1,
        "endif" => -1,
        _ => 0,
    }
}

/// Whether all the code lies within `#ifndef X`, `#define X` and `#endif`.
fn has_guard(lines: &[Line<'_>]) -> bool {
    let code: Vec<_> = lines
        .iter()
        .filter(|line| !line.code.trim().is_empty())
        .map(|line| line.directive().unwrap_or_default())
        .collect();
    let [("ifndef", guard), ("define", defined), inner @ .., ("endif", _)] = code.as_slice() else { return false };
    let mut depth = 0;
    defined.split_whitespace().next() == Some(guard)
        && inner.iter().all(|&(directive, rest)| {
            depth += nesting(directive);
            depth >= 0 && (depth > 0 || !matches!(directive, "else" | "elif")) && (directive, rest) != ("undef", guard)
        })
}

fn lines(text: &str) -> Vec<Line<'_>> {
    let (mut in_comment, mut continued) = (false, false);
    let line = |text| {
        let (starts_in_comment, continues_another) = (in_comment, continued);
        let code = without_comments(text, &mut in_comment);
        continued = text.ends_with('\\');
        Line { text, code, starts_in_comment, ends_in_comment: in_comment, continues_another }
    };
    text.lines().map(line).collect()
}

fn without_comments(line: &str, in_comment: &mut bool) -> String {
    let (mut code, mut quote, mut characters) = (String::new(), None, line.chars().peekable());
    while let Some(character) = characters.next() {
        match character {
            _ if *in_comment => *in_comment = !(character == '*' && characters.next_if_eq(&'/').is_some()),
            '/' if quote.is_none() && characters.peek() == Some(&'/') => break,
            '/' if quote.is_none() && characters.next_if_eq(&'*').is_some() => {
                *in_comment = true;
                code.push(' ');
            }
            '\\' if quote.is_some() => code.extend([character].into_iter().chain(characters.next())),
            '"' | '\'' if quote.is_none_or(|open| open == character) => {
                quote = quote.xor(Some(character));
                code.push(character);
            }
            _ => code.push(character),
        }
    }
    code
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The lines of `main.cl`, flattened, that are not blank or line marks.
    fn flattened(files: &[(impl AsRef<Path>, impl AsRef<[u8]>)]) -> Vec<String> {
        let folder = tempfile::tempdir().unwrap();
        files.iter().for_each(|(name, text)| std::fs::write(folder.path().join(name), text).unwrap());
        let mut flattener = Flattener::default();
        flattener.file(&folder.path().join("main.cl")).unwrap();
        let text = flattener.finish().text;
        text.lines().filter(|line| !line.is_empty() && !line.starts_with("#line")).map(String::from).collect()
    }

    #[test]
    fn only_real_directives_include() {
        let main =
            "\u{feff} # include \"é.h\" // one\r\n/*\r\n#include \"é.h\"\r\n*/\r\n#define A \\\r\n#include \"é.h\"\r\n";
        let expected = ["int a;", "/*", "#include \"é.h\"", "*/", "#define A \\", "#include \"é.h\""];
        assert_eq!(flattened(&[("main.cl", main), ("é.h", "\u{feff}int a;")]), expected);
    }

    #[test]
    fn a_header_seen_only_under_a_condition_is_included_again() {
        let main = "#ifdef X\n#include \"a.h\"\n#endif\n#include \"a.h\"\n#include \"a.h\"";
        let lines = flattened(&[("main.cl", main), ("a.h", "#pragma once\nint a;")]);
        assert_eq!(lines.iter().filter(|line| *line == "int a;").count(), 2);
        assert_eq!(lines.iter().filter(|line| line.starts_with("#ifndef CLFORGE_ONCE_1")).count(), 2);
    }

    #[test]
    fn headers_that_all_include_each_other_appear_once() {
        let all: String = (0..40).map(|index| format!("#include \"{index}.h\"\n")).collect();
        let header =
            |index| (format!("{index}.h"), format!("#ifndef H{index}\n#define H{index}\n{all}int a;\n#endif\n"));
        let files: Vec<_> = (0..40).map(header).chain([("main.cl".to_owned(), all.clone())]).collect();
        assert_eq!(flattened(&files).iter().filter(|line| *line == "int a;").count(), 40);
    }
}
