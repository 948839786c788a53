//! Splits C source into logical lines, with continuations joined and comments set apart.

use anyhow::{Result, bail};

/// One logical line.
#[derive(Debug, Default, PartialEq)]
pub struct Line {
    /// The physical line that it starts on, counted from 1.
    pub first: usize,
    pub code: String,
    pub comment: String,
}

#[derive(Clone, Copy, PartialEq)]
enum State {
    Code,
    Quoted(char),
    LineComment,
    BlockComment { opened: usize },
}

/// Splits `text`. Errors name `path`.
pub fn split(path: &str, text: &str) -> Result<Vec<Line>> {
    let mut lines = Vec::new();
    let mut state = State::Code;
    let mut line = Line { first: 1, ..Line::default() };
    let mut joined = String::new();
    let mut physical = text.lines().zip(1..).peekable();
    while let Some((piece, number)) = physical.next() {
        let continued = piece.trim_end().strip_suffix('\\');
        joined.push_str(continued.unwrap_or(piece));
        if continued.is_some() && physical.peek().is_some() {
            continue;
        }
        state = separate(&joined, number, state, &mut line);
        joined.clear();
        if let State::BlockComment { .. } = state {
            line.comment.push('\n');
        } else {
            state = State::Code;

            lines.push(std::mem::replace(&mut line, Line { first: number + 1, ..Line::default() }));
        }
    }
    if let State::BlockComment { opened } = state {
        bail!("{path}:{opened}: this comment never ends; is the file cut off?");
    }
    Ok(lines)
}

fn separate(text: &str, number: usize, mut state: State, line: &mut Line) -> State {
    let mut chars = text.chars().peekable();
    while let Some(c) = chars.next() {
        match (state, c) {
            (State::Code, '/') if chars.next_if_eq(&'*').is_some() => state = State::BlockComment { opened: number },
            (State::Code, '/') if chars.next_if_eq(&'/').is_some() => state = State::LineComment,
            (State::BlockComment { .. }, '*') if chars.next_if_eq(&'/').is_some() => {
                line.code.push(' ');
                state = State::Code;
            }
            (State::BlockComment { .. } | State::LineComment, _) => line.comment.push(c),
            (State::Quoted(_), '\\') => line.code.extend([c].into_iter().chain(chars.next())),
            (State::Quoted(_) | State::Code, _) => {
                line.code.push(c);
                if state == State::Quoted(c) {
                    state = State::Code;
                } else if state == State::Code && matches!(c, '"' | '\'') {
                    state = State::Quoted(c);
                }
            }
        }
    }
    state
}

/// The identifiers and numbers in `code`.
pub fn words(code: &str) -> impl Iterator<Item = &str> {
    code.split(|c: char| !c.is_ascii_alphanumeric() && c != '_').filter(|word| !word.is_empty())
}

impl Line {
    /// The name of the preprocessor directive on this line, and what follows it.
    pub fn directive(&self) -> Option<(&str, &str)> {
        let text = self.code.trim().strip_prefix('#')?.trim_start();
        let (name, rest) = text.split_at(text.find(|c: char| !c.is_ascii_alphabetic()).unwrap_or(text.len()));
        Some((name, rest.trim_start()))
    }
}
