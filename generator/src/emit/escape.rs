//! Writes prose, which is plain text with `code` in backticks, so that it stays text in each format.

/// Splits prose into runs, each with whether it is code. A backtick without a partner is text.
fn runs(prose: &str) -> impl Iterator<Item = (&str, bool)> {
    let is_balanced = prose.matches('`').count().is_multiple_of(2) && !prose.contains("``");
    prose.splitn(if is_balanced { usize::MAX } else { 1 }, '`').zip([false, true].into_iter().cycle())
}

/// For a line of Markdown, or a cell of its tables.
pub fn markdown(prose: &str) -> String {
    let run = |(text, is_code): (&str, bool)| match is_code {
        true if text.chars().all(|c| matches!(c, ' '..='~') && c != '|') => format!("`{text}`"),
        _ => markdown_text(text),
    };
    runs(prose).map(run).collect()
}

/// Likewise, for text in which a backtick means nothing.
pub fn markdown_text(text: &str) -> String {
    let escape = |c: char| match c {
        'a'..='z' | 'A'..='Z' | '0'..='9' | ' ' | '.' | ',' | ';' | '(' | ')' | '-' | '\'' => c.to_string(),
        ':' if !text.contains(":/") => c.to_string(),
        '_' => "\\_".to_owned(),
        _ => format!("&#{};", u32::from(c)),
    };
    text.chars().map(escape).collect()
}

/// For a paragraph of roff, in lines that are short enough for its linters.
pub fn roff(prose: &str) -> String {
    let run = |(text, is_code)| if is_code { format!("\\fB{}\\fR", roff_text(text)) } else { roff_text(text) };
    // These characters would start a request.
    let guard = |line: String| if line.starts_with(['.', '\'']) { format!("\\&{line}") } else { line };
    wrap(&runs(prose).map(run).collect::<String>(), 76).into_iter().map(guard).collect::<Vec<_>>().join("\n")
}

/// For text within a line of roff or a cell of its tables, in which a backtick means nothing.
pub fn roff_text(text: &str) -> String {
    let escape = |c: char| match c {
        '\\' => "\\e".to_owned(),
        '-' => "\\-".to_owned(),
        ' '..='~' => c.to_string(),
        _ if c.is_control() => " ".to_owned(),
        _ => format!("\\[u{:04X}]", u32::from(c)),
    };
    text.chars().map(escape).collect()
}

/// For the inside of a Python string in double quotes.
pub fn python(text: &str) -> String {
    let escape = |c: char| match c {
        '\\' | '"' => format!("\\{c}"),
        ' '..='~' => c.to_string(),
        _ => format!("\\U{:08X}", u32::from(c)),
    };
    text.chars().map(escape).collect()
}

/// Breaks text into lines at spaces only, so that no escape is cut in two.
pub fn wrap(text: &str, width: usize) -> Vec<String> {
    let options = textwrap::Options::new(width).break_words(false).word_splitter(textwrap::WordSplitter::NoHyphenation);
    textwrap::wrap(text.trim(), options).into_iter().filter(|line| !line.is_empty()).map(String::from).collect()
}
