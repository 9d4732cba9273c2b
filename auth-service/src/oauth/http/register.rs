//! Dynamic client registration, by RFC 7591. It gives a client a name, and no access.

use axum::{body::Bytes, extract::rejection::BytesRejection, http::StatusCode, response::Response};
use serde_json::json;
use tabwire_platform::{clock::now_ms, random};

use super::request::OAuthRequest;
use crate::oauth::{
    clients::{AUTH_METHODS, Metadata},
    error::{OAuthError, refuse, uncached},
};

pub async fn register(
    request: OAuthRequest,
    body: Result<Bytes, BytesRejection>,
) -> Result<Response, OAuthError> {
    let body = body.or_else(|_| {
        refuse("invalid_client_metadata", "The body broke off, or is over the limit of 16 KiB.")
    })?;
    let metadata: Metadata = serde_json::from_slice(&body)
        .or_else(|error| refuse("invalid_client_metadata", format!("The body cannot be read: {error}.")))?;
    let wanted = metadata.token_endpoint_auth_method.as_deref().unwrap_or("client_secret_basic");
    let method = AUTH_METHODS.into_iter().find(|method| *method == wanted).unwrap_or("none");
    let id = random::id("client_", 26);
    let secret = if method == "none" { None } else { Some(random::id("", 52)) };
    let client = request.server.clients.register(&request.tenant, &id, metadata, secret.as_deref()).await?;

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
        registered["client_secret"] = secret.into();
        registered["client_secret_expires_at"] = 0.into();
    }
    Ok(uncached(StatusCode::CREATED, registered))
}
