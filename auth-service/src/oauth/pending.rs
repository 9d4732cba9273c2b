//! Browsers that are away at the provider. Each sign-in travels in a sealed cookie of its own, so that any
//! replica can take it back, and two tabs do not disturb each other.

use std::{cmp::Reverse, time::Duration};

use axum::{
    http::HeaderMap,
    response::{AppendHeaders, IntoResponseParts},
};
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use tabwire_platform::clock::now_ms;
use tabwire_tenancy::TenantContext;
use tabwire_web::cookies::{self, SetCookie};

use super::{
    Server,
    authorize::Authorization,
    provider::{Attempt, Callback},
};

const COOKIE_PREFIX: &str = "sign-in.";
const LIFE: Duration = Duration::from_secs(600);
/// Of all of them together. Proxies refuse a header of over 8 KiB.
const MAX_BYTES: usize = 6_000;

/// What a sign-in is for.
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

fn sealing_context(site: &TenantContext) -> String {
    format!("sign-in {}", site.name())
}

/// Removes the cookie of the sign-in with this state.
pub fn forget(site: &TenantContext, state: &str) -> SetCookie {
    cookies::set(site, &[COOKIE_PREFIX, state].concat(), "", Duration::ZERO)
}

impl Server {
    /// For a browser to bring back within ten minutes.
    pub fn seal(&self, site: &TenantContext, value: &impl Serialize) -> String {
        let json = serde_json::json!([now_ms() + LIFE.as_millis() as u64, value]);
        self.core.keyring.seal(&sealing_context(site), json.to_string().as_bytes())
    }

    /// Also returns when it expires.
    pub fn unseal<T: DeserializeOwned>(&self, site: &TenantContext, sealed: &str) -> Option<(u64, T)> {
        let json = self.core.keyring.open(&sealing_context(site), sealed).ok()?;
        serde_json::from_slice(&json).ok().filter(|(expires_at_ms, _)| now_ms() < *expires_at_ms)
    }

    /// Sets its cookie, and removes the oldest others that no longer fit.
    pub fn remember(
        &self,
        site: &TenantContext,
        headers: &HeaderMap,
        pending: &Pending,
    ) -> impl IntoResponseParts + use<> {
        let (name, sealed) = ([COOKIE_PREFIX, &pending.attempt.state].concat(), self.seal(site, pending));
        let mut others: Vec<_> = cookies::read_all(site, headers, COOKIE_PREFIX)
            .filter_map(|sealed| Some((self.unseal::<Pending>(site, &sealed)?, sealed.len())))
            .collect();
        others.sort_by_key(|((expires_at_ms, _), _)| Reverse(*expires_at_ms));
        let (mut lines, mut bytes) = (cookies::set(site, &name, &sealed, LIFE).0.to_vec(), sealed.len());
        for ((_, other), length) in others {
            bytes += length;
            if bytes > MAX_BYTES {
                lines.extend(forget(site, &other.attempt.state).0);
            }
        }
        AppendHeaders(lines)
    }

    pub fn recall(&self, site: &TenantContext, headers: &HeaderMap, answer: &Callback) -> Option<Pending> {
        let sealed = cookies::read(site, headers, &[COOKIE_PREFIX, &answer.state].concat())?;
        let (_, pending) = self.unseal::<Pending>(site, &sealed)?;
        pending.attempt.is_answered_by(answer).then_some(pending)
    }
}
