//! What a change did. It crosses the redirect in a cookie that the next page clears, so no link can
//! make the console say it, and a new token is in no URL.

use std::time::Duration;

use axum::http::HeaderMap;
use base64::{Engine as _, prelude::BASE64_URL_SAFE_NO_PAD};
use maud::{Markup, Render, html};
use serde::{Deserialize, Serialize};
use tabwire_tenancy::TenantContext;
use tabwire_web::cookies::{self, SetCookie};

use crate::view::{copyable, counted, named};

const COOKIE: &str = "notice";
const COOKIE_LIFETIME: Duration = Duration::from_secs(30);

#[derive(Clone, Serialize, Deserialize)]
pub enum Notice {
    PageEnded,
    AttachmentEnded,
    OriginAdded(String),
    OriginRemoved(String),
    MemberAdded(String),
    MemberPromoted(String),
    MemberDemoted(String),
    MemberChanged(String),
    MemberRemoved(String),
    MemberRestored(String),
    TokenCreated { member: String, secret: String },
    TokenRevoked,
    LogIntact { records: u64, gaps: u64 },
}

impl Notice {
    pub fn to_cookie(&self, context: &TenantContext) -> SetCookie {
        let json = serde_json::to_vec(self).unwrap_or_default();
        cookies::set(context, COOKIE, &BASE64_URL_SAFE_NO_PAD.encode(json), COOKIE_LIFETIME)
    }

    pub fn read(context: &TenantContext, headers: &HeaderMap) -> Option<Self> {
        let json = BASE64_URL_SAFE_NO_PAD.decode(cookies::read(context, headers, COOKIE)?).ok()?;
        serde_json::from_slice(&json).ok()
    }

    pub fn clear(context: &TenantContext) -> SetCookie {
        cookies::set(context, COOKIE, "", Duration::ZERO)
    }
}

impl Render for Notice {
    fn render(&self) -> Markup {
        html! {
            div.note.good role="status" {
                @match self {
                    Self::PageEnded => "The page was ended.",
                    Self::AttachmentEnded => "The attachment was ended.",
                    Self::OriginAdded(origin) => { "Pages from " (named(origin)) " may now connect." }
                    Self::OriginRemoved(origin) => { (named(origin)) " was removed." }
                    Self::MemberAdded(member) => { (named(member)) " is now a member." }
                    Self::MemberPromoted(member) => { (named(member)) " is now an administrator." }
                    Self::MemberDemoted(member) => { (named(member)) " is no longer an administrator." }
                    Self::MemberChanged(member) => { (named(member)) " was saved." }
                    Self::MemberRestored(member) => { (named(member)) " is a member again." }
                    Self::MemberRemoved(member) => { (named(member)) " was removed." }
                    Self::TokenCreated { member, secret } => {
                        "Here is the token for " (named(member)) ". Copy it now: it will not be shown again."
                        (copyable("the token", secret))
                    }
                    Self::TokenRevoked => "The token was revoked.",
                    Self::LogIntact { records, gaps } => {
                        "The log is intact: " (counted(*records, "record")) " checked."
                        @if *gaps > 0 { " It marks " (counted(*gaps, "gap")) ", where outcomes may be missing." }
                    }
                }
            }
        }
    }
}
