//! OpenID Connect Back-Channel Logout: the provider ends someone's browsers and clients here.

use anyhow::{Context as _, ensure};
use axum::{Form, extract::rejection::FormRejection, http::StatusCode, response::Response};
use serde::Deserialize;
use serde_json::{Value, json};
use tabwire_platform::clock::now_ms;

use super::request::OAuthRequest;
use crate::{
    members::admission::PROVIDER_ACTOR,
    oauth::error::{OAuthError, refuse, uncached},
    once,
    provider::{Claims, Client, text},
    time::HOUR_MS,
    tokens,
};

const EVENT: &str = "http://schemas.openid.net/event/backchannel-logout";
/// How far a token's `iat` may be from now, either way.
const MAX_AGE_MS: u64 = HOUR_MS;

#[derive(Deserialize)]
pub struct Parameters {
    logout_token: String,
}

/// These keep an ID token, which is signed in the same way, from passing for one.
fn check(claims: Claims) -> anyhow::Result<Claims> {
    let event = claims.get("events").and_then(|events| events.get(EVENT));
    ensure!(event.is_some_and(Value::is_object), "its `events` has no logout");
    ensure!(!claims.contains_key("nonce"), "it has a `nonce`");
    ensure!(
        ["sub", "sid"].iter().any(|name| !text(&claims, name).is_empty()),
        "it has no `sub` and no `sid`"
    );
    let issued_at = claims.get("iat").and_then(Value::as_f64).context("it has no `iat`")?;
    ensure!(
        now_ms().abs_diff((issued_at * 1_000.0) as u64) < MAX_AGE_MS,
        "its `iat` is over an hour from now"
    );
    Ok(claims)
}

pub async fn log_out(
    OAuthRequest { server, tenant, .. }: OAuthRequest,
    posted: Result<Form<Parameters>, FormRejection>,
) -> Result<Response, OAuthError> {
    let Form(Parameters { logout_token }) =
        posted.or_else(|rejection| refuse("invalid_request", rejection.body_text()))?;
    let Some(provider) = server.tenants.provider(&tenant).await? else {
        return refuse("invalid_request", "This tenant has no identity provider.");
    };
    let read = async {
        check(Client::discover(&server.fetcher, &provider).await?.verify(&logout_token, &[]).await?)
    };
    let claims = read.await.or_else(|error| {
        tracing::warn!(tenant = tenant.as_str(), "refused a logout token: {:.500}", format!("{error:#}"));
        refuse(
            "invalid_request",
            "The logout token cannot be verified. The relay's log tells its operator why.",
        )
    })?;

    let mut tx = server.store.begin_revision(&tenant, PROVIDER_ACTOR).await?;
    // A replayed token must not end what was signed in since.
    if once::spend(&mut tx, &json!(claims).to_string(), now_ms() + 2 * MAX_AGE_MS).await? {
        let delete = tx.query(
            "DELETE FROM auth_tokens WHERE tenant = $1 AND token_id IN (
                 SELECT token_id FROM auth_tokens WHERE tenant = $1 AND provider_session = NULLIF($3, '')
                     AND $2 IN ('', provider_subject)
                 UNION SELECT token_id FROM auth_tokens WHERE tenant = $1 AND provider_subject = NULLIF($2, '')
                     AND '' IN ($3, provider_session)) RETURNING *",
        );
        let [subject, session] = ["sub", "sid"].map(|name| text(&claims, name).replace('\0', ""));
        let ended = delete.bind(subject).bind(session).fetch_all(tx.connection()).await?;
        tokens::record_revoked(&mut tx, &ended, "provider_signed_out")?;
    }
    tx.commit().await?;
    Ok(uncached(StatusCode::OK, json!({})))
}
