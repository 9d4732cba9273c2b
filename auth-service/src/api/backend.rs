//! Lets in a request that has one of its tenant's keys.

use std::{hash::Hash, net::IpAddr, sync::Arc};

use axum::{
    extract::FromRequestParts,
    http::{HeaderMap, StatusCode, header, request::Parts},
};
use tabwire_ids::{TenantId, UserId};
use tabwire_platform::rate::PerMinute;
use tabwire_tenancy::TenantContext;

use super::error::ApiError;
use crate::{
    components::Components, members::app_users, model::names, store::Transaction, tenants::api_keys,
};

/// The audit log's actor for a change through the API.
const ACTOR: &str = "(api)";

pub struct Api {
    components: Arc<Components>,
    /// Counts requests without a valid key too, so those cannot use up the tenant's own limit.
    by_address: PerMinute<(TenantId, IpAddr)>,
    by_tenant: PerMinute<TenantId>,
}

/// A tenant's back end, as one request has shown it to be.
pub struct Backend {
    pub components: Arc<Components>,
    pub tenant: TenantId,
    has_login_url: bool,
}

impl Api {
    pub fn new(components: Arc<Components>) -> Self {
        let limit = components.settings.max_sign_ins_per_address;
        Self { components, by_address: PerMinute::new(limit), by_tenant: PerMinute::new(limit) }
    }
}

impl FromRequestParts<Arc<Api>> for Backend {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, api: &Arc<Api>) -> Result<Self, ApiError> {
        let context = TenantContext::from_request_parts(parts, api).await;
        let context = context.map_err(|status| ApiError::new(status, "The request has no tenant."))?;
        let tenant = TenantId::new(context.name());
        count(&api.by_address, (tenant.clone(), context.address))?;
        let refused = |message| ApiError::new(StatusCode::UNAUTHORIZED, message);
        let key = bearer(&parts.headers)
            .ok_or_else(|| refused("Send one of the tenant's `api_keys`, as `Authorization: Bearer KEY`."))?;
        let settings = api.components.tenants.get(&tenant).await?.settings;
        if !api_keys::accepts(&settings, key) {
            return Err(refused("That key is not one of this tenant's `api_keys`."));
        }
        count(&api.by_tenant, tenant.clone())?;
        Ok(Self { components: api.components.clone(), tenant, has_login_url: !settings.login_url.is_empty() })
    }
}

impl Backend {
    /// Begins a change, which the audit log ascribes to the API.
    pub async fn begin(&self) -> Result<Transaction, ApiError> {
        Ok(self.components.store.begin_revision(&self.tenant, ACTOR).await?)
    }

    /// The member id of the user whom the back end's tokens name as `sub`.
    pub async fn user(&self, sub: &str) -> Result<UserId, ApiError> {
        self.check_subject(sub).await?;
        Ok(app_users::id_of(&self.components.store, &self.tenant, sub).await?)
    }

    /// What a back end does for one of its users must not reach a member as whom that user cannot sign in.
    pub async fn check_subject(&self, sub: &str) -> Result<(), ApiError> {
        if !names::is_subject(sub) {
            let message = "A user's sub is 1 to 255 bytes of visible text, and neither * nor a guest's id.";
            return Err(ApiError::invalid(message));
        }
        if self.has_login_url && app_users::is_taken(&self.components.store, &self.tenant, sub).await? {
            let message = "A member has this sub as their id, but is not listed with it as their subject.";
            return Err(ApiError::new(StatusCode::CONFLICT, message));
        }
        Ok(())
    }
}

fn bearer(headers: &HeaderMap) -> Option<&str> {
    let (scheme, key) = headers.get(header::AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
    if scheme.eq_ignore_ascii_case("bearer") { Some(key.trim()) } else { None }
}

fn count<Key: Clone + Eq + Hash>(rate: &PerMinute<Key>, key: Key) -> Result<(), ApiError> {
    rate.check(|| key).map_err(|over| {
        let seconds = over.retry_after_ms.div_ceil(1_000).max(1);
        let message = format!(
            "The limit is {} requests a minute (MAX_SIGN_INS_PER_ADDRESS). Try again in {seconds} s.",
            over.limit
        );
        ApiError::new(StatusCode::TOO_MANY_REQUESTS, message).retry_after(seconds)
    })
}
