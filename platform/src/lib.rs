//! What every service needs. Nothing here knows about rooms, tools or tokens.

pub mod app_uris;
pub mod clock;
pub mod grpc;
pub mod http;
pub mod logs;
pub mod network;
pub mod operations;
pub mod origin;
pub mod presence;
pub mod random;
pub mod rate;
pub mod retry;
pub mod settings;
pub mod shutdown;
pub mod sql;

pub mod trace;
pub mod vault;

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
