//! The keys of the back end's API. A tenant's settings hold only their digests.

use std::collections::HashMap;

use tabwire_platform::hex_digest;
use tabwire_proto::auth::Tenant;

use super::sign_in::page_token_keys;
use crate::error::{Error, Result};

const MAX_KEYS: usize = 8;
const MIN_CHARS: usize = 32;
const MAX_CHARS: usize = 512;

/// Checks the keys that a tenant declares, and returns what is stored of them.
pub fn digests(declared: &Tenant) -> Result<Vec<String>> {
    if declared.api_keys.len() > MAX_KEYS {
        return Err(Error::invalid(format!("`api_keys` has at most {MAX_KEYS} keys")));
    }
    let numbered = declared.api_keys.iter().zip(1..);
    numbered
        .map(|(key, number)| {
            digest(key.trim(), declared).map_err(|error| error.at(format!("key {number} of `api_keys`")))
        })
        .collect()
}

pub fn accepts(settings: &Tenant, key: &str) -> bool {
    settings.api_keys.contains(&hex_digest(key))
}

/// A key that two tenants had would give each one's back end the other's users.
pub fn refuse_shared(tenants: &[Tenant]) -> Result<()> {
    let mut owners = HashMap::new();
    for Tenant { name, api_keys, .. } in tenants {
        for digest in api_keys {
            if let Some(other) = owners.insert(digest, name).filter(|other| *other != name) {
                return Err(Error::invalid(format!(
                    "the tenants {other:?} and {name:?} have the same key in `api_keys`; give each its own"
                )));
            }
        }
    }
    Ok(())
}

fn digest(key: &str, declared: &Tenant) -> Result<String> {
    if !(MIN_CHARS..=MAX_CHARS).contains(&key.len()) || !key.bytes().all(|byte| byte.is_ascii_graphic()) {
        return Err(Error::invalid(format!(
            "a key has {MIN_CHARS} to {MAX_CHARS} ASCII characters and no space; `openssl rand -hex 32` makes one"
        )));
    }
    if page_token_keys(declared).iter().any(|signing_key| signing_key == key) {
        return Err(Error::invalid(
            "it also signs page tokens, so it must not travel in requests; make another",
        ));
    }
    Ok(hex_digest(key))
}
