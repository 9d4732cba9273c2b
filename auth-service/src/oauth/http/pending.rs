//! Sign-ins that wait for the provider's answer. Each travels in a sealed cookie of its own, so that any replica
//! can finish it, and two tabs do not disturb each other.

use std::{cmp::Reverse, time::Duration};

use axum::response::{AppendHeaders, IntoResponseParts};
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use tabwire_platform::clock::now_ms;
use tabwire_web::cookies;

use super::request::OAuthRequest;
use crate::{
    oauth::authorization::Authorization,
    provider::{Attempt, Callback},
};

const COOKIE_PREFIX: &str = "sign-in.";
const LIFETIME: Duration = Duration::from_secs(600);
/// Of all these cookies together. Proxies refuse a header of over 8 KiB.
const MAX_BYTES: usize = 6_000;

/// What follows a sign-in.
#[derive(Deserialize, Serialize)]
pub enum Next {
    Allow(Authorization),
    /// One of the tenant's own routes.
    Visit(String),
    /// The invite with this secret.
    Join(String),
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
        let mut others: Vec<_> = cookies::read_all(&request.context, &request.headers, COOKIE_PREFIX)
            .filter_map(|sealed| Some((unseal::<Self>(request, &sealed)?, sealed.len())))
            .collect();
        others.sort_by_key(|((expires_at_ms, _), _)| Reverse(*expires_at_ms));
        let name = cookie_name(&self.attempt.state);
        let mut lines = cookies::set(&request.context, &name, &sealed, LIFETIME).0.to_vec();
        let mut bytes = sealed.len();
        for ((_, other), length) in others {
            bytes += length;
            if bytes > MAX_BYTES {
                lines.extend(request.remove_cookie(&cookie_name(&other.attempt.state)).0);
            }
        }
        AppendHeaders(lines)
    }

    /// The one that `answer` is for.
    pub fn load(request: &OAuthRequest, answer: &Callback) -> Option<Self> {
        let (_, pending) = unseal::<Self>(request, &request.cookie(&cookie_name(&answer.state))?)?;
        if pending.attempt.is_answered_by(answer) { Some(pending) } else { None }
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

pub fn cookie_name(state: &str) -> String {
    [COOKIE_PREFIX, state].concat()
}

fn sealing_context(request: &OAuthRequest) -> String {
    format!("sign-in {}", request.tenant)
}
