//! How a client that has only the MCP URL finds the rest: RFC 9728 and RFC 8414.

use axum::{Json, Router, routing::get};
use serde_json::{Value, json};
use tabwire_tenancy::TenantContext;

use super::request::{issuer, resource};
use crate::oauth::clients::AUTH_METHODS;

pub fn routes(takes_documents: bool) -> Router {
    let server = move |context| authorization_server(context, takes_documents);
    ["", "/t/{tenant}"].into_iter().fold(Router::new(), |routes, base| {
        routes
            .route(&format!("/.well-known/oauth-protected-resource{base}"), get(protected_resource))
            .route(&format!("/.well-known/oauth-protected-resource{base}/mcp"), get(protected_resource))
            .route(&format!("/.well-known/oauth-authorization-server{base}"), get(server))
    })
}

async fn protected_resource(context: TenantContext) -> Json<Value> {
    Json(json!({
        "resource": resource(&context),
        "resource_name": "Tabwire",
        "authorization_servers": [issuer(&context)],
        "bearer_methods_supported": ["header"],
    }))
}

async fn authorization_server(context: TenantContext, takes_documents: bool) -> Json<Value> {
    Json(json!({
        "issuer": issuer(&context),
        "authorization_endpoint": context.url("/oauth/authorize"),
        "token_endpoint": context.url("/oauth/token"),
        "registration_endpoint": context.url("/oauth/register"),
        "revocation_endpoint": context.url("/oauth/revoke"),
        "response_types_supported": ["code"],
        "response_modes_supported": ["query"],
        "grant_types_supported": ["authorization_code", "refresh_token"],
        "code_challenge_methods_supported": ["S256"],
        "token_endpoint_auth_methods_supported": AUTH_METHODS,
        "revocation_endpoint_auth_methods_supported": AUTH_METHODS,
        "client_id_metadata_document_supported": takes_documents,
        "authorization_response_iss_parameter_supported": true,
    }))
}
