//! Text as hosts hand it over.

/// Text without what editors and C programs leave around it: a byte order mark and terminating NULs.
pub(crate) fn trimmed(text: &[u8]) -> &[u8] {
    let text = text.strip_prefix(clforge_text::BYTE_ORDER_MARK.as_bytes()).unwrap_or(text);
    &text[..text.iter().rposition(|&byte| byte != 0).map_or(0, |last| last + 1)]
}
