//! Which page each of a browser's last invites led to. A spent invite no longer says, and its guest may open it again.

use std::time::Duration;

use axum::http::HeaderMap;
use tabwire_platform::hex_digest;
use tabwire_tenancy::TenantContext;
use tabwire_web::cookies::{self, SetCookie};

use crate::join::joining::plain;

const COOKIE: &str = "invites";
const LIFE: Duration = Duration::from_secs(24 * 60 * 60);
const MAX_INVITES: usize = 10;

/// Newest first, each as `key:page`. It is only a hint: the room says who has a seat.
pub struct Seen(String);

fn key(secret: &str) -> String {
    format!("{:.12}:", hex_digest(secret))
}

impl Seen {
    pub fn read(site: &TenantContext, headers: &HeaderMap) -> Self {
        Self(cookies::read(site, headers, COOKIE).unwrap_or_default())
    }

    pub fn page_of(&self, secret: &str) -> Option<String> {
        let key = key(secret);
        self.0.split('.').find_map(|entry| entry.strip_prefix(&key)).map(plain)
    }

    pub fn add(&self, site: &TenantContext, secret: &str, page_id: &str) -> SetCookie {
        let newest = key(secret) + page_id;
        let is_other = |entry: &&str| {
            *entry != newest && !entry.is_empty() && entry.bytes().all(|byte| byte.is_ascii_graphic())
        };
        let entries: Vec<_> =
            [&*newest].into_iter().chain(self.0.split('.').filter(is_other)).take(MAX_INVITES).collect();
        cookies::set(site, COOKIE, &entries.join("."), LIFE)
    }
}
