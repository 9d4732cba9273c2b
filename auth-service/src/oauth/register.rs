//! Dynamic client registration, by RFC 7591. It gives a client a name, and no access.

use axum::{
    body::Bytes,
    extract::{State, rejection::BytesRejection},
    http::StatusCode,
    response::Response,
};
use serde_json::json;
use tabwire_platform::{clock::now_ms, hex_digest, random};
use tabwire_tenancy::TenantContext;

use super::{
    Shared,
    clients::{AUTH_METHODS, Metadata},
    error::{OAuthError, refuse, uncached},
};

pub async fn register(
    State(server): Shared,
    site: TenantContext,
    body: Result<Bytes, BytesRejection>,
) -> Result<Response, OAuthError> {
    let body = body.or_else(|_| {
        refuse("invalid_client_metadata", "The body broke off, or is over the limit of 16 KiB.")
    })?;
    let metadata: Metadata = serde_json::from_slice(&body)
        .or_else(|error| refuse("invalid_client_metadata", format!("The body cannot be read: {error}.")))?;
    let wanted = metadata.token_endpoint_auth_method.as_deref().unwrap_or("client_secret_basic");
    let method = AUTH_METHODS.into_iter().find(|method| *method == wanted).unwrap_or("none");
    let mut client = metadata.into_client(&server.core.settings.app_redirect_uris);
    if client.redirect_uris.is_empty() {
        return refuse(
            "invalid_redirect_uri",
            "Give a redirect URI with no fragment that is https, http on loopback, or in TABWIRE_APP_REDIRECT_URIS.",
        );
    }
    let (id, secret) = (random::id("client_", 26), (method != "none").then(|| random::id("", 52)));
    client.secret_digest = secret.as_deref().map(hex_digest).unwrap_or_default();

    let mut change = server.core.begin(site.name()).await?;
    change.put_client(&id, &client).await?;
    change.commit().await?;

    let mut registered = json!({
        "client_id": id,
        "client_id_issued_at": now_ms() / 1_000,
        "client_name": client.name,
        "redirect_uris": client.redirect_uris,
        "token_endpoint_auth_method": method,
        "grant_types": ["authorization_code", "refresh_token"],
        "response_types": ["code"],
    });
    if let Some(secret) = secret {
        (registered["client_secret"], registered["client_secret_expires_at"]) = (secret.into(), 0.into());
    }
    Ok(uncached(StatusCode::CREATED, registered))
}
