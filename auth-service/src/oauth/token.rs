//! The token and revocation endpoints.

use axum::{
    Form,
    extract::{State, rejection::FormRejection},
    http::{HeaderMap, StatusCode, header},
    response::Response,
};
use base64::{Engine as _, prelude::BASE64_STANDARD};
use serde::Deserialize;
use serde_json::json;
use tabwire_platform::{clock::now_ms, hex_digest, random};
use tabwire_tenancy::TenantContext;

use super::{
    Server, Shared,
    access_token::{self, Claims},
    documents::document_url,
    error::{OAuthError, refuse, uncached},
    grants::{Granted, family},
    names_own_resource, resource,
};
use crate::{keys::Purpose, tokens::By};

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Parameters {
    client_id: String,
    client_secret: String,
    grant_type: String,
    code: String,
    code_verifier: String,
    redirect_uri: String,
    refresh_token: String,
    resource: String,
    /// The one to revoke.
    token: String,
}

type Posted = Result<Form<Parameters>, FormRejection>;

/// The relay's own ids and secrets have nothing in them that needs escaping.
fn basic_credentials(headers: &HeaderMap) -> Option<(String, String)> {
    let (_, encoded) = headers.get(header::AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
    let decoded = String::from_utf8(BASE64_STANDARD.decode(encoded).ok()?).ok()?;
    decoded.split_once(':').map(|(id, secret)| (id.into(), secret.into()))
}

impl Server {
    async fn authenticate(
        &self,
        site: &TenantContext,
        headers: &HeaderMap,
        posted: Posted,
    ) -> Result<Parameters, OAuthError> {
        let Form(mut given) = posted.or_else(|rejection| refuse("invalid_request", rejection.body_text()))?;
        if let Some(credentials) = basic_credentials(headers) {
            (given.client_id, given.client_secret) = credentials;
        }
        if document_url(&given.client_id).is_none() {
            let expected = self.registered_client(site.name(), &given.client_id).await?.secret_digest;
            if !expected.is_empty() && expected != hex_digest(&given.client_secret) {
                return refuse("invalid_client", "The client's secret is wrong.");
            }
        }
        Ok(given)
    }
}

pub async fn exchange(
    State(server): Shared,
    site: TenantContext,
    headers: HeaderMap,
    posted: Posted,
) -> Result<Response, OAuthError> {
    let given = server.authenticate(&site, &headers, posted).await?;
    if !names_own_resource(&site, &given.resource) {
        return refuse("invalid_target", "The resource is not this tenant's MCP URL.");
    }
    // Read first, so that nothing can fail once the code or the refresh token is spent.
    let keys = server.core.keys(Purpose::AccessTokens).await?;
    let Granted { token, refresh_token } = match &*given.grant_type {
        "authorization_code" => {
            server
                .redeem_code(&site, &given.client_id, &given.code, &given.code_verifier, &given.redirect_uri)
                .await?
        }
        "refresh_token" => server.refresh(&site, &given.client_id, &given.refresh_token).await?,
        _ => {
            return refuse(
                "unsupported_grant_type",
                "The grant_type must be authorization_code or refresh_token.",
            );
        }
    };
    let (now, life) = (now_ms() / 1_000, u64::from(server.core.settings.access_token_seconds.get()));
    let claims = Claims {
        iss: site.url(""),
        aud: resource(&site),
        exp: (now + life).min(token.expires_at_ms().div_ceil(1_000)),
        sub: token.user.unwrap_or_default().id,
        client_id: given.client_id,
        sid: token.id,
        jti: random::id("", 20),
        iat: now,
    };
    let seconds = claims.exp.saturating_sub(now);
    let tokens = json!({
        "access_token": access_token::sign(&claims, &keys)?,
        "token_type": "Bearer",
        // A little early, since some clients use a token to its last moment, and sign in anew at a 401.
        "expires_in": seconds - (seconds / 10).min(30),
        "refresh_token": refresh_token,
    });
    metrics::counter!("tabwire_oauth_tokens_total").increment(1);
    Ok(uncached(StatusCode::OK, tokens))
}

/// Either kind of token ends the whole sign-in. An unknown one is no error, by RFC 7009.
pub async fn revoke(
    State(server): Shared,
    site: TenantContext,
    headers: HeaderMap,
    posted: Posted,
) -> Result<(), OAuthError> {
    let given = server.authenticate(&site, &headers, posted).await?;
    let claims =
        access_token::read(&given.token, &server.core.keys(Purpose::AccessTokens).await?, &resource(&site));
    let by = claims.as_ref().map_or(By::Secret(family(&given.token)), |claims| By::Id(&claims.sid));
    Ok(server.revoke_grant(&site, &given.client_id, by).await?)
}
