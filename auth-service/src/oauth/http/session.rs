//! A browser's session with the relay, and where a browser goes once it has one.

use std::time::Duration;

use axum::response::{IntoResponse as _, Redirect, Response};
use tabwire_platform::text::trimmed;
use tabwire_proto::auth::token::Kind;
use tabwire_web::cookies::{self, SetCookie};

use super::{
    pending::Next,
    request::{OAuthRequest, issuer, resource},
};
use crate::{
    error::Result,
    oauth::authorization::Authorization,
    tokens::{self, By, Principal, ValidToken},
};

/// While a browser has this, the provider is told to ask who is there.
const SWITCH_COOKIE: &str = "switch";
/// To outlast the provider's own session.
const SWITCH_LIFETIME: Duration = Duration::from_secs(90 * 24 * 60 * 60);

pub async fn current(request: &OAuthRequest) -> Result<Option<ValidToken>> {
    let Some(secret) = request.cookie(cookies::SESSION) else { return Ok(None) };
    tokens::find(&request.server.store.pool, &request.tenant, Kind::Browser, By::Secret(&secret)).await
}

/// Whose bearer token someone typed.
pub async fn check_token(request: &OAuthRequest, typed: &str) -> Result<Option<Principal>> {
    let secret = trimmed(typed).to_lowercase();
    let found = tokens::find(&request.server.store.pool, &request.tenant, Kind::Bearer, By::Secret(&secret));
    Ok(found.await?.map(|valid| valid.principal))
}

/// Signs the browser in, and sends it on. `provider_token` is the provider's refresh token, if it gave one.
pub async fn start(
    request: &OAuthRequest,
    next: &Next,
    principal: &Principal,
    provider_token: Option<&str>,
) -> Result<Response> {
    let OAuthRequest { server, context, tenant, .. } = request;
    let mut tx = server.store.begin(tenant).await?;
    let cookie = tokens::sign_in_browser(&mut tx, principal).await?;
    tx.commit().await?;
    let redirect = match next {
        Next::Allow(authorization) => allow(request, authorization, principal, provider_token).await?,
        Next::Visit(route) => Redirect::to(&context.path(route)),
        Next::Join(invite) => Redirect::to(&context.path(&format!("/i#{invite}"))),
    };
    Ok((cookies::sign_in(context, &cookie), redirect).into_response())
}

/// Nobody caches a browser's session, so this is no revision.
pub async fn end(request: &OAuthRequest, session: &ValidToken) -> Result<()> {
    let mut tx = request.server.store.begin(&request.tenant).await?;
    tokens::revoke(&mut tx, &session.token.id, "signed_out").await?;
    tx.commit().await
}

/// Back to the client, with an authorization code.
pub async fn allow(
    OAuthRequest { server, context, tenant, .. }: &OAuthRequest,
    authorization: &Authorization,
    principal: &Principal,
    provider_token: Option<&str>,
) -> Result<Redirect> {
    let resource = resource(context);
    let code = server.grants.issue_code(tenant, &resource, authorization, principal, provider_token).await?;
    Ok(Redirect::to(&authorization.response_url(&issuer(context), &[("code", &code)])))
}

/// Back to the client, without one.
pub fn deny(request: &OAuthRequest, authorization: &Authorization) -> Redirect {
    Redirect::to(&authorization.response_url(&issuer(&request.context), &[("error", "access_denied")]))
}

/// Whether the provider said who this is, and so can say who is there now.
pub fn came_by_provider(request: &OAuthRequest, principal: &Principal) -> bool {
    let guests_use_provider = request.context.tenant.view.guests_use_provider;
    principal.bearer.is_none() && (!principal.member.is_guest() || guests_use_provider)
}

pub fn is_switching(request: &OAuthRequest) -> bool {
    request.cookie(SWITCH_COOKIE).is_some()
}

pub fn set_switching(request: &OAuthRequest, is_switching: bool) -> SetCookie {
    let lifetime = if is_switching { SWITCH_LIFETIME } else { Duration::ZERO };
    cookies::set(&request.context, SWITCH_COOKIE, "1", lifetime)
}
