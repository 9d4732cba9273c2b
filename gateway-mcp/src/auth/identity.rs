//! The sender of a request that has been authenticated.

use axum::http::HeaderValue;
use rmcp::model::Implementation;
use tabwire_proto::{link::User, room::Caller};
use tabwire_tenancy::TenantContext;

use super::sessions::{Session, sanitize_client};

/// `/mcp` or `/g/mcp`. Neither takes the other's tokens.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum EndpointKind {
    People,
    Agents,
}

/// Each kind has its own way to a page: a code, an invite or a token.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum CallerKind {
    Member,
    Guest,
    Agent,
}

/// Only the authenticator makes one, so its token was valid at its tenant's revision.
pub struct Identity {
    /// The tenant is as it was when the request arrived.
    pub context: TenantContext,
    pub endpoint: EndpointKind,
    pub(super) token: String,
    pub user: User,
    pub(super) session: Option<(HeaderValue, Session)>,
    pub traceparent: String,
}

impl Identity {
    pub fn kind(&self) -> CallerKind {
        match self.endpoint {
            EndpointKind::Agents => CallerKind::Agent,
            EndpointKind::People if self.user.guest => CallerKind::Guest,
            EndpointKind::People => CallerKind::Member,
        }
    }

    pub fn is_member(&self) -> bool {
        self.kind() == CallerKind::Member
    }

    pub fn session(&self) -> Option<&Session> {
        self.session.as_ref().map(|(_, session)| session)
    }

    pub fn session_id(&self) -> Option<&[u8]> {
        self.session.as_ref().map(|(id, _)| id.as_bytes())
    }

    /// `client` is the one that a message names. Without it, the session's is used.
    pub fn caller(&self, client: Option<Implementation>) -> Caller {
        let client = client.map(sanitize_client).or_else(|| self.session()?.client.clone());
        Caller { tenant: self.context.name().into(), user: Some(self.user.clone()), client }
    }
}
