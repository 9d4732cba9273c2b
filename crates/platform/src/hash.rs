//! Digests.

use sha2::{Digest as _, Sha256};

/// The SHA-256 of a sequence of parts. Each is hashed with its length, so no two sequences collide.
pub fn digest<Part: AsRef<[u8]>>(parts: impl IntoIterator<Item = Part>) -> [u8; 32] {
    let mut hasher = Sha256::new();
    for part in parts {
        hasher.update((part.as_ref().len() as u64).to_be_bytes());
        hasher.update(part);
    }
    hasher.finalize().into()
}

/// What is stored in place of a secret.
pub fn hex_digest(secret: &str) -> String {
    hex::encode(Sha256::digest(secret))
}
