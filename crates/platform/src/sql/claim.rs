//! Who may run on one PostgreSQL database: one all-in-one relay, or the replicas of one fleet.
//!
//! A claim is an advisory lock on a connection of its own, so it ends with its process.

use std::{collections::HashSet, time::Duration};

use anyhow::{Error, Result, anyhow};
use sqlx::{AnyConnection, Connection as _, Executor as _};
use tokio::time::sleep;
use tokio_util::task::AbortOnDropHandle;

use super::{
    postgres::{check_writable, open_postgres},
    query::within,
};
use crate::retry::until_up;

/// "tabw" in ASCII.
const LOCK: i64 = 0x7461_6277;
const HEARTBEAT: Duration = Duration::from_secs(1);
const POLL: Duration = Duration::from_millis(250);
const QUERY_TIMEOUT: Duration = Duration::from_secs(5);
/// A dead holder's last heartbeat may still be on its way, so two different ones prove nothing.
const HEARTBEATS_THAT_PROVE_LIFE: usize = 3;

/// The server ends the session of a holder whose machine has vanished. Before version 14 only TCP can tell.
const END_WHEN_SILENT: &str = "SELECT set_config(name, wanted, false) FROM pg_settings JOIN (VALUES
    ('idle_session_timeout', '10s'), ('tcp_keepalives_idle', '5'), ('tcp_keepalives_interval', '1'),
    ('tcp_keepalives_count', '5')) AS limits (name, wanted) USING (name)";
const LAST_HEARTBEAT: &str = "SELECT CAST(MAX(query_start) AS TEXT) FROM pg_locks JOIN pg_stat_activity USING (pid)
    WHERE locktype = 'advisory' AND classid = 0 AND CAST(objid AS BIGINT) = $1 AND datname = current_database()";

#[derive(Clone, Copy)]
pub enum Kind {
    Sole,
    Shared,
}

/// Held until it is dropped, and taken again after each outage.
pub struct Claim(AbortOnDropHandle<Error>);

impl Claim {
    /// Waits for the database, and for a holder that has gone silent. Fails if one is running.
    pub async fn take(url: &str, kind: Kind) -> Result<Self> {
        // This connects to nothing, but reports a malformed URL.
        open_postgres(url)?;
        let mut connection = take(url, kind).await?;
        let url = url.to_owned();
        Ok(Self(AbortOnDropHandle::new(tokio::spawn(async move {
            loop {
                while in_time(check_writable(&mut connection)).await.is_ok() {
                    sleep(HEARTBEAT).await;
                }
                drop(connection);
                connection = match take(&url, kind).await {
                    Ok(connection) => connection,
                    Err(error) => return error.context("this relay lost its claim while it was cut off"),
                };
            }
        }))))
    }

    /// Ends if another relay took the database during an outage.
    pub async fn lost(&mut self) -> Error {
        (&mut self.0).await.unwrap_or_else(Error::from)
    }
}

async fn take(url: &str, kind: Kind) -> Result<AnyConnection> {
    until_up("the database", || try_take(url, kind)).await.ok_or_else(|| {
        let other = match kind {
            Kind::Sole => "another relay",
            Kind::Shared => "`tabwire serve all`",
        };
        anyhow!(
            "{other} is already running on this database (TABWIRE_DATABASE_URL), and `serve all` must have one to \
             itself. Stop that relay, or choose another database. For several replicas, run a fleet"
        )
    })
}

/// `None` if a live process holds it.
async fn try_take(url: &str, kind: Kind) -> sqlx::Result<Option<AnyConnection>> {
    let lock = match kind {
        Kind::Sole => "SELECT pg_try_advisory_lock($1)",
        Kind::Shared => "SELECT pg_try_advisory_lock_shared($1)",
    };
    let mut connection = in_time(AnyConnection::connect(url)).await?;
    in_time(check_writable(&mut connection)).await?;
    in_time(connection.execute(END_WHEN_SILENT)).await?;
    let mut heartbeats = HashSet::<String>::new();
    for poll in 0_u64.. {
        if in_time(sqlx::query_scalar(lock).bind(LOCK).fetch_one(&mut connection)).await? {
            return Ok(Some(connection));
        }
        let last = sqlx::query_scalar::<_, Option<String>>(LAST_HEARTBEAT).bind(LOCK);
        heartbeats.extend(in_time(last.fetch_one(&mut connection)).await?);
        if heartbeats.len() >= HEARTBEATS_THAT_PROVE_LIFE {
            break;
        }
        if poll % 20 == 19 {
            tracing::warn!("waiting for the database to end the session of a relay that has gone silent");
        }
        sleep(POLL).await;
    }
    Ok(None)
}

async fn in_time<T>(work: impl Future<Output = sqlx::Result<T>>) -> sqlx::Result<T> {
    within(QUERY_TIMEOUT, work).await
}
