//! What a change did.

use maud::{Markup, Render, html};
use serde::{Deserialize, Serialize};

use crate::view::{copyable, counted, named};

#[derive(Clone, Serialize, Deserialize)]
pub enum Notice {
    PageEnded,
    AttachmentEnded,
    OriginAdded(String),
    OriginRemoved(String),
    MemberAdded { id: String, name: String },
    MemberPromoted(String),
    MemberDemoted(String),
    MemberChanged(String),
    MemberRemoved(String),
    MemberRestored(String),
    TokenCreated { member: String, secret: String },
    TokenRevoked,
    LogIntact { records: u64, gaps: u64 },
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
                    Self::MemberAdded { name, .. } => { (named(name)) " is now a member." }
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
