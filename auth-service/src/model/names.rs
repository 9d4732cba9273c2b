//! What a member's fields may hold. The operator of a tab decides by a name, so none can hide anything.

use tabwire_ids::UserId;
use tabwire_platform::random;

pub const MAX_NAME_CHARS: usize = 64;
/// OpenID's limit for a subject.
pub const MAX_ID_BYTES: usize = 255;
pub const GUEST_ID_PREFIX: &str = "guest_";
pub const GUEST_ID_LENGTH: usize = 20;
const SUFFIX_CHARS: usize = 6;

/// Not a control character, a zero-width one, or one that changes the direction of text.
fn is_visible(character: char) -> bool {
    !character.is_control()
        && !matches!(character, '\u{200b}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2060}'..='\u{2069}' | '\u{feff}')
}

pub fn is_plain_text(text: &str, max_chars: usize) -> bool {
    text.chars().count() <= max_chars && text.chars().all(is_visible)
}

/// In bytes, since a tenant's removed members must fit in one message to the other services.
pub fn is_plain_id(text: &str) -> bool {
    text.len() <= MAX_ID_BYTES && text.chars().all(is_visible)
}

/// No member, provider or page token may use such an id.
pub fn is_guest_id(id: &str) -> bool {
    random::is_id(id, GUEST_ID_PREFIX, GUEST_ID_LENGTH)
}

pub fn is_subject(text: &str) -> bool {
    !matches!(text, "" | "*") && is_plain_id(text) && !is_guest_id(text)
}

/// For a name that comes from outside, and that nobody is there to correct.
pub fn plain_name(text: &str) -> String {
    let shown: String = one_line(text).chars().filter(|it| is_visible(*it)).take(MAX_NAME_CHARS).collect();
    // What was cut may have stood beside a space.
    one_line(&shown)
}

/// Names that differ only in letter case or spacing have one key.
pub fn key(name: &str) -> String {
    one_line(name).replace(' ', "-").to_lowercase()
}

/// For when `id` is or was someone else's.
pub fn with_random_suffix(id: &str) -> UserId {
    let stem = &id[..id.floor_char_boundary(MAX_ID_BYTES - SUFFIX_CHARS - 1)];
    UserId::new(random::id(&format!("{stem}-"), SUFFIX_CHARS))
}

pub fn non_empty(text: &str) -> Option<String> {
    if text.is_empty() { None } else { Some(text.to_owned()) }
}

pub fn one_line(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_that_was_cut_has_no_stray_space() {
        let longest_word = "a".repeat(MAX_NAME_CHARS - 1);
        assert_eq!(plain_name(&format!("{longest_word} b")), longest_word);
        assert_eq!(plain_name("\u{200b} a \u{200b} b\nc"), "a b c");
    }
}
