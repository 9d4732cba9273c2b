//! A pool that keeps only connections to a primary that answers.

use std::time::Duration;

use anyhow::{Context as _, Result};
use sqlx::{AnyConnection, AnyPool as Pool, Connection as _, Executor as _, any::AnyPoolOptions};

use super::{driver, query::within};

const MAX_POSTGRES_CONNECTIONS: u32 = 8;
/// Long enough for a database that is only busy, and has a connection to open.
const ACQUIRE_TIMEOUT: Duration = Duration::from_secs(5);
/// A connection that takes longer to answer is replaced. New ones cost a busy server more, so this is not shorter.
const PING_TIMEOUT: Duration = Duration::from_secs(2);

/// Connects at the first use.
pub fn open_postgres(url: &str) -> Result<Pool> {
    driver::install();
    let hint = "bad setting TABWIRE_DATABASE_URL; write it like postgres://user:password@host/database";
    anyhow::ensure!(url.starts_with("postgres://") || url.starts_with("postgresql://"), hint);
    AnyPoolOptions::new()
        .max_connections(MAX_POSTGRES_CONNECTIONS)
        .acquire_timeout(ACQUIRE_TIMEOUT)
        .after_connect(|connection, _| {
            // A replica that freezes within a transaction must not keep its locks from the one that takes over.
            let limits = "SET idle_in_transaction_session_timeout = '3s'; SET client_min_messages = warning";
            Box::pin(async move {
                connection.execute(limits).await?;
                check_writable(connection).await
            })
        })
        // In place of the ping, which a server that has been demoted still answers.
        .test_before_acquire(false)
        .before_acquire(|connection, _| Box::pin(answers(check_writable(connection))))
        .after_release(|connection, _| Box::pin(answers(connection.ping())))
        .connect_lazy(url)
        .context(hint)
}

/// The pool's health checks have no timeout, so unresponsive connections would fill it permanently.
async fn answers(check: impl Future<Output = sqlx::Result<()>>) -> sqlx::Result<bool> {
    within(PING_TIMEOUT, check).await.map(|()| true)
}

/// After a failover, the database's address may lead to a standby for a while. No connection to one is kept.
pub async fn check_writable(connection: &mut AnyConnection) -> sqlx::Result<()> {
    let is_read_only = sqlx::query_scalar("SELECT current_setting('transaction_read_only') = 'on'");
    match is_read_only.fetch_one(connection).await? {
        true => Err(std::io::Error::other(
            "the server is read-only, as a standby is, and the relay needs the primary",
        )
        .into()),
        false => Ok(()),
    }
}
