//! Which replicas are alive. Each holds one lease, which also says where to reach it.

use std::{sync::Arc, time::Duration};

use anyhow::Result;
use tokio::{sync::watch, time::timeout};

use super::Presence;

const TTL: Duration = Duration::from_secs(3);
/// How often a lease is renewed, and how often other replicas poll.
pub const POLL_INTERVAL: Duration = Duration::from_millis(500);

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Member {
    pub id: String,
    /// A host and port.
    pub address: String,
    pub draining: bool,
}

/// Renewed until it is dropped.
pub struct Lease {
    member: watch::Sender<Member>,
    /// Signalled when the lease was found missing, which is when presence may have lost everything else too.
    pub lapses: watch::Receiver<()>,
}

impl Lease {
    pub fn hold(presence: Arc<dyn Presence>, service: &str, id: String, address: String) -> Self {
        let (member, mut current) = watch::channel(Member { id, address, draining: false });
        let group = group(service);
        let (lapsed, lapses) = watch::channel(());
        tokio::spawn(async move {
            let mut is_failing = false;
            loop {
                let Member { id, address, draining } = current.borrow_and_update().clone();
                let renewed = presence.renew(&group, &format!("{id} {address} {draining}"), TTL).await;
                match &renewed {
                    Ok(false) if !draining => lapsed.send_replace(()),
                    Err(error) if !is_failing => {
                        tracing::warn!("cannot renew this replica's lease: {error:#}")
                    }
                    _ => {}
                }
                is_failing = renewed.is_err();
                if let Ok(Err(_dropped)) = timeout(POLL_INTERVAL, current.changed()).await {
                    break;
                }
            }
        });
        Self { member, lapses }
    }

    /// Asks the others to send no new work, and waits until they have had time to see that.
    pub async fn drain(&self) {
        self.member.send_modify(|member| member.draining = true);
        tokio::time::sleep(POLL_INTERVAL * 2).await;
    }
}

/// A replica that has begun to drain is briefly listed twice.
pub async fn members(presence: &dyn Presence, service: &str) -> Result<Vec<Member>> {
    let member = |text: String| {
        let mut words = text.split(' ');
        Some(Member {
            id: words.next()?.into(),
            address: words.next()?.into(),
            draining: words.next()? == "true",
        })
    };
    Ok(presence.members(&group(service)).await?.into_iter().filter_map(member).collect())
}

fn group(service: &str) -> String {
    format!("replicas:{service}")
}
