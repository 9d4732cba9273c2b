//! The database. Each service keeps its own tables and its own migrations in it.

pub mod claim;
mod driver;
mod values;

use std::{
    io::ErrorKind,
    path::{Path, PathBuf},
    time::Duration,
};

use anyhow::{Context as _, Result, anyhow};
use sqlx::{
    AnyConnection, ConnectOptions as _, Connection as _, Executor as _, Row as _,
    any::{AnyPoolOptions, AnyRow},
    migrate::Migrator,
    sqlite::SqliteConnectOptions,
};

pub use self::values::{Statement, Values};

pub type Pool = sqlx::AnyPool;

const MAX_POSTGRES_CONNECTIONS: u32 = 8;
/// Long enough for a database that is only busy, and has a connection to open.
const ACQUIRE_TIMEOUT: Duration = Duration::from_secs(5);
/// A connection that takes longer to answer is replaced. New ones cost a busy server more, so this is not shorter.
const PING_TIMEOUT: Duration = Duration::from_secs(2);
const LONGEST_WORK: Duration = Duration::from_secs(60);
/// SQLITE_CORRUPT and SQLITE_NOTADB.
const SQLITE_DAMAGE_CODES: [&str; 2] = ["11", "26"];

/// PostgreSQL if there is a URL, or else SQLite in the data folder.
pub async fn open(postgres_url: Option<&str>, home: &Path) -> Result<Pool> {
    match postgres_url {
        Some(url) => open_postgres(url),
        None => open_sqlite(&sqlite_file(home)).await.map_err(|error| cannot_open(&sqlite_file(home), error)),
    }
}

/// For a relay, since a write to a damaged file can spoil what is left of it. This reads the whole file.
pub async fn open_checked_sqlite(home: &Path) -> Result<Pool> {
    let file = sqlite_file(home);
    match quick_check(&file).await {
        Ok(verdict) if verdict != "ok" => Err(damaged(&file, verdict.lines().last().unwrap_or_default())),
        Err(error) if is_damage(&error) => Err(cannot_open(&file, error)),
        // Opening makes a file that is missing, and explains any other failure.
        _ => open(None, home).await,
    }
}

/// Read-only, since closing any other connection moves the write-ahead log into the file.
async fn quick_check(file: &Path) -> sqlx::Result<String> {
    let mut connection = SqliteConnectOptions::new().filename(file).read_only(true).connect().await?;
    let verdict = sqlx::query_scalar("PRAGMA quick_check(1)").fetch_one(&mut connection).await;
    connection.close().await?;
    verdict
}

fn is_damage(error: &sqlx::Error) -> bool {
    let code = error.as_database_error().and_then(|cause| cause.code());
    code.is_some_and(|code| SQLITE_DAMAGE_CODES.contains(&&*code))
}

pub fn sqlite_file(home: &Path) -> PathBuf {
    home.join("tabwire.db")
}

/// Whether a relay has used this database. It makes nothing, and unlike a pool it says why it cannot connect.
pub async fn is_in_use(postgres_url: Option<&str>, home: &Path) -> Result<bool> {
    let Some(url) = postgres_url else { return Ok(sqlite_file(home).try_exists()?) };
    open(postgres_url, home).await?;
    let count = sqlx::query_scalar("SELECT COUNT(*) FROM pg_tables WHERE tablename = 'auth_migrations'");
    let mut connection = AnyConnection::connect(url).await?;
    check_writable(&mut connection).await?;
    let tables: i64 = count.fetch_one(&mut connection).await?;
    Ok(tables > 0)
}

/// Copies one moment of a SQLite file, which a relay may be writing, to a file that is new or empty.
pub async fn copy_sqlite(from: &Path, to: &Path) -> Result<()> {
    let mut connection = SqliteConnectOptions::new().filename(from).connect().await?;
    let to = to.to_str().context("its path is not UTF-8")?;
    sqlx::query("VACUUM INTO $1").bind(to).execute(&mut connection).await?;
    Ok(connection.close().await?)
}

/// Opens a SQLite file that nothing else has open, and changes nothing in it.
pub async fn read_sqlite(file: &Path) -> Result<AnyConnection> {
    driver::install();
    let options = SqliteConnectOptions::new().filename(file).read_only(true).immutable(true);
    Ok(AnyConnection::connect(options.to_url_lossy().as_str()).await?)
}

/// Fails unless the file is a whole SQLite database of a relay.
pub async fn check_sqlite(file: &Path) -> Result<()> {
    let mut connection = SqliteConnectOptions::new().filename(file).immutable(true).connect().await?;
    let verdict: String = sqlx::query_scalar("PRAGMA integrity_check(1)").fetch_one(&mut connection).await?;
    anyhow::ensure!(verdict == "ok", "{verdict}");
    connection.execute("SELECT 1 FROM auth_migrations").await?;
    Ok(connection.close().await?)
}

async fn open_sqlite(path: &Path) -> sqlx::Result<Pool> {
    driver::install();
    // FULL, because a commit is a promise that must outlast a power cut. On macOS that takes `fullfsync`.
    const PRAGMAS: &str = "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA fullfsync = ON";
    let options = SqliteConnectOptions::new().filename(path).create_if_missing(true);
    // A pool would try these again for 30 s, and then not say what was wrong.
    let mut trial = options.connect().await?;
    trial.execute(PRAGMAS).await?;
    trial.close().await?;
    AnyPoolOptions::new()
        // SQLite has one writer. Waiting for the connection is fair; waiting for its lock is polling.
        .max_connections(1)
        .test_before_acquire(false)
        .after_connect(|connection, _| Box::pin(async move { connection.execute(PRAGMAS).await.map(drop) }))
        .connect(options.to_url_lossy().as_str())
        .await
}

fn cannot_open(file: &Path, error: sqlx::Error) -> anyhow::Error {
    let Some(cause) = error.as_database_error() else {
        return anyhow!("cannot open the database {}: {error}", file.display());
    };
    if is_damage(&error) {
        return damaged(file, cause.message());
    }
    anyhow!(
        "cannot open the database {}: {}. Check that its disk has room, and that this user may write there",
        file.display(),
        cause.message()
    )
}

fn damaged(file: &Path, cause: &str) -> anyhow::Error {
    anyhow!(
        "the database {} is damaged ({cause}). Keep it, and put a backup into a new data folder with `tabwire restore`, \
         or start afresh with --home",
        file.display()
    )
}

/// Connects at the first use.
fn open_postgres(url: &str) -> Result<Pool> {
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

/// The pool sets its checks no time limit, so connections that have gone silent would fill it for good.
async fn answers(check: impl Future<Output = sqlx::Result<()>>) -> sqlx::Result<bool> {
    within(PING_TIMEOUT, check).await.map(|()| true)
}

/// After a failover, the database's address may lead to a standby for a while. No connection to one is kept.
async fn check_writable(connection: &mut AnyConnection) -> sqlx::Result<()> {
    let is_read_only = sqlx::query_scalar("SELECT current_setting('transaction_read_only') = 'on'");
    match is_read_only.fetch_one(connection).await? {
        true => Err(std::io::Error::other(
            "the server is read-only, as a standby is, and the relay needs the primary",
        )
        .into()),
        false => Ok(()),
    }
}

/// More connections to the same database, for reads that must neither wait for its other work nor hold that up.
pub fn readers(pool: &Pool, connections: u32) -> Pool {
    pool.options().clone().max_connections(connections).connect_lazy_with((*pool.connect_options()).clone())
}

pub fn is_sqlite(pool: &Pool) -> bool {
    pool.connect_options().database_url.scheme() == "sqlite"
}

/// For work that a loop waits for. If a server vanishes after it has taken a query, nothing else ends the wait.
pub async fn bounded<T, E: From<sqlx::Error>>(work: impl Future<Output = Result<T, E>>) -> Result<T, E> {
    within(LONGEST_WORK, work).await
}

pub async fn within<T, E: From<sqlx::Error>>(
    limit: Duration,
    work: impl Future<Output = Result<T, E>>,
) -> Result<T, E> {
    let given_up = |_| Err(sqlx::Error::Io(ErrorKind::TimedOut.into()).into());
    tokio::time::timeout(limit, work).await.unwrap_or_else(given_up)
}

pub async fn has_table(connection: &mut AnyConnection, table: &str) -> sqlx::Result<bool> {
    let select = match connection.backend_name() {
        "SQLite" => "SELECT 1 FROM sqlite_schema WHERE name = $1",
        _ => "SELECT 1 WHERE to_regclass($1) IS NOT NULL",
    };
    Ok(sqlx::query(select).bind(table).fetch_optional(connection).await?.is_some())
}

/// By the clock of the database's own machine.
pub async fn now_ms(pool: &Pool) -> sqlx::Result<u64> {
    let mut connection = pool.acquire().await?;
    let select = match connection.backend_name() {
        "SQLite" => "SELECT CAST(unixepoch('subsec') * 1000 AS BIGINT)",
        _ => "SELECT CAST(EXTRACT(EPOCH FROM now()) * 1000 AS BIGINT)",
    };
    sqlx::query_scalar(select).fetch_one(&mut *connection).await.map(|now: i64| now as u64)
}

/// SQL has no unsigned integers.
pub fn number(row: &AnyRow, column: &str) -> sqlx::Result<u64> {
    row.try_get::<i64, _>(column).map(|number| number as u64)
}

/// Brings one service's tables up to date. Replicas that start together take turns, by a lock in PostgreSQL.
pub async fn migrate(pool: &Pool, service: &str, mut migrator: Migrator) -> Result<()> {
    migrator.dangerous_set_table_name(format!("{service}_migrations"));
    // A later release's migrations are no fault: the old one restarts during an upgrade, and after a rollback.
    migrator.set_ignore_missing(true);
    migrator.run(pool).await.with_context(|| format!("cannot bring the {service} tables up to date"))
}
