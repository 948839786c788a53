//! Follows the conditions of the C preprocessor, as far as they say what a `#define` is for.

use super::tokens::Token;

/// What the lines under a condition are. A later one outranks an earlier one that it is nested with.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Branch {
    #[default]
    Plain,
    /// Used only if the OpenCL headers lack a name.
    Fallback,
    /// Under `#if 0`.
    Dead,
}

/// For each open condition, what its present branch is and what its `#else` will be.
#[derive(Default)]
pub struct Guards(Vec<(Branch, Branch)>);

impl Guards {
    pub fn branch(&self) -> Branch {
        self.0.last().map_or(Branch::Plain, |&(branch, _)| branch)
    }

    /// Takes one directive, without its `#`.
    pub fn follow(&mut self, directive: &[Token]) {
        let Some((name, condition)) = directive.split_first() else { return };
        if name.is("endif") {
            self.0.pop();
        } else if name.is("else elif") {
            self.0.last_mut().into_iter().for_each(|(branch, other)| *branch = *other);
        } else if name.is("if ifdef ifndef") {
            let is_negated = name.is("ifndef") || condition.iter().any(|token| token.is("! <"));
            let (then, otherwise) = match condition {
                [zero] if zero.is("0") => (Branch::Dead, Branch::Plain),
                _ if !condition.iter().any(|token| is_of_the_headers(&token.text)) => (Branch::Plain, Branch::Plain),
                _ if is_negated => (Branch::Fallback, Branch::Plain),
                _ => (Branch::Plain, Branch::Fallback),
            };
            self.0.push((then.max(self.branch()), otherwise.max(self.branch())));
        }
    }
}

/// Whether a macro is one that the OpenCL headers would define, rather than an include guard or a switch.
fn is_of_the_headers(name: &str) -> bool {
    let name = name.trim_end_matches('_').to_ascii_uppercase();
    let is_include_guard = ["_H", "_HPP", "_INCLUDED", "_INC"].iter().any(|end| name.ends_with(end));
    name.starts_with("CL_") && !name.starts_with("CL_NO_") && !is_include_guard
}
