//! Sign-ins that wait for the provider's or the app's answer. Each travels in a sealed cookie of its own, so that
//! any replica can finish it, and two tabs do not disturb each other.

use std::{cmp::Reverse, time::Duration};

use axum::response::{AppendHeaders, IntoResponseParts};
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use tabwire_platform::clock::now_ms;
use tabwire_web::cookies::{self, SetCookie};

use super::{next::Next, request::OAuthRequest};
use crate::provider;

const COOKIE_PREFIX: &str = "sign-in.";
const LIFETIME: Duration = Duration::from_secs(600);
/// Of all these cookies together. Proxies refuse a header of over 8 KiB.
const MAX_BYTES: usize = 6_000;

#[derive(Deserialize, Serialize)]
pub enum Attempt {
    AtProvider(provider::Attempt),
    AtApp { state: String },
}

#[derive(Deserialize, Serialize)]
pub struct Pending {
    pub attempt: Attempt,
    pub next: Next,
}

impl Pending {
    /// Sets its cookie, and removes the oldest others that no longer fit.
    pub fn save(&self, request: &OAuthRequest) -> impl IntoResponseParts + use<> {
        let sealed = seal(request, self);
        let mut lines =
            cookies::set(&request.context, &cookie_name(self.state()), &sealed, LIFETIME).0.to_vec();
        let mut bytes = sealed.len();
        for (other, length) in Self::newest_first(request) {
            bytes += length;
            if bytes > MAX_BYTES {
                lines.extend(other.remove(request).0);
            }
        }
        AppendHeaders(lines)
    }

    pub fn load(request: &OAuthRequest, state: &str) -> Option<Self> {
        let (_, pending) = unseal::<Self>(request, &request.cookie(&cookie_name(state))?)?;
        if pending.state() == state { Some(pending) } else { None }
    }

    pub fn newest(request: &OAuthRequest) -> Option<Self> {
        Self::newest_first(request).next().map(|(pending, _)| pending)
    }

    pub fn remove(&self, request: &OAuthRequest) -> SetCookie {
        request.remove_cookie(&cookie_name(self.state()))
    }

    fn state(&self) -> &str {
        match &self.attempt {
            Attempt::AtProvider(attempt) => &attempt.state,
            Attempt::AtApp { state } => state,
        }
    }

    /// Each with the length of its cookie.
    fn newest_first(request: &OAuthRequest) -> impl Iterator<Item = (Self, usize)> {
        let mut all: Vec<_> = cookies::read_all(&request.context, &request.headers, COOKIE_PREFIX)
            .filter_map(|sealed| Some((unseal::<Self>(request, &sealed)?, sealed.len())))
            .collect();
        all.sort_by_key(|((expires_at_ms, _), _)| Reverse(*expires_at_ms));
        all.into_iter().map(|((_, pending), length)| (pending, length))
    }
}

/// For a browser to bring back within ten minutes.
pub fn seal(request: &OAuthRequest, value: &impl Serialize) -> String {
    let json = serde_json::json!([now_ms() + LIFETIME.as_millis() as u64, value]);
    request.server.keyring.seal(&sealing_context(request), json.to_string().as_bytes())
}

/// Also returns when it expires.
pub fn unseal<T: DeserializeOwned>(request: &OAuthRequest, sealed: &str) -> Option<(u64, T)> {
    let json = request.server.keyring.open(&sealing_context(request), sealed).ok()?;
    let (expires_at_ms, value) = serde_json::from_slice(&json).ok()?;
    if now_ms() < expires_at_ms { Some((expires_at_ms, value)) } else { None }
}

fn cookie_name(state: &str) -> String {
    [COOKIE_PREFIX, state].concat()
}

fn sealing_context(request: &OAuthRequest) -> String {
    format!("sign-in {}", request.tenant)
}
