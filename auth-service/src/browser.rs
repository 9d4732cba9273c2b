//! Who is at a browser, as its cookies tell.

use std::time::Duration;

use axum::http::HeaderMap;
use tabwire_ids::TenantId;
use tabwire_proto::auth::token::Kind;
use tabwire_tenancy::TenantContext;
use tabwire_web::cookies::{self, SetCookie};
use url::form_urlencoded::byte_serialize;

use crate::{
    error::Result,
    store::Store,
    tokens::{self, By, ValidToken},
};

/// The member's own page.
pub const ACCOUNT_ROUTE: &str = "/account";
/// Lasts over one redirect to that page, and spares it from asking the app who is there. It proves nothing.
const CONFIRMED_COOKIE: &str = "confirmed";
const CONFIRMED_LIFETIME: Duration = Duration::from_secs(30);

pub async fn session(
    store: &Store,
    context: &TenantContext,
    headers: &HeaderMap,
) -> Result<Option<ValidToken>> {
    let Some(secret) = cookies::read(context, headers, cookies::SESSION) else { return Ok(None) };
    tokens::find(&store.pool, &TenantId::new(context.name()), Kind::Browser, By::Secret(&secret)).await
}

/// Where a browser signs in, to go on to the tenant's route `then`.
pub fn sign_in_route(then: &str) -> String {
    format!("/oauth/sign-in?then={}", byte_serialize(then.as_bytes()).collect::<String>())
}

pub fn is_confirmed(context: &TenantContext, headers: &HeaderMap) -> bool {
    cookies::read(context, headers, CONFIRMED_COOKIE).is_some()
}

pub fn set_confirmed(context: &TenantContext, is_confirmed: bool) -> SetCookie {
    cookies::set(
        context,
        CONFIRMED_COOKIE,
        "1",
        if is_confirmed { CONFIRMED_LIFETIME } else { Duration::ZERO },
    )
}
