//! A value that crosses the redirect after a form, in a cookie that the next page clears. So no link can
//! make a page say it, a secret is in no URL, and neither Back nor a reload shows it again.

use std::time::Duration;

use axum::http::HeaderMap;
use base64::{Engine as _, prelude::BASE64_URL_SAFE_NO_PAD};
use serde::{Serialize, de::DeserializeOwned};
use tabwire_tenancy::TenantContext;

use crate::cookies::{self, SetCookie};

/// Enough for a redirect on a slow network.
pub const BRIEFLY: Duration = Duration::from_secs(30);
/// A browser drops a cookie of over 4,096 bytes, with its name.
const MAX_BYTES: usize = 3_900;

fn encode(value: &impl Serialize) -> String {
    BASE64_URL_SAFE_NO_PAD.encode(serde_json::to_vec(value).unwrap_or_default())
}

pub fn fits(value: &impl Serialize) -> bool {
    encode(value).len() <= MAX_BYTES
}

pub fn set(site: &TenantContext, name: &str, value: &impl Serialize, life: Duration) -> SetCookie {
    cookies::set(site, name, &encode(value), life)
}

pub fn read<T: DeserializeOwned>(site: &TenantContext, headers: &HeaderMap, name: &str) -> Option<T> {
    let json = BASE64_URL_SAFE_NO_PAD.decode(cookies::read(site, headers, name)?).ok()?;
    serde_json::from_slice(&json).ok()
}

pub fn clear(site: &TenantContext, name: &str) -> SetCookie {
    cookies::set(site, name, "", Duration::ZERO)
}
