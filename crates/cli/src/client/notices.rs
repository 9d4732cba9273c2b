//! Brings the relay's notices to the client of `tabwire stdio`, through any number of the relay's restarts.

use std::time::Duration;

use anyhow::Result;
use rmcp::{
    Peer, RoleServer,
    model::{Implementation, ResourceUpdatedNotificationParam, ServerNotification, SubscriptionFilter},
    service::SubscriptionSink,
};
use tabwire_platform::settings::Settings;
use tokio::time::{Instant, sleep};

use super::connection::Connection;

const FIRST_DELAY: Duration = Duration::from_millis(500);
const MAX_DELAY: Duration = Duration::from_secs(10);

pub enum Listener {
    /// Of a 2025 revision.
    Session(Peer<RoleServer>),
    Subscription(SubscriptionSink),
}

impl Listener {
    async fn tools_changed(&self) -> Result<()> {
        match self {
            Self::Session(peer) => Ok(peer.notify_tool_list_changed().await?),
            Self::Subscription(sink) => Ok(sink.notify_tool_list_changed().await?),
        }
    }

    async fn resource_changed(&self, uri: String) -> Result<()> {
        match self {
            Self::Session(peer) => {
                Ok(peer.notify_resource_updated(ResourceUpdatedNotificationParam::new(uri)).await?)
            }
            Self::Subscription(sink) => Ok(sink.notify_resource_updated(uri).await?),
        }
    }
}

pub struct Follower {
    pub settings: Settings,
    pub client: Implementation,
    pub listener: Listener,
}

impl Follower {
    /// Goes on until it is dropped.
    pub async fn follow(self, filter: SubscriptionFilter) {
        let (mut delay, mut was_away) = (FIRST_DELAY, false);
        loop {
            let started = Instant::now();
            if let Err(error) = self.pass_on(filter.clone(), was_away).await {
                tracing::debug!("no notices from the relay: {error:#}");
            }
            delay = if started.elapsed() > MAX_DELAY { FIRST_DELAY } else { MAX_DELAY.min(delay * 2) };
            was_away = true;
            sleep(delay).await;
        }
    }

    async fn pass_on(&self, filter: SubscriptionFilter, was_away: bool) -> Result<()> {
        let relay = Connection::open(&self.settings, self.client.clone()).await?;
        let mut notices = relay.peer().listen(filter).await?;
        // The client may have been given only the fixed tools meanwhile.
        if was_away && notices.acknowledged().tools_list_changed == Some(true) {
            self.listener.tools_changed().await?;
        }
        while let Some(notice) = notices.next().await? {
            match notice {
                ServerNotification::ToolListChangedNotification(_) => self.listener.tools_changed().await?,
                ServerNotification::ResourceUpdatedNotification(updated) => {
                    self.listener.resource_changed(updated.params.uri).await?
                }
                _ => {}
            }
        }
        Ok(())
    }
}
