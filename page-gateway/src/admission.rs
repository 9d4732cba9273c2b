//! Which pages may link: by their origin, and by the token that names their user.

use axum::http::{HeaderMap, StatusCode, header::ORIGIN};
use tabwire_proto::{
    DEFAULT_TENANT,
    auth::{PageUser, VerifyPageTokenRequest, auth_client::AuthClient},
    link::CloseCode,
    room::to_page::Close,
};
use tabwire_tenancy::TenantContext;
use tokio::sync::OwnedSemaphorePermit;
use tonic::Code;

use crate::{PageGateway, socket::close};

const MAX_TOKEN_BYTES: usize = 8 << 10;

pub type Refusal = (StatusCode, String);

impl PageGateway {
    /// Returns the page's origin.
    pub fn admit(&self, site: &TenantContext, headers: &HeaderMap) -> Result<String, Refusal> {
        let origin = headers.get(ORIGIN).and_then(|origin| origin.to_str().ok()).unwrap_or_default();
        let unavailable = |cause| Err((StatusCode::SERVICE_UNAVAILABLE, cause));
        if !self.directory.is_current() {
            unavailable("The relay cannot check origins just now. Try again.\n".into())
        } else if !site.tenant.origins.allows(origin) {
            let list = if site.name() == DEFAULT_TENANT {
                "TABWIRE_ALLOWED_ORIGINS"
            } else {
                "the tenant's origins"
            };
            tracing::warn!(
                tenant = site.name(),
                "refused a page from the origin {origin:.100}, which is not in {list}"
            );
            Err((StatusCode::FORBIDDEN, format!("This page's origin is not allowed. Add it to {list}.\n")))
        } else if self.page_places.available_permits() == 0 {
            unavailable(format!("The relay is {}.\n", self.at_its_limit()))
        } else {
            Ok(origin.to_owned())
        }
    }

    pub fn take_place(&self) -> Result<OwnedSemaphorePermit, Close> {
        let full = |_| close(CloseCode::Unavailable, format!("the relay is {}", self.at_its_limit()));
        self.page_places.clone().try_acquire_owned().map_err(full)
    }

    fn at_its_limit(&self) -> String {
        format!("at its limit of {} pages (MAX_PAGES)", self.max_pages)
    }

    pub async fn page_user(
        &self,
        site: &TenantContext,
        origin: &str,
        token: String,
    ) -> Result<PageUser, Close> {
        if token.len() > MAX_TOKEN_BYTES {
            return Err(close(CloseCode::Refused, "the page token is over the limit of 8 KiB"));
        }
        let request = VerifyPageTokenRequest {
            tenant: site.name().into(),
            token,
            audience: site.url(""),
            origin: origin.into(),
        };
        match AuthClient::new(self.auth.clone()).verify_page_token(request).await {
            Ok(user) if user.get_ref().expired => {
                Err(close(CloseCode::Refused, "the page token has expired"))
            }
            Ok(user) => Ok(user.into_inner()),
            Err(status) if status.code() == Code::Unauthenticated => {
                Err(close(CloseCode::Refused, status.message()))
            }
            Err(_) => Err(close(CloseCode::Unavailable, "the relay cannot check page tokens just now")),
        }
    }
}
