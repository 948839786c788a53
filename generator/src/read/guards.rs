//! Follows `#if` and `#endif`, to tell which OpenCL version and switches a line depends on.

use super::lines::Line;
use crate::model::Version;
use anyhow::{Result, bail};
use regex::Regex;
use std::sync::LazyLock;

/// What the conditions around a line ask for.
#[derive(Clone, Copy, Debug, Default)]
pub struct Guard {
    /// The lowest target version that reaches the line.
    pub requires: Option<Version>,
    /// Only targets below some version reach the line.
    pub old_targets_only: bool,
    pub beta: bool,
}

/// The conditionals that are open.
#[derive(Default)]
pub struct Guards {
    /// The line of each `#if`, its condition, and the guard inside it.
    open: Vec<(usize, String, Guard)>,
}

impl Guards {
    pub fn current(&self) -> Guard {
        self.open.last().map(|(.., guard)| *guard).unwrap_or_default()
    }

    /// Takes in `line`, and says whether it is a conditional directive. Errors name `path`.
    pub fn follow(&mut self, path: &str, line: &Line) -> Result<bool> {
        let Some((directive, rest)) = line.directive() else { return Ok(false) };
        let condition = rest.split_whitespace().collect::<String>();
        match directive {
            "if" | "ifdef" => self.enter(line.first, condition, true),
            "ifndef" => self.enter(line.first, format!("!{condition}"), true),
            "elif" | "elifdef" | "elifndef" | "else" | "endif" => {
                let Some((opened, previous, _)) = self.open.pop() else {
                    bail!("{path}:{}: #{directive} without #if", line.first);
                };
                match directive {
                    "endif" => {}
                    "else" => self.enter(opened, previous, false),
                    _ => self.enter(opened, condition, true),
                }
            }
            _ => return Ok(false),
        }
        Ok(true)
    }

    /// Checks that nothing is left open at the end of the file.
    pub fn finish(&self, path: &str) -> Result<()> {
        match self.open.last() {
            Some((opened, ..)) => bail!("{path}:{opened}: this #if has no #endif; is the file cut off?"),
            None => Ok(()),
        }
    }

    fn enter(&mut self, line: usize, condition: String, holds: bool) {
        static TEST: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(concat!(
                r"(?<not>!)?(?:defined)?\(?(?:CL_VERSION_(?<major>[0-9])_(?<minor>[0-9])|CL_ENABLE_BETA_EXTENSIONS)",
                r"|CL_TARGET_OPENCL_VERSION(?<operator>>=|<=?)(?<target>[0-9][0-9])0",
            ))
            .expect("a valid pattern")
        });
        let mut guard = self.current();
        // Only a conjunction that holds, or a single test that fails, says anything for certain.
        let certain = !condition.contains("||") && (holds || !condition.contains("&&"));
        if let Some(test) = TEST.captures(&condition).filter(|_| certain) {
            let tests = TEST.captures_iter(&condition).skip(1).filter(|other| other.name("not").is_none());
            for test in [test].into_iter().chain(tests) {
                let digit = |name, index: usize| test.name(name).map(|found| found.as_str().as_bytes()[index] - b'0');
                let version = digit("major", 0).zip(digit("minor", 0)).or(digit("target", 0).zip(digit("target", 1)));
                let negated = test.name("not").is_some() || test.name("operator").is_some_and(|op| op.as_str() != ">=");
                match (version, holds != negated) {
                    (Some((major, minor)), true) => guard.requires = guard.requires.max(Some(Version(major, minor))),
                    (Some(_), false) => guard.old_targets_only = true,
                    (None, wanted) => guard.beta |= wanted,
                }
            }
        }
        self.open.push((line, condition, guard));
    }
}
