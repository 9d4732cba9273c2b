//! Limits on text that a page wrote.

/// One line of bounded length.
pub fn plain_text(text: &str, max_chars: usize) -> String {
    text.chars().filter(|character| !character.is_control()).take(max_chars).collect()
}

/// For ids that the page makes, and that reach the database and the audit log.
pub fn is_plain_id(id: &str) -> bool {
    id.len() <= 40 && tabwire_rules::is_tool_name(id)
}
