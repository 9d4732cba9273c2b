//! Digests and random ids. Both are stored, so their formats must not change.

use rand::{CryptoRng, RngExt as _};
use sha2::{Digest as _, Sha256};

/// Crockford's base32, which leaves out the letters that are easily misread.
pub const ALPHABET: &[u8; 32] = b"0123456789abcdefghjkmnpqrstvwxyz";

/// `prefix`, then `length` characters of five random bits each.
pub fn random_id(rng: &mut impl CryptoRng, prefix: &str, length: usize) -> String {
    let random = (0..length).map(|_| char::from(ALPHABET[rng.random_range(0..ALPHABET.len())]));
    prefix.chars().chain(random).collect()
}

/// Whether `text` could have come from [`random_id`].
pub fn is_id(text: &str, prefix: &str, length: usize) -> bool {
    text.strip_prefix(prefix)
        .is_some_and(|rest| rest.len() == length && rest.bytes().all(|byte| ALPHABET.contains(&byte)))
}

/// SHA-256, in hex. This is what is stored in place of a secret.
pub fn hex_digest(data: &(impl AsRef<[u8]> + ?Sized)) -> String {
    hex::encode(Sha256::digest(data))
}

/// The SHA-256 of a sequence of parts. Each is hashed with its length, so no two sequences collide.
pub fn digest<Part: AsRef<[u8]>>(parts: impl IntoIterator<Item = Part>) -> [u8; 32] {
    let mut hasher = Sha256::new();
    for part in parts {
        hasher.update((part.as_ref().len() as u64).to_be_bytes());
        hasher.update(part);
    }
    hasher.finalize().into()
}
