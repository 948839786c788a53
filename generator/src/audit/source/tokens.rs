//! Splits a binding's source into tokens, without its comments.

use crate::audit::language::{Language, Syntax};

/// The marks of several characters, each before those that it starts with.
const LONG_MARKS: &str =
    "=== !== <<< >>> ||| &&& ^^^ ~~~ .|. .&. << >> ** == != <= >= => -> := :: += -= |= &= /= || &&";

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Word,
    Number,
    /// A string, without its quotes.
    Text,
    Mark,
}

#[derive(Clone, Debug)]
pub struct Token {
    pub kind: Kind,
    pub text: String,
    pub line: usize,
    /// How far it is indented, if it is the first on its line.
    pub indent: Option<usize>,
}

impl Token {
    /// Whether this is one of some words or marks, which have spaces between them. Case does not matter.
    pub fn is(&self, spellings: &str) -> bool {
        self.kind != Kind::Text && spellings.split(' ').any(|spelling| spelling.eq_ignore_ascii_case(&self.text))
    }

    /// 1 for an opening bracket, -1 for a closing one, and otherwise 0.
    pub fn nesting(&self) -> isize {
        match (self.kind, self.text.as_str()) {
            (Kind::Mark, "(" | "[" | "{") => 1,
            (Kind::Mark, ")" | "]" | "}") => -1,
            _ => 0,
        }
    }
}

/// The tokens of `text`, and the line of a comment that never ends.
pub fn split(text: &str, language: &Language) -> (Vec<Token>, Option<usize>) {
    let mut tokens: Vec<Token> = Vec::new();
    let (mut rest, mut line, mut indent, mut follows_word) = (text, 1, Some(0), false);
    while let Some(first) = rest.chars().next() {
        let length = if let Some((open, close)) = language.comments.iter().find(|(open, _)| rest.starts_with(open)) {
            match (rest[open.len()..].find(close), *close) {
                (Some(length), "\n") => open.len() + length,
                (Some(length), _) => open.len() + length + close.len(),
                (None, "\n" | "\n=cut") => rest.len(),
                (None, _) => return (tokens, Some(line)),
            }
        } else if language.syntax == Syntax::Unknown && indent.is_some() && may_be_comment(rest) {
            rest.find('\n').unwrap_or(rest.len())
        } else if first.is_whitespace() {
            indent = if first == '\n' { Some(0) } else { indent.map(|indent| indent + 1) };
            first.len_utf8()
        } else if let Some(length) = continuation(rest, language) {
            length
        } else {
            let (kind, text, length) = token(rest, language.syntax, follows_word);
            tokens.push(Token { kind, text: text.to_owned(), line, indent: indent.take() });
            length
        };
        let (taken, after) = rest.split_at(length);
        line += taken.matches('\n').count();
        (rest, follows_word) = (after, taken.ends_with(is_word_character));
    }
    (tokens, None)
}

/// Whether a line starts as a comment does in some language.
fn may_be_comment(line: &str) -> bool {
    let is_directive = ["#define", "#if", "#el", "#endif"].iter().any(|directive| line.starts_with(directive));
    line.starts_with([';', '%', '!', '#']) && !is_directive
}

fn is_word_character(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

/// The length of a mark that joins this line to the next, with the line end.
fn continuation(text: &str, language: &Language) -> Option<usize> {
    let mark = match language.syntax {
        Syntax::Fortran => '&',
        Syntax::Basic => '_',
        _ => '\\',
    };
    let after = text.strip_prefix(mark)?.trim_start_matches([' ', '\t']).strip_prefix('\n')?;
    Some(text.len() - after.len())
}

/// The kind, text and length of the token that `text` starts with.
fn token(text: &str, syntax: Syntax, follows_word: bool) -> (Kind, &str, usize) {
    let whole = |kind: Kind, length: usize| (kind, &text[..length], length);
    if let Some(length) = number_length(text, syntax) {
        return whole(Kind::Number, length);
    }
    // After a word, an apostrophe is Ada's attribute mark or Haskell's prime.
    let apostrophe = (!follows_word && syntax != Syntax::Lisp).then_some("'");
    let backtick = (syntax == Syntax::Go).then_some("`");
    let mut quotes = ["\"\"\"", "'''", "\""].into_iter().chain(apostrophe).chain(backtick);
    if let Some(quote) = quotes.find(|quote| text.starts_with(quote)) {
        let body = &text[quote.len()..];
        let (spans_lines, mut is_escaped) = (quote.len() == 3 || quote == "`", false);
        for (index, c) in body.char_indices() {
            if !is_escaped && body[index..].starts_with(quote) {
                return (Kind::Text, &body[..index], index + 2 * quote.len());
            } else if c == '\n' && !spans_lines {
                return (Kind::Text, &body[..index], index + quote.len());
            }
            is_escaped = c == '\\' && !is_escaped;
        }
        return (Kind::Text, body, text.len());
    }
    let in_word = |c: char| is_word_character(c) || syntax == Syntax::Lisp && "-+*".contains(c);
    let is_sign = text.strip_prefix(['-', '+']).is_some_and(|rest| !rest.starts_with(char::is_alphabetic));
    match text.find(|c| !in_word(c)).unwrap_or(text.len()) {
        length @ 1.. if !is_sign => whole(Kind::Word, length),
        _ => whole(Kind::Mark, mark_length(text)),
    }
}

/// The length of the operator or other mark that `text` starts with.
pub fn mark_length(text: &str) -> usize {
    let single = || text.chars().next().map_or(0, char::len_utf8);
    LONG_MARKS.split(' ').find(|mark| text.starts_with(mark)).map_or_else(single, str::len)
}

/// The length of the number that `text` starts with, in any spelling that `syntax` may have.
fn number_length(text: &str, syntax: Syntax) -> Option<usize> {
    let bytes = text.as_bytes();
    let at = |index: usize| bytes.get(index).map_or(0, u8::to_ascii_lowercase);
    let may_be = |own: Syntax| syntax == own || syntax == Syntax::Unknown;
    let mut end = match (at(0), at(1)) {
        (b'0'..=b'9', _) => 1,
        (b'$', digit) if may_be(Syntax::Pascal) && digit.is_ascii_hexdigit() => 1,
        (b'%', b'0' | b'1') if syntax == Syntax::Pascal => 1,
        (b'&', b'h' | b'o' | b'b') if may_be(Syntax::Basic) && at(2).is_ascii_hexdigit() => 2,
        (b'#', b'x' | b'o' | b'b') if may_be(Syntax::Lisp) && at(2).is_ascii_hexdigit() => 2,
        (b'z' | b'o' | b'b', quote @ (b'\'' | b'"')) if may_be(Syntax::Fortran) => {
            let digits = bytes[2..].iter().take_while(|byte| byte.is_ascii_hexdigit()).count();
            return (at(2 + digits) == quote).then_some(digits + 3);
        }
        _ => return None,
    };
    let is_decimal = at(0).is_ascii_digit() && at(1) != b'x' && at(2) != b'#';
    loop {
        end += match at(end) {
            b'a'..=b'z' | b'0'..=b'9' | b'_' => 1,
            b'\'' if at(end + 1).is_ascii_alphanumeric() && syntax != Syntax::Basic => 1,
            b'#' if syntax == Syntax::Ada || end <= 2 && at(end + 1).is_ascii_hexdigit() => 1,
            b'.' if at(end + 1).is_ascii_digit() || at(1) == b'x' && at(end + 1) == b'f' => 1,
            b'+' | b'-' if at(end - 1) == if is_decimal { b'e' } else { b'p' } => 1,
            b'&' | b'%' if syntax == Syntax::Basic => 1,
            _ => return Some(end),
        };
    }
}
