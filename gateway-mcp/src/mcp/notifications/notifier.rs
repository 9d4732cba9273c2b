//! Opens a client's stream, and merges into it the changes of its tools and of the pages that it follows.

use std::{
    collections::{BTreeSet, HashMap},
    fmt,
    sync::Arc,
    time::Duration,
};

use futures::{
    Stream, StreamExt as _,
    stream::{self, BoxStream},
};
use parking_lot::Mutex;
use rmcp::{
    ErrorData,
    model::{SubscriptionFilter, Tool},
};
use serde_json::{Value, json};
use tabwire_ids::{PageId, TenantId, UserId};
use tabwire_platform::{http::Stopping, retry};
use tabwire_proto::room::Caller;
use tokio::time::{Instant, Interval, MissedTickBehavior, interval_at};
use tokio_stream::StreamMap;

use super::{
    list_changes::{self, LastList},
    state_changes,
    subscriptions::{Assignment, Subscriptions},
};
use crate::{
    auth::{Authenticator, Identity, TokenError},
    exchange::Exchange,
    mcp::resources,
    room_client::Watches,
    signals::Signals,
    tools::FirstClassTools,
};

const MAX_STREAMS_PER_USER: usize = 32;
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

pub struct TooManyStreams;

impl fmt::Display for TooManyStreams {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(
            formatter,
            "rate_limited: You have {MAX_STREAMS_PER_USER} streams open, which is the limit. Close one first."
        )
    }
}

type UserKey = (TenantId, Option<UserId>);

fn user_key(caller: &Caller) -> UserKey {
    (TenantId::new(&caller.tenant), UserId::parse(caller.user_id()))
}

pub struct Notifier {
    auth: Arc<Authenticator>,
    watches: Arc<Watches>,
    signals: Arc<Signals>,
    first_class: FirstClassTools,
    /// How many streams each user has open at this replica. No count is 0.
    open_streams: Mutex<HashMap<UserKey, usize>>,
}

impl Notifier {
    pub fn start(
        auth: Arc<Authenticator>,
        watches: Arc<Watches>,
        signals: Arc<Signals>,
        first_class: FirstClassTools,
    ) -> Arc<Self> {
        if first_class.is_enabled() {
            list_changes::follow_rooms(signals.clone());
        }
        Arc::new(Self { auth, watches, signals, first_class, open_streams: Mutex::default() })
    }

    /// The stream of a 2025 session, which follows the session's subscriptions as they change.
    pub async fn session_stream(
        self: &Arc<Self>,
        identity: Arc<Identity>,
        stopping: Stopping,
    ) -> Result<impl Stream<Item = Notification> + use<>, TooManyStreams> {
        let mut stream = OpenStream::new(self, identity.caller(None), identity)?;
        stream.follow_tools().await;
        if let Ok(subscriptions) = self.subscriptions(&stream.identity) {
            stream.assignments = subscriptions.assignments().await.boxed();
        }
        Ok(stream.until(stopping))
    }

    /// The stream of a `subscriptions/listen`, which follows what its request named.
    pub async fn listen(
        self: &Arc<Self>,
        exchange: &Exchange,
        caller: Caller,
        filter: &SubscriptionFilter,
    ) -> Result<impl Stream<Item = Notification> + use<>, TooManyStreams> {
        let mut stream = OpenStream::new(self, caller, exchange.identity.clone())?;
        if filter.tools_list_changed == Some(true) {
            stream.follow_tools().await;
        }
        let uris = filter.resource_subscriptions.iter().flatten();
        let pages = uris.filter_map(|uri| resources::page_of(uri).ok()).collect();
        stream.assign(Assignment { is_active: true, pages });
        Ok(stream.until(exchange.stopping.clone()))
    }

    pub fn subscriptions(&self, identity: &Identity) -> Result<Subscriptions, ErrorData> {
        let advice = "A subscription belongs to a session. Send the Mcp-Session-Id that initialize returned.";
        let session_id = identity.session_id().ok_or(ErrorData::invalid_request(advice, None))?;
        Ok(Subscriptions::new(self.signals.clone(), session_id))
    }

    /// Notes which first-class tools a client was given, so that it is told when they differ.
    pub fn record_list(&self, identity: &Identity, caller: &Caller, tools: &[Tool]) {
        LastList::of(self.signals.clone(), identity, caller).record(tools);
    }
}

/// It counts against its user's limit until it is dropped. Nothing queues here: for a client that reads
/// slowly, changes merge.
struct OpenStream {
    notifier: Arc<Notifier>,
    identity: Arc<Identity>,
    caller: Caller,
    is_active: bool,
    token_checks: Interval,
    assignments: BoxStream<'static, Assignment>,
    tools: BoxStream<'static, ()>,
    states: StreamMap<PageId, BoxStream<'static, ()>>,
}

impl OpenStream {
    fn new(
        notifier: &Arc<Notifier>,
        caller: Caller,
        identity: Arc<Identity>,
    ) -> Result<Self, TooManyStreams> {
        match notifier.open_streams.lock().entry(user_key(&caller)).or_default() {
            count if *count >= MAX_STREAMS_PER_USER => return Err(TooManyStreams),
            count => *count += 1,
        }
        metrics::gauge!("tabwire_mcp_streams").increment(1);
        let mut token_checks = interval_at(Instant::now() + TOKEN_CHECK_INTERVAL, TOKEN_CHECK_INTERVAL);
        token_checks.set_missed_tick_behavior(MissedTickBehavior::Delay);
        Ok(Self {
            notifier: notifier.clone(),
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
        let Notifier { signals, first_class, .. } = &*self.notifier;
        if first_class.is_enabled_for(&self.identity) {
            let last_list = LastList::of(signals.clone(), &self.identity, &self.caller);
            self.tools =
                list_changes::changes(first_class.clone(), last_list, self.caller.clone()).await.boxed();
        }
    }

    fn assign(&mut self, Assignment { is_active, pages }: Assignment) {
        self.is_active = is_active;
        let before: BTreeSet<_> = self.states.keys().cloned().collect();
        for page_id in before.difference(&pages) {
            self.states.remove(page_id);
        }
        for page_id in pages.difference(&before) {
            let changes =
                state_changes::changes(self.notifier.watches.clone(), self.caller.clone(), page_id.clone());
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
            while let Err(error) = self.notifier.auth.reverify(&self.identity).await {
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

impl Drop for OpenStream {
    fn drop(&mut self) {
        metrics::gauge!("tabwire_mcp_streams").decrement(1);
        let key = user_key(&self.caller);
        let mut open_streams = self.notifier.open_streams.lock();
        if let Some(count @ 2..) = open_streams.remove(&key) {
            open_streams.insert(key, count - 1);
        }
    }
}
