//! A browser's session with the relay, and where a browser goes once it has one.

use std::time::Duration;

use axum::{
    http::HeaderMap,
    response::{IntoResponse as _, Redirect, Response},
};
use tabwire_platform::text::trimmed;
use tabwire_proto::auth::token::Kind;
use tabwire_tenancy::TenantContext;
use tabwire_web::cookies::{self, SetCookie};

use super::{
    context::{issuer, resource, tenant_id},
    pending::Next,
};
use crate::{
    error::Result,
    oauth::{authorization::Authorization, server::OAuthServer},
    tokens::{self, By, Principal, ValidToken},
};

/// While a browser has this, the provider is told to ask who is there.
const SWITCH_COOKIE: &str = "switch";
/// To outlast the provider's own session.
const SWITCH_LIFETIME: Duration = Duration::from_secs(90 * 24 * 60 * 60);

pub async fn current(
    server: &OAuthServer,
    context: &TenantContext,
    headers: &HeaderMap,
) -> Result<Option<ValidToken>> {
    let Some(secret) = cookies::read(context, headers, cookies::SESSION) else { return Ok(None) };
    tokens::find(server.store.pool(), &tenant_id(context), Kind::Browser, By::Secret(&secret)).await
}

/// Whose bearer token someone typed.
pub async fn check_token(
    server: &OAuthServer,
    context: &TenantContext,
    typed: &str,
) -> Result<Option<Principal>> {
    let secret = trimmed(typed).to_lowercase();
    let found =
        tokens::find(server.store.pool(), &tenant_id(context), Kind::Bearer, By::Secret(&secret)).await?;
    Ok(found.map(|valid| valid.principal))
}

/// Signs the browser in, and sends it on. `provider_token` is the provider's refresh token, if it gave one.
pub async fn start(
    server: &OAuthServer,
    context: &TenantContext,
    next: &Next,
    principal: &Principal,
    provider_token: Option<&str>,
) -> Result<Response> {
    let mut tx = server.store.begin(&tenant_id(context)).await?;
    let cookie = tokens::sign_in_browser(&mut tx, principal).await?;
    tx.commit().await?;
    let redirect = match next {
        Next::Allow(authorization) => {
            allow(server, context, authorization, principal, provider_token).await?
        }
        Next::Visit(route) => Redirect::to(&context.path(route)),
        Next::Join(invite) => Redirect::to(&context.path(&format!("/i#{invite}"))),
    };
    Ok((cookies::sign_in(context, &cookie), redirect).into_response())
}

/// Nobody caches a browser's session, so this is no revision.
pub async fn end(server: &OAuthServer, context: &TenantContext, session: &ValidToken) -> Result<()> {
    let mut tx = server.store.begin(&tenant_id(context)).await?;
    tokens::revoke(&mut tx, &session.token.id, "signed_out").await?;
    tx.commit().await
}

/// Back to the client, with an authorization code.
pub async fn allow(
    server: &OAuthServer,
    context: &TenantContext,
    authorization: &Authorization,
    principal: &Principal,
    provider_token: Option<&str>,
) -> Result<Redirect> {
    let tenant = tenant_id(context);
    let code = server
        .grants
        .issue_code(&tenant, &resource(context), authorization, principal, provider_token)
        .await?;
    Ok(Redirect::to(&authorization.response_url(&issuer(context), &[("code", &code)])))
}

/// Back to the client, without one.
pub fn deny(context: &TenantContext, authorization: &Authorization) -> Redirect {
    Redirect::to(&authorization.response_url(&issuer(context), &[("error", "access_denied")]))
}

/// Whether the provider said who this is, and so can say who is there now.
pub fn came_by_provider(context: &TenantContext, principal: &Principal) -> bool {
    principal.bearer.is_none() && (!principal.member.is_guest() || context.tenant.view.guests_use_provider)
}

pub fn is_switching(context: &TenantContext, headers: &HeaderMap) -> bool {
    cookies::read(context, headers, SWITCH_COOKIE).is_some()
}

pub fn set_switching(context: &TenantContext, is_switching: bool) -> SetCookie {
    cookies::set(context, SWITCH_COOKIE, "1", if is_switching { SWITCH_LIFETIME } else { Duration::ZERO })
}
