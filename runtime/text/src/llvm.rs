//! The tokens of LLVM's text, read straight from a line.

pub type Result<T> = std::result::Result<T, String>;

/// Marks the functions that a source declares itself, as opposed to the built-ins. Our prelude sets this visibility.
pub const DECLARED_BY_SOURCE: &str = " hidden ";

/// What is left of a line. It never starts with white space or a comment.
#[derive(Clone, Copy)]
pub struct Cursor<'t>(&'t str);

fn is_word_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'.' | b'$' | b'-' | b'+')
}

impl<'t> Cursor<'t> {
    #[inline]
    pub fn new(text: &'t str) -> Self {
        let text = text.trim_ascii_start();
        if text.starts_with("/*") { Self::after_comments(text) } else { Self(text) }
    }

    #[cold]
    fn after_comments(mut text: &'t str) -> Self {
        while let Some((_, rest)) = text.strip_prefix("/*").and_then(|comment| comment.split_once("*/")) {
            text = rest.trim_ascii_start();
        }
        Self(text)
    }

    pub fn rest(self) -> &'t str {
        self.0
    }

    pub fn peek(self) -> Option<u8> {
        self.0.bytes().next()
    }

    /// `bytes` must end at an ASCII character.
    fn take(&mut self, bytes: usize) -> &'t str {
        let (taken, rest) = self.0.split_at(bytes);
        *self = Self::new(rest);
        taken
    }

    pub fn unexpected<T>(self, wanted: &str) -> Result<T> {
        Err(self.complaint(format_args!("{wanted}")))
    }

    #[cold]
    fn complaint(self, wanted: std::fmt::Arguments) -> String {
        let found: String = self.0.chars().take(40).collect();
        format!("cannot read the LLVM IR: expected {wanted} at `{found}`")
    }

    /// Takes punctuation, if it comes next.
    #[inline]
    pub fn eat(&mut self, text: &str) -> bool {
        let found = self.0.starts_with(text);
        if found {
            self.take(text.len());
        }
        found
    }

    #[inline]
    pub fn expect(&mut self, text: &str) -> Result<()> {
        if self.eat(text) { Ok(()) } else { Err(self.complaint(format_args!("`{text}`"))) }
    }

    /// Takes a keyword or a number. It is empty before anything else.
    pub fn word(&mut self) -> &'t str {
        self.take(self.0.bytes().position(|byte| !is_word_byte(byte)).unwrap_or(self.0.len()))
    }

    #[inline]
    pub fn peek_word(mut self) -> &'t str {
        self.word()
    }

    #[inline]
    pub fn eat_word(&mut self, word: &str) -> bool {
        self.peek_word() == word && self.eat(word)
    }

    pub fn number<T: std::str::FromStr>(&mut self) -> Result<T> {
        let before = *self;
        self.word().parse().or_else(|_| before.unexpected("a number"))
    }

    /// Takes a string, and yields it with its escapes and without its quotes.
    pub fn quoted(&mut self) -> Result<&'t str> {
        let Some(length) = self.0.strip_prefix('"').and_then(|inside| inside.find('"')) else {
            return self.unexpected("a string");
        };
        Ok(&self.take(length + 2)[1..=length])
    }

    /// Takes a label, or a name whose sigil is gone.
    pub fn bare_name(&mut self) -> Result<&'t str> {
        if self.peek() == Some(b'"') {
            return self.quoted();
        }
        Some(self.word()).filter(|name| !name.is_empty()).map_or_else(|| self.unexpected("a name"), Ok)
    }

    pub fn name(&mut self, sigil: &str) -> Result<&'t str> {
        self.expect(sigil)?;
        self.bare_name()
    }

    /// Takes everything up to a comma or a closing bracket that is outside all strings and brackets.
    pub fn item(&mut self) -> Self {
        let (mut depth, mut in_string) = (0usize, false);
        let end = self.0.bytes().position(|byte| {
            match byte {
                b'"' => in_string = !in_string,
                _ if in_string => {}
                b',' | b')' | b']' | b'}' | b'>' if depth == 0 => return true,
                b'(' | b'[' | b'{' | b'<' => depth += 1,
                b')' | b']' | b'}' | b'>' => depth -= 1,
                _ => {}
            }
            false
        });
        Self(self.take(end.unwrap_or(self.0.len())).trim_ascii_end())
    }

    /// Takes a list whose opening bracket is gone, and its closing one.
    pub fn items(&mut self, close: &str) -> Result<Vec<Self>> {
        let mut items = Vec::new();
        while !self.eat(close) {
            if !items.is_empty() {
                self.expect(",")?;
            }
            items.push(self.item());
        }
        Ok(items)
    }

    /// Takes keywords, each with what it has in parentheses, until `stop` accepts one or none is left.
    pub fn keywords(&mut self, stop: impl Fn(&str) -> bool) -> Result<Keywords<'t>> {
        let mut keywords = Vec::new();
        loop {
            if self.peek() == Some(b'"') {
                self.quoted()?;
                self.eat("=");
                continue;
            }
            let word = self.peek_word();
            if !word.starts_with(|c: char| c.is_ascii_alphabetic()) || stop(word) {
                return Ok(Keywords(keywords));
            }
            self.word();
            let argument = match word {
                "align" | "cc" => Some(Self(self.word())),
                _ if self.eat("(") => self.items(")")?.first().copied(),
                _ => None,
            };
            keywords.push((word, argument));
        }
    }

    /// What follows a keyword or an attachment, such as `align` or `!dbg`, anywhere outside a string.
    pub fn after(self, key: &str) -> Option<Self> {
        self.0.split('"').step_by(2).find_map(|part| {
            let whole = |&(at, _): &(usize, &str)| {
                part[..at].bytes().next_back().is_none_or(|byte| matches!(byte, b' ' | b'('))
                    && part[at + key.len()..].starts_with(' ')
            };
            let at = part.match_indices(key).find(whole)?.0 + (part.as_ptr().addr() - self.0.as_ptr().addr());
            Some(Self::new(&self.0[at + key.len()..]))
        })
    }

    /// The alignment that the rest of the line states.
    pub fn alignment(self) -> Result<Option<u64>> {
        self.after("align").map(|mut at| at.power_of_two()).transpose()
    }

    pub fn power_of_two(&mut self) -> Result<u64> {
        let before = *self;
        let number: u64 = self.number()?;
        if number.is_power_of_two() && number <= 1 << 32 { Ok(number) } else { before.unexpected("an alignment") }
    }
}

/// Flags and attributes, each with its first argument.
pub struct Keywords<'t>(Vec<(&'t str, Option<Cursor<'t>>)>);

impl<'t> Keywords<'t> {
    pub fn has(&self, word: &str) -> bool {
        self.0.iter().any(|&(keyword, _)| keyword == word)
    }

    pub fn argument(&self, word: &str) -> Option<Cursor<'t>> {
        self.0.iter().find(|&&(keyword, _)| keyword == word)?.1
    }

    pub fn last(&self) -> &'t str {
        self.0.last().map_or("", |&(keyword, _)| keyword)
    }

    /// Whether the linkage keeps a definition from other modules. The body of a C99 `inline` function is private too.
    pub fn is_internal(&self) -> bool {
        ["private", "internal", "available_externally"].iter().any(|word| self.has(word))
    }

    /// Whether a definition gives way to another module's of the same name.
    pub fn is_weak(&self) -> bool {
        ["linkonce", "linkonce_odr", "weak", "weak_odr"].iter().any(|word| self.has(word))
    }
}

/// The names of the functions and variables that some text mentions.
pub fn symbols(text: &str) -> impl Iterator<Item = &str> {
    text.split('@').skip(1).filter_map(|rest| Cursor::new(rest).bare_name().ok())
}

/// The bytes of a string or a quoted name.
pub fn unescape(text: &str) -> Vec<u8> {
    let (mut bytes, mut rest) = (Vec::with_capacity(text.len()), text);
    while let Some((plain, escape)) = rest.split_once('\\') {
        bytes.extend(plain.bytes());
        let code = escape.get(..2).and_then(|digits| u8::from_str_radix(digits, 16).ok());
        bytes.push(code.unwrap_or(b'\\'));
        rest = if code.is_some() { &escape[2..] } else { escape.strip_prefix('\\').unwrap_or(escape) };
    }
    bytes.extend(rest.bytes());
    bytes
}

/// The same, as text.
pub fn unescape_text(text: &str) -> String {
    String::from_utf8_lossy(&unescape(text)).into_owned()
}
