//! Opening whichever database the settings name.

use std::path::Path;

use anyhow::Result;
use sqlx::{AnyConnection, AnyPool as Pool, Connection as _};

use super::{
    postgres::{check_writable, open_postgres},
    sqlite::{open_sqlite, sqlite_file},
};

/// PostgreSQL if there is a URL, or else SQLite in the data folder.
pub async fn open(postgres_url: Option<&str>, home: &Path) -> Result<Pool> {
    match postgres_url {
        Some(url) => open_postgres(url),
        None => open_sqlite(home).await,
    }
}

/// Whether a relay has used this database. It creates nothing, and unlike a pool it reports why it cannot connect.
pub async fn is_in_use(postgres_url: Option<&str>, home: &Path) -> Result<bool> {
    let Some(url) = postgres_url else { return Ok(sqlite_file(home).try_exists()?) };
    open(postgres_url, home).await?;
    let count = sqlx::query_scalar("SELECT COUNT(*) FROM pg_tables WHERE tablename = 'auth_migrations'");
    let mut connection = AnyConnection::connect(url).await?;
    check_writable(&mut connection).await?;
    let tables: i64 = count.fetch_one(&mut connection).await?;
    Ok(tables > 0)
}

/// More connections to the same database, for reads that must neither wait for its other work nor delay it.
pub fn readers(pool: &Pool, connections: u32) -> Pool {
    pool.options().clone().max_connections(connections).connect_lazy_with((*pool.connect_options()).clone())
}

pub fn is_sqlite(pool: &Pool) -> bool {
    pool.connect_options().database_url.scheme() == "sqlite"
}
