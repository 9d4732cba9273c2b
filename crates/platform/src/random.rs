//! Random ids and secrets.

pub use tabwire_crypto::is_id;
use tabwire_crypto::{ALPHABET, random_id};

use crate::clock::now_ms;

const TIME_LENGTH: usize = 9;

/// `prefix`, then `length` characters of five random bits each.
pub fn id(prefix: &str, length: usize) -> String {
    random_id(&mut rand::rng(), prefix, length)
}

/// The same, but it begins with the time. So later ids sort later, which keeps an index of them cheap.
pub fn rising_id(prefix: &str, length: usize) -> String {
    let now = now_ms();
    let time = (0..TIME_LENGTH).rev().map(|place| char::from(ALPHABET[(now >> (5 * place)) as usize % 32]));
    id(&prefix.chars().chain(time).collect::<String>(), length - TIME_LENGTH)
}
