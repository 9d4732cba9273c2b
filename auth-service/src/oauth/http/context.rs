//! What a handler derives from the request's tenant.

use std::sync::Arc;

use axum::extract::State;
use tabwire_ids::TenantId;
use tabwire_tenancy::TenantContext;
use url::Url;

use crate::oauth::server::OAuthServer;

pub type Shared = State<Arc<OAuthServer>>;

pub fn tenant_id(context: &TenantContext) -> TenantId {
    TenantId::new(context.name())
}

pub fn issuer(context: &TenantContext) -> String {
    context.url("")
}

/// The one resource that a tenant's tokens are for.
pub fn resource(context: &TenantContext) -> String {
    context.url("/mcp")
}

/// A client that names no resource means this tenant's, since it asked this tenant's endpoint.
pub fn is_own_resource(context: &TenantContext, given: &str) -> bool {
    given.is_empty()
        || Url::parse(given).is_ok_and(|url| url.as_str().trim_end_matches('/') == resource(context))
}
