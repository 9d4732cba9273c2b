//! How a client that has only the MCP URL finds the rest: RFC 9728 and RFC 8414.

use axum::{Json, Router, routing::get};
use serde_json::{Value, json};
use tabwire_tenancy::TenantContext;

use super::{clients::AUTH_METHODS, resource};

pub fn routes(takes_documents: bool) -> Router {
    let server = move |site| authorization_server(site, takes_documents);
    ["", "/t/{tenant}"].into_iter().fold(Router::new(), |routes, base| {
        routes
            .route(&format!("/.well-known/oauth-protected-resource{base}"), get(protected_resource))
            .route(&format!("/.well-known/oauth-protected-resource{base}/mcp"), get(protected_resource))
            .route(&format!("/.well-known/oauth-authorization-server{base}"), get(server))
    })
}

async fn protected_resource(site: TenantContext) -> Json<Value> {
    Json(json!({
        "resource": resource(&site),
        "resource_name": "Tabwire",
        "authorization_servers": [site.url("")],
        "bearer_methods_supported": ["header"],
    }))
}

async fn authorization_server(site: TenantContext, takes_documents: bool) -> Json<Value> {
    Json(json!({
        "issuer": site.url(""),
        "authorization_endpoint": site.url("/oauth/authorize"),
        "token_endpoint": site.url("/oauth/token"),
        "registration_endpoint": site.url("/oauth/register"),
        "revocation_endpoint": site.url("/oauth/revoke"),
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
