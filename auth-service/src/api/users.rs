//! What a back end does to one of its users. A user whom the relay has never seen is no error.

use axum::{Json, extract::Path, http::StatusCode};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{backend::Backend, error::ApiError};
use crate::{
    members::{app_users, owner},
    time::rfc_3339,
    tokens::{
        self,
        listing::{self, Client},
    },
};

type Result<T> = std::result::Result<T, ApiError>;

#[derive(Deserialize)]
pub struct UserPath {
    sub: String,
}

#[derive(Deserialize)]
pub struct ClientPath {
    sub: String,
    id: String,
}

pub async fn list_clients(backend: Backend, Path(UserPath { sub }): Path<UserPath>) -> Result<Json<Value>> {
    let user = backend.user(&sub).await?;
    let clients = listing::clients_of(&backend.components.store, &backend.tenant, &user).await?;
    Ok(Json(json!({"clients": clients.into_iter().map(describe).collect::<Vec<_>>()})))
}

pub async fn revoke_client(
    backend: Backend,
    Path(ClientPath { sub, id }): Path<ClientPath>,
) -> Result<StatusCode> {
    let user = backend.user(&sub).await?;
    let mut tx = backend.begin().await?;
    owner::protect(&mut tx, &id).await?;
    if tokens::revoke_client_of(&mut tx, &user, &id).await? == 0 {
        return Err(ApiError::new(StatusCode::NOT_FOUND, "This user has no client with that id."));
    }
    tx.commit().await?;
    Ok(StatusCode::NO_CONTENT)
}

pub async fn sign_out(backend: Backend, Path(UserPath { sub }): Path<UserPath>) -> Result<Json<Value>> {
    let user = backend.user(&sub).await?;
    let mut tx = backend.begin().await?;
    owner::protect(&mut tx, &user).await?;
    let revoked = tokens::revoke_all_of(&mut tx, &[user]).await?;
    tx.commit().await?;
    Ok(Json(json!({"revoked": revoked})))
}

pub async fn remove(backend: Backend, Path(UserPath { sub }): Path<UserPath>) -> Result<StatusCode> {
    backend.check_subject(&sub).await?;
    let mut tx = backend.begin().await?;
    app_users::remove(&mut tx, &sub, backend.components.settings.members_file.is_some()).await?;
    tx.commit().await?;
    Ok(StatusCode::NO_CONTENT)
}

pub async fn restore(backend: Backend, Path(UserPath { sub }): Path<UserPath>) -> Result<StatusCode> {
    backend.check_subject(&sub).await?;
    let mut tx = backend.begin().await?;
    app_users::restore(&mut tx, &sub).await?;
    tx.commit().await?;
    Ok(StatusCode::NO_CONTENT)
}

fn describe(Client { token, refreshed_at_ms }: Client) -> Value {
    json!({
        "id": token.id.as_str(),
        "kind": if token.client_name.is_some() { "oauth" } else { "bearer" },
        "name": token.client_name,
        "createdAt": rfc_3339(token.created_at_ms),
        "lastSeenAt": refreshed_at_ms.map(rfc_3339),
        "expiresAt": token.expires_at_ms.map(rfc_3339),
    })
}
