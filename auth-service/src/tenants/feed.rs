//! Tells the other services of each tenant, of each change, and of when the database was last read.
//! The database is polled, because the command line and other replicas make changes too.

use std::{collections::HashMap, sync::Arc, time::Duration};

use futures::{StreamExt as _, stream};
use prost::Message as _;
use sqlx::AnyConnection;
use tabwire_platform::{
    grpc::ReplyStream,
    sql::{self, Pool},
};
use tabwire_proto::auth::{TenantChanges, TenantState, TenantView};
use tokio::{
    sync::{Notify, watch},
    time::{Instant, timeout},
};
use tonic::Status;

use super::table::Tenants;
use crate::{
    error::{Error, Result},
    store::{POLL_INTERVAL, Store},
};

const HEARTBEAT: Duration = Duration::from_secs(1);
/// Past these, the connection may have gone silent.
const POLL_TIMEOUT: Duration = Duration::from_secs(2);
const LOAD_TIMEOUT: Duration = Duration::from_secs(20);
/// How long a new stream waits for a poll, before its caller is sent to another replica.
const OPENING_TIMEOUT: Duration = Duration::from_millis(500);
const MAX_REMOVED: i64 = 5_000;
const MESSAGE_BYTES: usize = 1 << 20;

/// Every tenant as of the last poll.
#[derive(Default)]
struct Snapshot {
    revision: i64,
    keys_revision: u64,
    /// How many polls have found a change. Unlike the revision, it never falls.
    loads: u64,
    /// Each with the load that brought it.
    tenants: HashMap<String, (u64, TenantView)>,
}

pub struct Feed {
    snapshot: watch::Receiver<Snapshot>,
    /// When the last poll that succeeded began.
    polled_at: watch::Receiver<Instant>,
    poll_now: Arc<Notify>,
}

struct Poller {
    tenants: Tenants,
    /// Its own connection, since every write stops while the polls do.
    pool: Pool,
    snapshot: watch::Sender<Snapshot>,
}

impl Feed {
    pub async fn start(store: &Store, tenants: Tenants) -> Result<Self> {
        let (sender, snapshot) = watch::channel(Snapshot::default());
        let (polled, polled_at) = watch::channel(Instant::now());
        let poll_now = Arc::new(Notify::new());
        let poller = Poller { tenants, pool: sql::readers(&store.pool, 1), snapshot: sender };
        poller.poll().await?;
        tokio::spawn(poller.run(polled, poll_now.clone()));
        Ok(Self { snapshot, polled_at, poll_now })
    }

    /// It begins with a poll of its own, so it is never behind a stream that the caller had before.
    pub async fn stream(&self) -> Result<ReplyStream<TenantChanges>> {
        let opened_at = Instant::now();
        let mut snapshot = self.snapshot.clone();
        let mut polled_at = self.polled_at.clone();
        self.poll_now.notify_one();
        if timeout(OPENING_TIMEOUT, polled_at.wait_for(|began| *began >= opened_at)).await.is_err() {
            return Err(Error(Status::unavailable("this replica cannot read the database just now")));
        }
        snapshot.mark_changed();
        let rounds =
            stream::unfold((snapshot, polled_at, 0), move |(mut snapshot, polled_at, sent)| async move {
                if let Ok(Err(_closed)) = timeout(HEARTBEAT, snapshot.changed()).await {
                    return None;
                }
                // Read first, so that it claims no more than the messages hold.
                let as_of_ms = polled_at.borrow().duration_since(opened_at).as_millis() as u64;
                let latest = snapshot.borrow_and_update();
                let messages = latest.since(sent, as_of_ms);
                let sent = latest.loads;
                drop(latest);
                Some((stream::iter(messages).map(Ok), (snapshot, polled_at, sent)))
            });
        Ok(Box::pin(rounds.flatten()))
    }
}

impl Snapshot {
    fn since(&self, load: u64, as_of_ms: u64) -> Vec<TenantChanges> {
        let message =
            |tenants, more| TenantChanges { tenants, more, keys_revision: self.keys_revision, as_of_ms };
        let mut messages = Vec::new();
        let mut batch = Vec::new();
        let mut bytes = 0;
        for (_, view) in self.tenants.values().filter(|(brought_by, _)| *brought_by > load) {
            bytes += view.encoded_len();
            batch.push(view.clone());
            if bytes > MESSAGE_BYTES {
                messages.push(message(std::mem::take(&mut batch), true));
                bytes = 0;
            }
        }
        messages.push(message(batch, false));
        messages
    }

    /// Revisions are compared for difference, not for order, since a failover that loses commits lowers them.
    /// Returns the lowest revision of a tenant that has changed, and the tenants that are no longer there.
    fn compare(&self, stored: &HashMap<String, i64>) -> (Option<i64>, Vec<TenantView>) {
        let last_seen = |name| self.tenants.get(name).map(|(_, view)| view.revision as i64);
        let changed = stored.iter().filter(|(name, revision)| last_seen(*name) != Some(**revision));
        let lost = self.tenants.keys().filter(|name| !stored.contains_key(*name)).map(|name| TenantView {
            name: name.clone(),
            state: TenantState::Deleted.into(),
            ..TenantView::default()
        });
        (changed.map(|(_, revision)| *revision).min(), lost.collect())
    }
}

impl Poller {
    /// Until the feed and all its streams are dropped.
    async fn run(self, polled_at: watch::Sender<Instant>, poll_now: Arc<Notify>) {
        let mut was_failing = false;
        while !polled_at.is_closed() {
            timeout(POLL_INTERVAL, poll_now.notified()).await.ok();
            let outcome = self.poll().await.map(|began| polled_at.send_replace(began));
            if let Err(error) = &outcome
                && !was_failing
            {
                tracing::warn!("cannot read revocations from the database: {error}");
            }
            was_failing = outcome.is_err();
        }
    }

    /// Returns when it began.
    async fn poll(&self) -> sqlx::Result<Instant> {
        let mut connection = self.pool.acquire().await?;
        // After a failure it is not given back, since the pool would wait for it once more.
        self.poll_over(&mut connection).await.inspect_err(|_| drop(connection.detach()))
    }

    async fn poll_over(&self, connection: &mut AnyConnection) -> sqlx::Result<Instant> {
        let began = Instant::now();
        let select = sqlx::query_as("SELECT revision, keys_revision FROM auth_revision");
        let (revision, keys_revision): (i64, i64) =
            sql::within(POLL_TIMEOUT, select.fetch_one(&mut *connection)).await?;
        if revision != self.snapshot.borrow().revision {
            let views = sql::within(LOAD_TIMEOUT, self.changed_views(connection)).await?;
            self.snapshot.send_modify(|snapshot| {
                snapshot.revision = revision;
                snapshot.keys_revision = keys_revision as u64;
                snapshot.loads += 1;
                let load = snapshot.loads;
                snapshot.tenants.extend(views.into_iter().map(|view| (view.name.clone(), (load, view))));
            });
        }
        Ok(began)
    }

    async fn changed_views(&self, database: &mut AnyConnection) -> sqlx::Result<Vec<TenantView>> {
        let stored =
            sqlx::query_as("SELECT tenant, revision FROM auth_tenants").fetch_all(&mut *database).await?;
        let (lowest, lost) = self.snapshot.borrow().compare(&stored.into_iter().collect());
        let Some(lowest) = lowest else { return Ok(lost) };

        let select = sqlx::query("SELECT * FROM auth_tenants WHERE revision >= $1").bind(lowest);
        let views = select.try_map(|row| self.tenants.view_of_row(&row)).fetch_all(&mut *database).await?;
        let mut views: HashMap<_, _> = views.into_iter().map(|view| (view.name.clone(), view)).collect();
        let select = sqlx::query_as(
            "SELECT tenant, user_id FROM (
                 SELECT tenant, user_id, ROW_NUMBER() OVER (PARTITION BY tenant ORDER BY removed_at_ms DESC, user_id) AS recency
                 FROM auth_tenants JOIN auth_people USING (tenant) WHERE revision >= $1 AND removed_at_ms IS NOT NULL
             ) AS removed WHERE recency <= $2 ORDER BY recency",
        );
        let removed: Vec<(String, String)> =
            select.bind(lowest).bind(MAX_REMOVED).fetch_all(&mut *database).await?;
        for (tenant, user_id) in removed {
            views.entry(tenant).and_modify(|view| view.removed_users.push(user_id));
        }
        let select = sqlx::query_as(
            "SELECT tenant, user_id, number FROM (
                 SELECT tenant, user_id, number, ROW_NUMBER() OVER (PARTITION BY tenant ORDER BY number DESC, user_id) AS recency
                 FROM auth_tenants JOIN auth_removals USING (tenant) WHERE revision >= $1
             ) AS removals WHERE recency <= $2",
        );
        let removals: Vec<(String, String, i64)> =
            select.bind(lowest).bind(MAX_REMOVED).fetch_all(database).await?;
        for (tenant, user_id, number) in removals {
            if let Some(view) = views.get_mut(&tenant) {
                view.removals.insert(user_id, number as u64);
            }
        }
        Ok(views.into_values().chain(lost).collect())
    }
}
