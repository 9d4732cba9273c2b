//! The database. Each service keeps its own tables and its own migrations in it.

use std::path::Path;

use anyhow::{Context as _, Result};
use sqlx::{
    ConnectOptions as _, Executor as _, any::AnyPoolOptions, migrate::Migrator, sqlite::SqliteConnectOptions,
};

pub type Pool = sqlx::AnyPool;

pub async fn open_sqlite(path: &Path) -> Result<Pool> {
    sqlx::any::install_default_drivers();
    let url = SqliteConnectOptions::new().filename(path).create_if_missing(true).to_url_lossy();
    AnyPoolOptions::new()
        // SQLite has one writer. Waiting for the connection is fair; waiting for its lock is polling.
        .max_connections(1)
        .test_before_acquire(false)
        .after_connect(|connection, _| {
            // FULL, because a commit is a promise that must outlast a power cut.
            let pragmas = "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL";
            Box::pin(async move { connection.execute(pragmas).await.map(drop) })
        })
        .connect(url.as_str())
        .await
        .with_context(|| format!("cannot open the database {}", path.display()))
}

/// Brings one service's tables up to date.
pub async fn migrate(pool: &Pool, service: &str, mut migrator: Migrator) -> Result<()> {
    migrator.dangerous_set_table_name(format!("{service}_migrations"));
    migrator.run(pool).await.with_context(|| format!("cannot bring the {service} tables up to date"))
}
