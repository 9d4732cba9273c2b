//! Forwards the relay's notifications to the client of `tabwire stdio`, across restarts of the relay.

use std::time::Duration;

use anyhow::Result;
use rmcp::{
    Peer, RoleServer,
    model::{Implementation, ResourceUpdatedNotificationParam, ServerNotification, SubscriptionFilter},
    service::SubscriptionSink,
};
use tabwire_platform::{retry::backoff, settings::Settings};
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

pub struct Forwarder {
    pub settings: Settings,
    pub client: Implementation,
    pub listener: Listener,
}

impl Forwarder {
    /// Reconnects until it is dropped.
    pub async fn run(self, filter: SubscriptionFilter) {
        let mut delays = backoff(FIRST_DELAY, MAX_DELAY);
        let mut is_reconnect = false;
        loop {
            let started = Instant::now();
            if let Err(error) = self.forward_notifications(filter.clone(), is_reconnect).await {
                tracing::debug!("no notifications from the relay: {error:#}");
            }
            if started.elapsed() > MAX_DELAY {
                delays = backoff(FIRST_DELAY, MAX_DELAY);
            }
            is_reconnect = true;
            sleep(delays.next().unwrap_or(MAX_DELAY)).await;
        }
    }

    async fn forward_notifications(&self, filter: SubscriptionFilter, is_reconnect: bool) -> Result<()> {
        let relay = Connection::open(&self.settings, self.client.clone()).await?;
        let mut notifications = relay.peer().listen(filter).await?;
        // The client may have been given only the fixed tools meanwhile.
        if is_reconnect && notifications.acknowledged().tools_list_changed == Some(true) {
            self.listener.tools_changed().await?;
        }
        while let Some(notification) = notifications.next().await? {
            match notification {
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
