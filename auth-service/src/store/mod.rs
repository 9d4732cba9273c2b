//! The database: transactions, and the audit records that commit with them.

mod migrations;
mod outbox;
pub mod read;
mod transaction;

use sqlx::any::AnyRow;
use tabwire_ids::TenantId;
use tabwire_platform::{
    grpc::Channel,
    sql::{self, Pool, Statement},
};

use self::outbox::Outbox;
pub use self::{
    migrations::MIGRATIONS,
    transaction::{POLL_INTERVAL, Transaction},
};
use crate::error::Result;

const PAGE_SIZE: usize = 200;

#[derive(Clone)]
pub struct Store {
    pool: Pool,
    outbox: Outbox,
}

/// Part of a list.
pub struct Page<T> {
    pub items: Vec<T>,
    pub has_more: bool,
}

impl Store {
    pub async fn open(pool: Pool, audit: Channel) -> anyhow::Result<Self> {
        sql::migrate(&pool, "auth", MIGRATIONS).await?;
        Ok(Self { outbox: Outbox::new(pool.clone(), audit), pool })
    }

    pub fn pool(&self) -> &Pool {
        &self.pool
    }

    pub fn outbox(&self) -> &Outbox {
        &self.outbox
    }

    /// For a change that the other services need not learn of, such as a sign-in.
    pub async fn begin(&self, tenant: &TenantId) -> Result<Transaction> {
        Transaction::begin(&self.pool, self.outbox.clone(), tenant).await
    }

    /// For a change that the other services must learn of, such as a revocation. These run one at a time.
    pub async fn begin_revision(&self, tenant: &TenantId, actor: &str) -> Result<Transaction> {
        self.begin(tenant).await?.into_revision(actor).await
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
