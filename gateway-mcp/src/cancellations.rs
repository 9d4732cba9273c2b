//! `notifications/cancelled` of the 2025 revisions, which may land on any replica.

use std::{collections::HashMap, sync::Arc};

use futures::StreamExt as _;
use parking_lot::Mutex;
use rmcp::model::RequestId;
use tabwire_platform::{digest, presence::Presence};
use tokio_util::sync::CancellationToken;

const TOPIC: &str = "cancellations";

pub struct Cancellations {
    presence: Arc<dyn Presence>,
    /// By [`key`].
    open: Mutex<HashMap<String, CancellationToken>>,
}

/// Listens for one request's cancellation until it is dropped.
pub struct Registration<'a> {
    all: &'a Cancellations,
    key: String,
}

/// A digest, since a session id is a secret and a request id is the client's to choose.
fn key(session_id: &[u8], request: &RequestId) -> String {
    hex::encode(digest([session_id, format!("{request:?}").as_bytes()]))
}

impl Cancellations {
    pub fn start(presence: Arc<dyn Presence>) -> Arc<Self> {
        let mut keys = presence.subscribe(TOPIC);
        let all = Arc::new(Self { presence, open: Mutex::default() });
        let listening = all.clone();
        tokio::spawn(async move {
            while let Some(key) = keys.next().await {
                listening.cancel_here(&key);
            }
        });
        all
    }

    pub fn register(
        &self,
        session_id: &[u8],
        request: &RequestId,
        token: CancellationToken,
    ) -> Registration<'_> {
        let key = key(session_id, request);
        self.open.lock().insert(key.clone(), token);
        Registration { all: self, key }
    }

    pub async fn cancel(&self, session_id: &[u8], request: &RequestId) {
        let key = key(session_id, request);
        if !self.cancel_here(&key)
            && let Err(error) = self.presence.publish(TOPIC, &key).await
        {
            tracing::warn!("cannot pass a cancellation on: {error:#}");
        }
    }

    fn cancel_here(&self, key: &str) -> bool {
        self.open.lock().get(key).inspect(|token| token.cancel()).is_some()
    }
}

impl Drop for Registration<'_> {
    fn drop(&mut self) {
        self.all.open.lock().remove(&self.key);
    }
}
