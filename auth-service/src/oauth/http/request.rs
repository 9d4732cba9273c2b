//! What every handler knows of its request.

use std::{sync::Arc, time::Duration};

use axum::{
    extract::FromRequestParts,
    http::{HeaderMap, StatusCode, request::Parts},
};
use tabwire_ids::TenantId;
use tabwire_proto::auth::Tenant;
use tabwire_tenancy::TenantContext;
use tabwire_web::cookies::{self, SetCookie};
use url::Url;

use crate::{error::Error, oauth::server::OAuthServer};

pub struct OAuthRequest {
    pub server: Arc<OAuthServer>,
    pub context: TenantContext,
    pub tenant: TenantId,
    pub headers: HeaderMap,
}

impl FromRequestParts<Arc<OAuthServer>> for OAuthRequest {
    type Rejection = StatusCode;

    async fn from_request_parts(parts: &mut Parts, server: &Arc<OAuthServer>) -> Result<Self, StatusCode> {
        let context = TenantContext::from_request_parts(parts, server).await?;
        let tenant = TenantId::new(context.name());
        Ok(Self { server: server.clone(), context, tenant, headers: parts.headers.clone() })
    }
}

impl OAuthRequest {
    pub async fn settings(&self) -> Result<Tenant, Error> {
        Ok(self.server.tenants.get(&self.tenant).await?.settings)
    }

    pub fn cookie(&self, name: &str) -> Option<String> {
        cookies::read(&self.context, &self.headers, name)
    }

    pub fn remove_cookie(&self, name: &str) -> SetCookie {
        cookies::set(&self.context, name, "", Duration::ZERO)
    }

    /// A client that names no resource means this tenant's, since it asked this tenant's endpoint.
    pub fn is_own_resource(&self, given: &str) -> bool {
        let own = resource(&self.context);
        given.is_empty() || Url::parse(given).is_ok_and(|url| url.as_str().trim_end_matches('/') == own)
    }
}

pub fn issuer(context: &TenantContext) -> String {
    context.url("")
}

/// The one resource that a tenant's tokens are for.
pub fn resource(context: &TenantContext) -> String {
    context.url("/mcp")
}
