//! Tells the gateways when cached tokens must be verified again.

use std::time::Duration;

use tabwire_platform::grpc::ReplyStream;
use tabwire_proto::auth::Revocations;
use tokio::{sync::watch, time::timeout};

use crate::store::Store;

/// The database is polled, because the command line and other replicas revoke tokens too.
const POLL_INTERVAL: Duration = Duration::from_millis(200);
const HEARTBEAT: Duration = Duration::from_secs(1);
/// How long a revocation takes to reach every gateway that is in touch.
pub const SPREAD_TIME: Duration = POLL_INTERVAL.saturating_mul(2);

pub struct Generation(watch::Receiver<u64>);

impl Generation {
    pub async fn follow(store: Store) -> sqlx::Result<Self> {
        let (sender, receiver) = watch::channel(store.generation().await?);
        tokio::spawn(async move {
            while timeout(POLL_INTERVAL, sender.closed()).await.is_err() {
                // While the database is down nothing can be revoked, so the last generation still holds.
                if let Ok(latest) = store.generation().await {
                    sender.send_if_modified(|known| std::mem::replace(known, latest) != latest);
                }
            }
        });
        Ok(Self(receiver))
    }

    pub fn stream(&self) -> ReplyStream<Revocations> {
        let mut receiver = self.0.clone();
        receiver.mark_changed();
        Box::pin(futures::stream::unfold(receiver, |mut receiver| async move {
            if let Ok(Err(_closed)) = timeout(HEARTBEAT, receiver.changed()).await {
                return None;
            }
            let generation = *receiver.borrow_and_update();
            Some((Ok(Revocations { generation }), receiver))
        }))
    }
}
