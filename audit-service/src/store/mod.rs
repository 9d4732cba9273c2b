//! The log's tables.

mod append;
mod checkpoints;
mod key;
mod search;

use tabwire_platform::sql::{self, Pool};

pub use self::key::sealed_secrets;

/// Searches leave the other connections to appends, which every tenant's writes wait for.
pub const READS_AT_ONCE: u32 = 2;

pub struct Store {
    writer: Pool,
    reader: Pool,
}

impl Store {
    pub async fn open(pool: Pool) -> anyhow::Result<Self> {
        sql::migrate(&pool, "audit", crate::migrations::MIGRATIONS).await?;
        // SQLite's pool is the one connection that writes.
        let reader =
            if sql::is_sqlite(&pool) { sql::readers(&pool, READS_AT_ONCE + 1) } else { pool.clone() };
        Ok(Self { writer: pool, reader })
    }
}

/// Appends wait while records are deleted, so only this many go in one transaction.
pub const DELETED_AT_ONCE: u64 = 5_000;
