//! Which page each of a browser's last invites led to. A spent invite no longer says, and its guest may open it again.

use std::time::Duration;

use axum::http::HeaderMap;
use tabwire_ids::PageId;
use tabwire_platform::hex_digest;
use tabwire_tenancy::TenantContext;
use tabwire_web::cookies::{self, SetCookie};

use crate::pages::seat;

const COOKIE: &str = "invites";
const COOKIE_TTL: Duration = Duration::from_secs(24 * 60 * 60);
const MAX_INVITES: usize = 10;

/// Newest first, each as `key:page`. It is only a hint: the room says who has a seat.
pub struct RecentInvites(String);

fn key(secret: &str) -> String {
    format!("{:.12}:", hex_digest(secret))
}

impl RecentInvites {
    pub fn read(context: &TenantContext, headers: &HeaderMap) -> Self {
        Self(cookies::read(context, headers, COOKIE).unwrap_or_default())
    }

    pub fn page_of(&self, secret: &str) -> Option<PageId> {
        let key = key(secret);
        seat::page_id(self.0.split('.').find_map(|entry| entry.strip_prefix(&key))?).ok()
    }

    pub fn add(&self, context: &TenantContext, secret: &str, page_id: &PageId) -> SetCookie {
        let newest = key(secret) + page_id.as_str();
        let is_other = |entry: &&str| {
            *entry != newest && !entry.is_empty() && entry.bytes().all(|byte| byte.is_ascii_graphic())
        };
        let entries: Vec<_> =
            [&*newest].into_iter().chain(self.0.split('.').filter(is_other)).take(MAX_INVITES).collect();
        cookies::set(context, COOKIE, &entries.join("."), COOKIE_TTL)
    }
}
