//! Who sent a request: Origin, token and session, in that order.

use std::sync::Arc;

use axum::http::{HeaderMap, HeaderName, HeaderValue, StatusCode, header};
use tabwire_proto::{
    link::{Client, User},
    room::Caller,
};
use tabwire_tenancy::TenantContext;

use crate::{
    Gateway,
    admit::{session::Session, tokens::Rejection},
    http::reply::{Refused, refused},
};

pub const SESSION_ID: HeaderName = HeaderName::from_static("mcp-session-id");

/// The two endpoints. Neither takes the other's tokens.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Entrance {
    People,
    Agents,
}

pub struct Admitted {
    pub site: TenantContext,
    pub entrance: Entrance,
    pub token: String,
    pub user: User,
    pub session: Option<(HeaderValue, Session)>,
    pub traceparent: String,
}

impl Admitted {
    /// `client` is the one that this message names. Otherwise it is the session's.
    pub fn caller(&self, client: Option<Client>) -> Caller {
        let client = client.or_else(|| self.session.as_ref().and_then(|(_, session)| session.client.clone()));
        Caller { tenant: self.site.name().into(), user: Some(self.user.clone()), client }
    }

    pub fn session_id(&self) -> Option<&[u8]> {
        self.session.as_ref().map(|(id, _)| id.as_bytes())
    }

    pub fn is_member(&self) -> bool {
        self.entrance == Entrance::People && !self.user.guest
    }
}

impl Gateway {
    pub async fn admit(
        &self,
        site: &TenantContext,
        entrance: Entrance,
        headers: &HeaderMap,
    ) -> Result<Arc<Admitted>, Refused> {
        let text = |name| headers.get(name).map(|value| value.to_str().unwrap_or_default());
        if text(header::ORIGIN).is_some_and(|origin| !self.allowed_origins.allows(origin)) {
            return Err(refused(
                StatusCode::FORBIDDEN,
                "This Origin is not allowed. Add it to TABWIRE_MCP_ALLOWED_ORIGINS.",
            ));
        }
        let bearer = text(header::AUTHORIZATION).and_then(|value| value.split_once(' '));
        let Some((_, token)) = bearer.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer")) else {
            let advice = match entrance {
                Entrance::People => "Sign in with OAuth, or send a token as `Authorization: Bearer`.",
                Entrance::Agents => "Send an agent token as `Authorization: Bearer`.",
            };
            return Err(refused(StatusCode::UNAUTHORIZED, advice));
        };
        let token = token.trim().to_owned();
        let traceparent = text(HeaderName::from_static("traceparent")).unwrap_or_default().to_owned();
        let verified = self.verify(site, entrance, &token, &traceparent).await;
        let user = verified.map_err(|rejection| explain(rejection, entrance))?;
        let open = |id: &HeaderValue| {
            let session = self.sessions.open(id.as_bytes(), site.name(), &user.id);
            session.map(|session| (id.clone(), session)).ok_or_else(|| {
                refused(StatusCode::NOT_FOUND, "The session is unknown or has expired. Initialize again.")
            })
        };
        let session = headers.get(SESSION_ID).map(open).transpose()?;
        Ok(Arc::new(Admitted { site: site.clone(), entrance, token, user, session, traceparent }))
    }

    /// Whether a request that is still open would be admitted now, and at which revision of its tenant.
    pub async fn readmit(&self, admitted: &Admitted) -> Result<u64, Rejection> {
        let tenant = self.tokens.directory.get(admitted.site.name()).filter(|tenant| tenant.is_active());
        let site = TenantContext { tenant: tenant.ok_or(Rejection::Invalid)?, ..admitted.site.clone() };
        self.verify(&site, admitted.entrance, &admitted.token, "").await.map(|_| site.tenant.view.revision)
    }

    async fn verify(
        &self,
        site: &TenantContext,
        entrance: Entrance,
        token: &str,
        traceparent: &str,
    ) -> Result<User, Rejection> {
        match entrance {
            Entrance::People => self.tokens.verify(site, token, traceparent).await,
            Entrance::Agents => Box::pin(self.agents.verify(site, token)).await,
        }
    }
}

fn explain(rejection: Rejection, entrance: Entrance) -> Refused {
    match (rejection, entrance) {
        (Rejection::Invalid, Entrance::People) => refused(
            StatusCode::UNAUTHORIZED,
            "The token is unknown, expired or revoked. Sign in again, or ask for a new one.",
        ),
        (Rejection::Invalid, Entrance::Agents) => refused(
            StatusCode::UNAUTHORIZED,
            "The agent token is unknown, expired or cancelled. Ask the person at the tab for a new one.",
        ),
        (Rejection::TooManyInvalid, _) => refused(
            StatusCode::TOO_MANY_REQUESTS,
            "This address has sent too many bad tokens (MAX_SIGN_INS_PER_ADDRESS).",
        ),
        (Rejection::Unavailable, _) => refused(
            StatusCode::SERVICE_UNAVAILABLE,
            "unavailable: The relay cannot check tokens just now. Try again.",
        ),
    }
}
