//! The streams of notifications: a 2025 session's GET, and `subscriptions/listen` of 2026-07-28.
//! Each merges the changes of a client's tools and of the pages that it follows.

mod list_changes;
mod state_changes;
mod subscriptions;

use std::{collections::BTreeSet, sync::Arc, time::Duration};

use futures::{
    Stream, StreamExt as _,
    stream::{self, BoxStream},
};
use rmcp::model::SubscriptionFilter;
use serde_json::{Value, json};
use tabwire_ids::PageId;
use tabwire_platform::{http::Stopping, retry};
use tabwire_proto::room::Caller;
use tokio::time::{Instant, Interval, MissedTickBehavior, interval_at};
use tokio_stream::StreamMap;

use self::subscriptions::Assignment;
pub use self::{
    list_changes::{LastList, follow_rooms},
    subscriptions::Subscriptions,
};
use crate::{
    auth::{Identity, TokenError},
    exchange::Exchange,
    limits::StreamPermit,
    mcp::resources,
    services::Services,
};

const TOKEN_CHECK_INTERVAL: Duration = Duration::from_secs(2);
const TOKEN_RETRY_DELAY: Duration = Duration::from_millis(1_500);

pub enum Notification {
    ToolsChanged,
    StateChanged(PageId),
}

impl Notification {
    pub fn to_message(&self) -> Value {
        match self {
            Self::ToolsChanged => json!({"jsonrpc": "2.0", "method": "notifications/tools/list_changed"}),
            Self::StateChanged(page_id) => {
                json!({"jsonrpc": "2.0", "method": "notifications/resources/updated", "params": {"uri": resources::uri(page_id)}})
            }
        }
    }
}

/// The stream of a 2025 session, which follows the session's subscriptions as they change.
pub async fn session_stream(
    services: &Arc<Services>,
    identity: Arc<Identity>,
    stopping: Stopping,
) -> Result<impl Stream<Item = Notification> + use<>, String> {
    let mut stream = OpenStream::new(services, identity.caller(None), identity)?;
    stream.follow_tools().await;
    if let Ok(subscriptions) = Subscriptions::of(&services.signals, &stream.identity) {
        stream.assignments = subscriptions.assignments().await.boxed();
    }
    Ok(stream.until(stopping))
}

/// The stream of a `subscriptions/listen`, which follows what its request named.
pub async fn listen(
    services: &Arc<Services>,
    exchange: &Exchange,
    caller: Caller,
    filter: &SubscriptionFilter,
) -> Result<impl Stream<Item = Notification> + use<>, String> {
    let mut stream = OpenStream::new(services, caller, exchange.identity.clone())?;
    if filter.tools_list_changed == Some(true) {
        stream.follow_tools().await;
    }
    let uris = filter.resource_subscriptions.iter().flatten();
    let pages = uris.filter_map(|uri| resources::page_of(uri).ok()).collect();
    stream.assign(Assignment { is_active: true, pages });
    Ok(stream.until(exchange.stopping.clone()))
}

/// Nothing queues here: for a client that reads slowly, changes merge.
struct OpenStream {
    _permit: StreamPermit,
    services: Arc<Services>,
    identity: Arc<Identity>,
    caller: Caller,
    is_active: bool,
    token_checks: Interval,
    assignments: BoxStream<'static, Assignment>,
    tools: BoxStream<'static, ()>,
    states: StreamMap<PageId, BoxStream<'static, ()>>,
}

impl OpenStream {
    /// Fails if the user has too many open.
    fn new(services: &Arc<Services>, caller: Caller, identity: Arc<Identity>) -> Result<Self, String> {
        let mut token_checks = interval_at(Instant::now() + TOKEN_CHECK_INTERVAL, TOKEN_CHECK_INTERVAL);
        token_checks.set_missed_tick_behavior(MissedTickBehavior::Delay);
        Ok(Self {
            _permit: services.streams.acquire(&caller)?,
            services: services.clone(),
            identity,
            caller,
            is_active: true,
            token_checks,
            assignments: stream::pending().boxed(),
            tools: stream::pending().boxed(),
            states: StreamMap::new(),
        })
    }

    async fn follow_tools(&mut self) {
        let names = self.services.first_class(&self.identity);
        if names.is_on() {
            let last_list = LastList::of(&self.services.signals, &self.identity, &self.caller);
            let rooms = self.services.rooms.clone();
            self.tools = list_changes::changes(rooms, last_list, self.caller.clone(), names).await.boxed();
        }
    }

    fn assign(&mut self, Assignment { is_active, pages }: Assignment) {
        self.is_active = is_active;
        let before: BTreeSet<_> = self.states.keys().cloned().collect();
        for page_id in before.difference(&pages) {
            self.states.remove(page_id);
        }
        for page_id in pages.difference(&before) {
            let changes = state_changes::changes(self.services.clone(), self.caller.clone(), page_id.clone());
            self.states.insert(page_id.clone(), changes.boxed());
        }
    }

    fn until(self, stopping: Stopping) -> impl Stream<Item = Notification> {
        stream::unfold(self, async |mut stream| Some((stream.next().await?, stream)))
            .take_until(async move { stopping.begun().await })
    }

    /// `None` once the token is no longer valid.
    async fn next(&mut self) -> Option<Notification> {
        loop {
            let notification = tokio::select! {
                biased;
                Some(assignment) = self.assignments.next() => {
                    self.assign(assignment);
                    continue;
                }
                _ = self.token_checks.tick() => None,
                Some(()) = self.tools.next() => Some(Notification::ToolsChanged),
                Some((page_id, ())) = self.states.next() => Some(Notification::StateChanged(page_id)),
            };
            // While the token cannot be checked, the stream stays open and sends nothing.
            while let Err(error) = self.services.auth.reverify(&self.identity).await {
                if error != TokenError::Unavailable {
                    return None;
                }
                retry::pause(TOKEN_RETRY_DELAY).await;
            }
            if notification.is_some() && self.is_active {
                return notification;
            }
        }
    }
}
