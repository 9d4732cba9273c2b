//! Random ids and secrets.

use rand::{CryptoRng, RngExt};

use crate::clock::now_ms;

/// Crockford's base32, which leaves out the letters that are easily misread.
pub const ALPHABET: &[u8; 32] = b"0123456789abcdefghjkmnpqrstvwxyz";
const TIME_LENGTH: usize = 9;

/// `prefix`, then `length` characters of five random bits each.
pub fn id(prefix: &str, length: usize) -> String {
    id_from(&mut rand::rng(), prefix, length)
}

/// The same, but it begins with the time. So later ids sort later, which keeps an index of them cheap.
pub fn rising_id(prefix: &str, length: usize) -> String {
    let now = now_ms();
    let time = (0..TIME_LENGTH).rev().map(|place| char::from(ALPHABET[(now >> (5 * place)) as usize % 32]));
    id(&prefix.chars().chain(time).collect::<String>(), length - TIME_LENGTH)
}

pub fn id_from(rng: &mut impl CryptoRng, prefix: &str, length: usize) -> String {
    let random = (0..length).map(|_| char::from(ALPHABET[rng.random_range(0..ALPHABET.len())]));
    prefix.chars().chain(random).collect()
}

/// Whether `text` could have come from [`id`].
pub fn is_id(text: &str, prefix: &str, length: usize) -> bool {
    text.strip_prefix(prefix)
        .is_some_and(|rest| rest.len() == length && rest.bytes().all(|byte| ALPHABET.contains(&byte)))
}
