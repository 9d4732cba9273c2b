//! The last invites that a browser opened. Their secrets are in a cookie, so that the page of an invite has an
//! address without one. A spent invite no longer says which page it led to, so that is kept too.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use tabwire_ids::PageId;
use tabwire_platform::hex_digest;
use tabwire_web::{cookies::SetCookie, flash};

use crate::pages::visit::{INVITE_ROUTE, Visit};

const COOKIE: &str = "invites";
const COOKIE_TTL: Duration = Duration::from_secs(24 * 60 * 60);
const MAX_INVITES: usize = 10;

#[derive(Clone, Serialize, Deserialize)]
pub struct Opened {
    pub secret: String,
    /// Empty until the invite has been found. It is only a hint: the room says who has a seat.
    page: String,
}

impl Opened {
    fn key(&self) -> String {
        format!("{:.12}", hex_digest(&self.secret))
    }

    /// Of the page that shows the invite to this browser.
    pub fn route(&self) -> String {
        format!("{INVITE_ROUTE}?invite={}", self.key())
    }

    pub fn page_id(&self) -> Option<PageId> {
        PageId::parse(&self.page)
    }

    pub fn leads_to(&mut self, page_id: &PageId) {
        self.page = page_id.into();
    }
}

/// Newest first.
pub struct RecentInvites(Vec<Opened>);

impl RecentInvites {
    pub fn read(visit: &Visit) -> Self {
        Self(flash::read(&visit.context, &visit.headers, COOKIE).unwrap_or_default())
    }

    /// As it is remembered, or else new.
    pub fn open(&self, secret: String) -> Opened {
        let known = self.0.iter().find(|opened| opened.secret == secret);
        known.cloned().unwrap_or(Opened { secret, page: String::new() })
    }

    pub fn with_key(&self, key: &str) -> Option<&Opened> {
        self.0.iter().find(|opened| opened.key() == key)
    }

    pub fn for_page(&self, page_id: &PageId) -> Option<&Opened> {
        self.0.iter().find(|opened| opened.page == page_id.as_str())
    }

    pub fn page_ids(&self) -> impl Iterator<Item = PageId> {
        self.0.iter().filter_map(Opened::page_id)
    }

    pub fn add(&self, visit: &Visit, newest: &Opened) -> SetCookie {
        let others = self.0.iter().filter(|opened| opened.secret != newest.secret);
        let invites: Vec<_> = [newest].into_iter().chain(others).take(MAX_INVITES).collect();
        flash::set(&visit.context, COOKIE, &invites, COOKIE_TTL)
    }
}
