//! What the HTTP layer tells the layers below it about one message. It travels through rmcp as an extension.

use std::sync::{Arc, OnceLock};

use axum::http::request::Parts;
use rmcp::{ErrorData, RoleServer, model::RequestId, service::RequestContext};
use tabwire_platform::http::Stopping;
use tabwire_proto::room::Caller;
use tokio_util::sync::CancellationToken;

use crate::{auth::Identity, limits::Permit, signals::SignalKey, sse::SseSender};

pub type Context = RequestContext<RoleServer>;

pub struct Exchange {
    pub identity: Arc<Identity>,
    pub sse: SseSender,
    pub stopping: Stopping,
    pub permit: Arc<Permit>,
    /// `initialize` leaves the new session's id here.
    pub new_session_id: OnceLock<String>,
    /// By the client's `notifications/cancelled`.
    pub cancelled: CancellationToken,
}

impl Exchange {
    pub fn of(context: &Context) -> Result<&Self, ErrorData> {
        let exchange = context.extensions.get::<Parts>().and_then(|head| head.extensions.get::<Arc<Self>>());
        exchange
            .map(Arc::as_ref)
            .ok_or_else(|| ErrorData::internal_error("the request was not admitted", None))
    }

    pub fn caller(&self, context: &Context) -> Caller {
        self.identity.caller(context.meta.client_info())
    }
}

/// `notifications/cancelled` of the 2025 revisions may land on any replica, so it is passed on as a signal.
pub fn cancellation_key(session_id: &[u8], request: &RequestId) -> SignalKey {
    SignalKey::new([b"cancelled", session_id, format!("{request:?}").as_bytes()])
}
