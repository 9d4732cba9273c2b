//! `tabwire backup` and `restore`. They use the standard streams, since the image has no other way in or out.

use std::{
    fs::File,
    io::{self, IsTerminal as _, Write as _},
};

use anyhow::{Context as _, Result, ensure};
use clap::Subcommand;
use tabwire_platform::{keyring, settings::Settings, sql};
use tempfile::NamedTempFile;
use tokio::task::spawn_blocking;

use crate::{home::Home, scratch::ScratchFolder, secret_key};

#[derive(Subcommand)]
pub enum Command {
    /// Write a copy of the SQLite database to standard output. The relay may be running
    Backup,
    /// Read such a copy from standard input, into a data folder that has no database
    Restore,
}

impl Command {
    pub async fn run(self, settings: &Settings) -> Result<()> {
        ensure!(
            settings.database_url.is_none(),
            "this is for SQLite, and TABWIRE_DATABASE_URL is set. Use PostgreSQL's pg_dump and pg_restore"
        );
        match self {
            Self::Backup => back_up(settings).await,
            Self::Restore => restore(settings).await,
        }
    }
}

async fn back_up(settings: &Settings) -> Result<()> {
    let database = sql::sqlite_file(&settings.home);
    ensure!(
        database.is_file(),
        "there is no database at {}; name its folder with --home",
        database.display()
    );
    ensure!(!io::stdout().is_terminal(), "send the copy to a file: tabwire backup > tabwire.db");
    let cannot_copy = || format!("cannot copy {}", database.display());
    let scratch = ScratchFolder::new(&settings.home).await.with_context(cannot_copy)?;
    let copy = NamedTempFile::new_in(scratch.path()).with_context(cannot_copy)?.into_temp_path();
    sql::copy_sqlite(&database, &copy).await.with_context(cannot_copy)?;
    let opened = secret_key::check(settings, &mut sql::read_sqlite(&copy).await?).await;
    // From here on the copy has no name, so nothing is left of it however this ends.
    let mut file = File::open(&copy)?;
    drop((copy, scratch));
    let sent =
        spawn_blocking(move || io::copy(&mut file, &mut io::stdout()).and_then(|_| io::stdout().flush()));
    // Not an `io::Error`, since `main` takes a closed pipe for success.
    sent.await?.map_err(|error| anyhow::anyhow!("the copy is incomplete: {error}"))?;
    opened.context("the copy is complete, but this command has no key that opens it")?;
    if settings.secret_key.is_none() {
        eprintln!("Also keep {}. The copy cannot be read without it.", keyring::key_file(settings).display());
    }
    Ok(())
}

async fn restore(settings: &Settings) -> Result<()> {
    ensure!(!io::stdin().is_terminal(), "give it the copy: tabwire restore < tabwire.db");
    let _lock = Home(&settings.home).lock()?;
    let database = sql::sqlite_file(&settings.home);
    // SQLite would replay an old database's journal into the new one.
    for file in [database.clone(), database.with_extension("db-wal")] {
        ensure!(!file.exists(), "{} is in the way. Restore into a new data folder", file.display());
    }
    let scratch = ScratchFolder::new(&settings.home).await?;
    let copy = NamedTempFile::new_in(scratch.path())?;
    let mut file = copy.reopen()?;
    spawn_blocking(move || io::copy(&mut io::stdin(), &mut file)).await??;
    sql::check_sqlite(copy.path()).await.context("that is not a complete backup of a relay")?;
    copy.as_file().sync_all()?;
    copy.persist_noclobber(&database)?;
    eprintln!("Restored {}. Start the relay with the secret key that it had.", database.display());
    Ok(())
}
