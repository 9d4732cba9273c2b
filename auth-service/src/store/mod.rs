//! The database: transactions, and the audit records that commit with them.

mod migrations;
pub mod outbox;
pub mod read;

use std::time::Duration;

use sqlx::{Any, AnyConnection, any::AnyRow};
use tabwire_ids::{TenantId, UserId, or_empty};
use tabwire_platform::{
    clock::now_ms,
    grpc::Channel,
    random,
    sql::{Pool, Statement, Values},
};
use tabwire_proto::audit::{Kind, Record};
use tokio::time::{sleep, timeout};

pub use self::migrations::MIGRATIONS;
use crate::error::Result;

/// How often each replica looks for a new revision.
pub const POLL_INTERVAL: Duration = Duration::from_millis(200);
/// How long a revision takes to reach every service that is connected.
const PROPAGATION_TIME: Duration = POLL_INTERVAL.saturating_mul(2);
const DELIVERY_TIMEOUT: Duration = Duration::from_secs(2);
pub const PAGE_SIZE: usize = 200;

#[derive(Clone)]
pub struct Store {
    pub pool: Pool,
    pub audit: Channel,
}

/// Part of a list.
pub struct Page<T> {
    pub items: Vec<T>,
    pub has_more: bool,
}

impl Store {
    /// For a change that the other services need not learn of, such as a sign-in.
    pub async fn begin(&self, tenant: &TenantId) -> Result<Transaction> {
        let mut inner = self.pool.begin().await?;
        // Write first: SQLite refuses a transaction that reads and then writes, if another process wrote between.
        sqlx::query("DELETE FROM auth_outbox WHERE id = ''").execute(&mut *inner).await?;
        let store = self.clone();
        let tenant = tenant.clone();
        Ok(Transaction { inner, store, tenant, actor: String::new(), records: Vec::new(), revision: None })
    }

    /// For a change that the other services must learn of, such as a revocation. These run one at a time.
    pub async fn begin_revision(&self, tenant: &TenantId, actor: &str) -> Result<Transaction> {
        let mut tx = self.begin(tenant).await?;
        // The step is random, so that after a failover no change takes the number of one that was lost.
        let step = i64::from(rand::random::<u32>() >> 4) + 1;
        let raise =
            sqlx::query_scalar("UPDATE auth_revision SET revision = revision + $1 RETURNING revision");
        tx.revision = Some(raise.bind(step).fetch_one(tx.connection()).await?);
        tx.actor = actor.to_owned();
        Ok(tx)
    }

    /// The last parameter of `select` is its limit, which this binds.
    pub async fn page<T: Send + Unpin>(
        &self,
        select: Statement,
        read: fn(AnyRow) -> sqlx::Result<T>,
    ) -> Result<Page<T>> {
        let mut items = select.bind(PAGE_SIZE as i64 + 1).try_map(read).fetch_all(&self.pool).await?;
        let has_more = items.len() > PAGE_SIZE;
        items.truncate(PAGE_SIZE);
        Ok(Page { items, has_more })
    }
}

/// Its writes and its audit records commit together. If it is a revision, every tenant that has a record gets
/// the new revision number, which is how the other services learn of the change.
pub struct Transaction {
    inner: sqlx::Transaction<'static, Any>,
    store: Store,
    tenant: TenantId,
    actor: String,
    records: Vec<Record>,
    revision: Option<i64>,
}

impl Transaction {
    pub fn tenant(&self) -> &TenantId {
        &self.tenant
    }

    /// Later statements and records are for this tenant.
    pub fn switch_to(&mut self, tenant: &TenantId) {
        self.tenant = tenant.clone();
    }

    pub fn connection(&mut self) -> &mut AnyConnection {
        &mut self.inner
    }

    /// A statement whose first parameter is the tenant.
    pub fn query(&self, sql: &'static str) -> Statement {
        sqlx::query(sql).bind(self.tenant.as_str())
    }

    /// Returns how many rows it changed.
    pub async fn execute(&mut self, statement: Statement) -> Result<u64> {
        Ok(statement.execute(self.connection()).await?.rows_affected())
    }

    /// For many rows whose first column is the tenant. Returns the rows of its `RETURNING` clause.
    pub async fn execute_many<Row>(
        &mut self,
        values: &Values,
        rows: &[Row],
        bind: impl Fn(Statement, &Row) -> Statement,
    ) -> Result<Vec<AnyRow>> {
        let statements =
            values.over(&self.inner, rows, |statement, row| bind(statement.bind(self.tenant.as_str()), row));
        let mut returned = Vec::new();
        for statement in statements {
            returned.extend(statement.fetch_all(self.connection()).await?);
        }
        Ok(returned)
    }

    pub fn record(
        &mut self,
        kind: Kind,
        action: &str,
        user: Option<&UserId>,
        detail: impl Into<String>,
    ) -> &mut Record {
        self.records.push_mut(Record {
            tenant: self.tenant.to_string(),
            kind: kind.into(),
            id: random::id("evt_", 20),
            at_ms: now_ms(),
            user_id: or_empty(user),
            action: action.into(),
            actor: self.actor.clone(),
            detail: detail.into(),
            ..Record::default()
        })
    }

    pub fn record_count(&self) -> usize {
        self.records.len()
    }

    /// A revision returns once the other services have had time to learn of it.
    pub async fn commit(self) -> Result<()> {
        let Store { pool, audit } = self.store.clone();
        let must_propagate = self.revision.is_some() && !self.records.is_empty();
        self.commit_without_waiting().await?;
        let delivery = tokio::spawn(async move { outbox::deliver(&pool, &audit).await });
        if must_propagate {
            let _ = tokio::join!(sleep(PROPAGATION_TIME), timeout(DELIVERY_TIMEOUT, delivery));
        }
        Ok(())
    }

    /// For a transaction that another will follow, which waits for both.
    pub async fn commit_without_waiting(mut self) -> Result<()> {
        if let Some(revision) = self.revision {
            let mut tenants: Vec<_> = self.records.iter().map(|record| record.tenant.clone()).collect();
            tenants.dedup();
            for tenant in tenants {
                let update = sqlx::query("UPDATE auth_tenants SET revision = $1 WHERE tenant = $2");
                self.execute(update.bind(revision).bind(tenant)).await?;
            }
        }
        outbox::append(&mut self.inner, &self.records).await?;
        Ok(self.inner.commit().await?)
    }
}
