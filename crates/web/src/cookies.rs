//! Cookies. Tenants share one origin, so each has cookies of its own name.

use std::time::Duration;

use axum::{
    http::{HeaderMap, HeaderName, header},
    response::AppendHeaders,
};
use cookie::{Cookie, SameSite};
use tabwire_platform::clock::now_ms;
use tabwire_proto::auth::Secret;
use tabwire_tenancy::TenantContext;

/// Holds the secret of a signed-in browser.
pub const SESSION: &str = "session";

pub type SetCookie = AppendHeaders<[(HeaderName, String); 1]>;

/// The prefix keeps sibling domains from setting one, and only https allows it.
fn full_name(site: &TenantContext, name: &str) -> String {
    format!("{}tabwire.{}.{name}", if site.origin.is_https() { "__Host-" } else { "" }, site.name())
}

fn all(headers: &HeaderMap) -> impl Iterator<Item = Cookie<'_>> {
    let lines = headers.get_all(header::COOKIE).into_iter();
    lines.flat_map(|line| Cookie::split_parse(String::from_utf8_lossy(line.as_bytes()))).flatten()
}

pub fn read(site: &TenantContext, headers: &HeaderMap, name: &str) -> Option<String> {
    let name = full_name(site, name);
    all(headers).find(|cookie| cookie.name() == name).map(|cookie| cookie.value().to_owned())
}

/// The values of those whose names begin with `prefix`.
pub fn read_all(site: &TenantContext, headers: &HeaderMap, prefix: &str) -> impl Iterator<Item = String> {
    let prefix = full_name(site, prefix);
    all(headers)
        .filter(move |cookie| cookie.name().starts_with(&prefix))
        .map(|cookie| cookie.value().to_owned())
}

/// A lifetime of zero removes it.
pub fn set(site: &TenantContext, name: &str, value: &str, life: Duration) -> SetCookie {
    let cookie = Cookie::build((full_name(site, name), value))
        .path("/")
        .http_only(true)
        .secure(site.origin.is_https())
        .same_site(SameSite::Lax)
        .max_age(life.try_into().unwrap_or_default());
    AppendHeaders([(header::SET_COOKIE, cookie.to_string())])
}

pub fn sign_in(site: &TenantContext, session: &Secret) -> SetCookie {
    set(site, SESSION, &session.secret, Duration::from_millis(session.expires_at_ms.saturating_sub(now_ms())))
}
