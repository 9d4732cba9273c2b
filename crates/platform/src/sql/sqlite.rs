//! The SQLite file in the data folder.

use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result, anyhow};
use sqlx::{
    AnyConnection, AnyPool as Pool, ConnectOptions as _, Connection as _, Executor as _, any::AnyPoolOptions,
    sqlite::SqliteConnectOptions,
};

use super::driver;

/// SQLITE_CORRUPT and SQLITE_NOTADB.
const SQLITE_DAMAGE_CODES: [&str; 2] = ["11", "26"];

pub async fn open_sqlite(home: &Path) -> Result<Pool> {
    let file = sqlite_file(home);
    connect(&file).await.map_err(|error| cannot_open(&file, error))
}

/// Checks the file's integrity first, since a write to a damaged file can corrupt the rest. This reads all of it.
pub async fn open_checked_sqlite(home: &Path) -> Result<Pool> {
    let file = sqlite_file(home);
    match quick_check(&file).await {
        Ok(verdict) if verdict != "ok" => Err(damaged(&file, verdict.lines().last().unwrap_or_default())),
        Err(error) if is_damage(&error) => Err(cannot_open(&file, error)),
        // Opening makes a file that is missing, and explains any other failure.
        _ => open_sqlite(home).await,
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

/// Copies a consistent snapshot of a SQLite file, which a relay may be writing, to a file that is new or empty.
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

/// Fails unless the file is a relay's SQLite database, and undamaged.
pub async fn check_sqlite(file: &Path) -> Result<()> {
    let mut connection = SqliteConnectOptions::new().filename(file).immutable(true).connect().await?;
    let verdict: String = sqlx::query_scalar("PRAGMA integrity_check(1)").fetch_one(&mut connection).await?;
    anyhow::ensure!(verdict == "ok", "{verdict}");
    connection.execute("SELECT 1 FROM auth_migrations").await?;
    Ok(connection.close().await?)
}

async fn connect(path: &Path) -> sqlx::Result<Pool> {
    driver::install();
    // FULL, because a commit must survive a power cut. On macOS that takes `fullfsync`.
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
