//! Tells the other services of each tenant, of each change, and of when the database was last read.

use std::{collections::HashMap, sync::Arc, time::Duration};

use futures::{StreamExt as _, stream};
use prost::Message as _;
use sqlx::{AnyConnection, any::AnyRow};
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

use super::{Stored, check::ceiling, guests_issuer};
use crate::{Core, failure::Result};

/// The database is polled, because the command line and other replicas make changes too.
const POLL_INTERVAL: Duration = Duration::from_millis(200);
/// How long a change takes to reach every service that is in touch.
pub const SPREAD_TIME: Duration = POLL_INTERVAL.saturating_mul(2);
const HEARTBEAT: Duration = Duration::from_secs(1);
/// Past these, the connection may have gone silent.
const POLL_TIMEOUT: Duration = Duration::from_secs(2);
const LOAD_TIMEOUT: Duration = Duration::from_secs(20);
/// How long a new stream waits for a poll, before its caller is sent to another replica.
const OPENING_TIMEOUT: Duration = Duration::from_millis(500);
const MAX_REMOVED: i64 = 5_000;
const MESSAGE_BYTES: usize = 1 << 20;

#[derive(Default)]
struct Known {
    revision: i64,
    keys_revision: u64,
    /// How many polls have found a change. Unlike the revision, it never falls.
    loads: u64,
    /// Each with the load that brought it.
    tenants: HashMap<String, (u64, TenantView)>,
}

pub struct Feed {
    known: watch::Receiver<Known>,
    /// When the last poll that succeeded began.
    polled_at: watch::Receiver<Instant>,
    hurry: Arc<Notify>,
}

struct Poller {
    core: Arc<Core>,
    /// Its own connection, since every write stops while the polls do.
    pool: Pool,
    known: watch::Sender<Known>,
}

impl Feed {
    pub async fn start(core: Arc<Core>) -> Result<Self> {
        let ((sender, known), (polled, polled_at)) =
            (watch::channel(Known::default()), watch::channel(Instant::now()));
        let poller = Poller { pool: sql::readers(&core.pool, 1), core, known: sender };
        poller.poll().await?;
        let feed = Self { known, polled_at, hurry: Arc::default() };
        let hurry = feed.hurry.clone();
        tokio::spawn(async move {
            let mut was_read = true;
            while !polled.is_closed() {
                timeout(POLL_INTERVAL, hurry.notified()).await.ok();
                let outcome = poller.poll().await.map(|began| polled.send_replace(began));
                if let (Err(error), true) = (&outcome, was_read) {
                    tracing::warn!("cannot read revocations from the database: {error}");
                }
                was_read = outcome.is_ok();
            }
        });
        Ok(feed)
    }

    /// It begins with a poll of its own, so it is never behind a stream that the caller had before.
    pub async fn stream(&self) -> Result<ReplyStream<TenantChanges>> {
        let (opened_at, mut known, mut polled_at) =
            (Instant::now(), self.known.clone(), self.polled_at.clone());
        self.hurry.notify_one();
        if timeout(OPENING_TIMEOUT, polled_at.wait_for(|began| *began >= opened_at)).await.is_err() {
            return Err(Status::unavailable("this replica cannot read the database just now").into());
        }
        known.mark_changed();
        let rounds = stream::unfold((known, polled_at, 0), move |(mut known, polled_at, sent)| async move {
            if let Ok(Err(_closed)) = timeout(HEARTBEAT, known.changed()).await {
                return None;
            }
            // Read first, so that it claims no more than the messages hold.
            let as_of_ms = polled_at.borrow().duration_since(opened_at).as_millis() as u64;
            let (messages, sent) = {
                let known = known.borrow_and_update();
                (known.since(sent, as_of_ms), known.loads)
            };
            Some((stream::iter(messages).map(Ok), (known, polled_at, sent)))
        });
        Ok(Box::pin(rounds.flatten()))
    }
}

impl Known {
    fn since(&self, load: u64, as_of_ms: u64) -> Vec<TenantChanges> {
        let message =
            |tenants, more| TenantChanges { tenants, more, keys_revision: self.keys_revision, as_of_ms };
        let (mut messages, mut batch, mut bytes) = (Vec::new(), Vec::new(), 0);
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
        let known = |name| self.tenants.get(name).map(|(_, view)| view.revision as i64);
        let changed = stored.iter().filter(|(name, revision)| known(*name) != Some(**revision));
        let lost = self.tenants.keys().filter(|name| !stored.contains_key(*name)).map(|name| TenantView {
            name: name.clone(),
            state: TenantState::Deleted.into(),
            ..TenantView::default()
        });
        (changed.map(|(_, revision)| *revision).min(), lost.collect())
    }
}

impl Poller {
    /// Returns when it began.
    async fn poll(&self) -> sqlx::Result<Instant> {
        let mut connection = self.pool.acquire().await?;
        // After a failure it is not given back, since the pool would wait for it once more.
        self.poll_over(&mut connection).await.inspect_err(|_| drop(connection.detach()))
    }

    async fn poll_over(&self, connection: &mut AnyConnection) -> sqlx::Result<Instant> {
        let (began, select) =
            (Instant::now(), sqlx::query_as("SELECT revision, keys_revision FROM auth_revision"));
        let (revision, keys_revision): (i64, i64) =
            sql::within(POLL_TIMEOUT, select.fetch_one(&mut *connection)).await?;
        if revision != self.known.borrow().revision {
            let views = sql::within(LOAD_TIMEOUT, self.changed_views(connection)).await?;
            self.known.send_modify(|known| {
                let load = known.loads + 1;
                (known.revision, known.keys_revision, known.loads) = (revision, keys_revision as u64, load);
                known.tenants.extend(views.into_iter().map(|view| (view.name.clone(), (load, view))));
            });
        }
        Ok(began)
    }

    async fn changed_views(&self, database: &mut AnyConnection) -> sqlx::Result<Vec<TenantView>> {
        let stored =
            sqlx::query_as("SELECT tenant, revision FROM auth_tenants").fetch_all(&mut *database).await?;
        let (lowest, lost) = self.known.borrow().compare(&stored.into_iter().collect());
        let Some(lowest) = lowest else { return Ok(lost) };

        let select = sqlx::query("SELECT * FROM auth_tenants WHERE revision >= $1").bind(lowest);
        let core = &self.core;
        let views = select.try_map(|row| Self::view(core, &row)).fetch_all(&mut *database).await?;
        let mut views: HashMap<_, _> = views.into_iter().map(|view| (view.name.clone(), view)).collect();
        let select = sqlx::query_as(
            "SELECT tenant, user_id FROM (
                 SELECT tenant, user_id, ROW_NUMBER() OVER (PARTITION BY tenant ORDER BY removed_at_ms DESC, user_id) AS place
                 FROM auth_tenants JOIN auth_people USING (tenant) WHERE revision >= $1 AND removed_at_ms IS NOT NULL
             ) AS removed WHERE place <= $2 ORDER BY place",
        );
        let removed: Vec<(String, String)> =
            select.bind(lowest).bind(MAX_REMOVED).fetch_all(database).await?;
        for (tenant, user_id) in removed {
            views.entry(tenant).and_modify(|view| view.removed_users.push(user_id));
        }
        Ok(views.into_values().chain(lost).collect())
    }

    /// A tenant whose settings cannot be read is suspended, and holds up no other.
    fn view(core: &Core, row: &AnyRow) -> sqlx::Result<TenantView> {
        let stored = match core.read_tenant(row) {
            Ok(stored) => stored,
            Err(_) => {
                let stored = Stored::without_settings(row)?;
                tracing::error!(
                    tenant = stored.tenant.name,
                    "cannot read this tenant's settings, so it is not served"
                );
                Stored { state: TenantState::Suspended, ..stored }
            }
        };
        Ok(core.view(stored))
    }
}

impl Core {
    /// Without the removed users.
    pub fn view(&self, Stored { tenant, state, revision, generation, .. }: Stored) -> TenantView {
        TenantView {
            guests_use_provider: guests_issuer(&tenant).is_some(),
            origins: [self.fixed_origins(&tenant.name), tenant.origins].concat(),
            name: tenant.name,
            revision,
            generation,
            state: state.into(),
            title: tenant.title,
            ceiling: tenant.ceiling.and_then(|declared| ceiling(&declared).ok()),
            quota: tenant.quota,
            requires_page_token: tenant.page_tokens.is_some_and(|tokens| tokens.required),
            removed_users: Vec::new(),
        }
    }
}
