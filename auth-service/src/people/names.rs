//! What a member's fields may hold. The operator of a tab decides by a name, so none can hide anything.

use tabwire_platform::random;
use tabwire_proto::auth::Member;

use super::guests::is_guest_id;
use crate::failure::{Failure, Result};

const MAX_NAME_CHARS: usize = 64;
/// OpenID's limit for a subject.
const MAX_ID_BYTES: usize = 255;
const ENDING_CHARS: usize = 6;

/// Not a control, nor something that takes no room or turns the text round.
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

/// For a name that comes from outside, and that nobody is there to correct.
pub fn plain_name(text: &str) -> String {
    let shown = one_line(text)
        .chars()
        .filter(|character| is_visible(*character))
        .take(MAX_NAME_CHARS)
        .collect::<String>();
    // What was cut may have stood beside a space.
    one_line(&shown)
}

/// Names that differ only in letter case or spacing have one key.
pub fn key(name: &str) -> String {
    one_line(name).replace(' ', "-").to_lowercase()
}

/// For when `id` is or was someone else's.
pub fn another_id(id: &str) -> String {
    random::id(&format!("{}-", &id[..id.floor_char_boundary(MAX_ID_BYTES - ENDING_CHARS - 1)]), ENDING_CHARS)
}

/// Tidies a member, and fills in the name and the id if they are missing.
pub fn check(given: Member) -> Result<Member> {
    let (email, subject) = (given.email.trim().to_lowercase(), given.subject.trim().to_owned());
    let first =
        |choices: [String; 3]| choices.into_iter().find(|choice| !choice.is_empty()).unwrap_or_default();
    let name = first([one_line(&given.name), plain_name(&email), plain_name(&given.id)]);
    let id = first([given.id.trim().to_owned(), key(&name), String::new()]);
    let is_address =
        email.split_once('@').is_some_and(|(user, domain)| !user.is_empty() && !domain.is_empty());
    let rule = if !is_plain_text(&name, MAX_NAME_CHARS) || !name.chars().any(char::is_alphanumeric) {
        format!("a name is one line of 1 to {MAX_NAME_CHARS} visible characters, with a letter or a digit")
    } else if [&id, &email, &subject].iter().any(|field| !is_plain_id(field)) || id == "*" {
        format!(
            "an id, an email or a subject is one line of up to {MAX_ID_BYTES} bytes of visible characters"
        )
    } else if is_guest_id(&id) {
        format!("{id:?} is a guest's id, which no member can have")
    } else if !email.is_empty() && (!is_address || email.contains(' ')) {
        format!("{email:?} is not an email address")
    } else {
        return Ok(Member { id, name, email, subject, seen_subject: String::new(), ..given });
    };
    Err(Failure::invalid(rule))
}

fn one_line(text: &str) -> String {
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
