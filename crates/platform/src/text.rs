//! Text as people save and paste it.

/// Without the byte order mark that some editors put first.
pub fn without_bom(text: &str) -> &str {
    text.trim_start_matches('\u{feff}')
}

/// The same, and without the white space around it.
pub fn trimmed(text: &str) -> &str {
    without_bom(text).trim()
}
