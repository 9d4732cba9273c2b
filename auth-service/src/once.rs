//! Things that must happen only once: the use of a one-use token, and a request that may be sent twice.

use sqlx::Row as _;
use tabwire_platform::{
    clock::now_ms,
    digest, hex_digest,
    keyring::Keyring,
    sql::{Pool, number},
};

use crate::{
    error::Result,
    store::{Transaction, read},
    time::{DAY_MS, MINUTE_MS},
};

/// How long a repeat gets the first request's answer.
const REPEAT_WINDOW_MS: u64 = MINUTE_MS;
const REQUEST_KEPT_MS: u64 = 30 * DAY_MS;

/// True for the first use of `token`, which must be refused for its age from `expires_at_ms` on.
pub async fn spend(tx: &mut Transaction, token: &str, expires_at_ms: u64) -> Result<bool> {
    // The table is named for the first kind of token that it held.
    let insert = tx.query(
        "INSERT INTO auth_logouts (tenant, digest, expires_at_ms) VALUES ($1, $2, $3) ON CONFLICT DO NOTHING",
    );
    Ok(tx.execute(insert.bind(hex_digest(token)).bind(expires_at_ms as i64)).await? > 0)
}

/// Forgets what is too old to be sent again.
pub async fn sweep(pool: &Pool, now: u64) -> sqlx::Result<()> {
    for (statement, age_ms) in [
        ("DELETE FROM auth_logouts WHERE expires_at_ms < $1", 0),
        ("DELETE FROM auth_requests WHERE at_ms < $1", REQUEST_KEPT_MS),
        ("UPDATE auth_requests SET sealed = '' WHERE sealed <> '' AND at_ms < $1", REPEAT_WINDOW_MS),
    ] {
        sqlx::query(statement).bind(now.saturating_sub(age_ms) as i64).execute(pool).await?;
    }
    Ok(())
}

/// A request that may have an idempotency key. Without one, it is never a repeat.
pub struct Repeatable<'a> {
    keyring: &'a Keyring,
    digest: Option<String>,
}

/// What an earlier request with the same key made.
pub struct Made {
    pub id: String,
    pub is_recent: bool,
    /// Only while it is recent.
    pub secret: Option<String>,
}

impl<'a> Repeatable<'a> {
    /// A key counts only among requests of one `kind` from one `sender`.
    pub fn new(keyring: &'a Keyring, kind: &str, sender: &str, key: &str) -> Self {
        let digest = if key.is_empty() { None } else { Some(hex::encode(digest([kind, sender, key]))) };
        Self { keyring, digest }
    }

    /// Waits for a request with the same key that is still under way.
    pub async fn earlier(&self, tx: &mut Transaction) -> Result<Option<Made>> {
        let Some(digest) = &self.digest else { return Ok(None) };
        let lock = tx.query(
            "INSERT INTO auth_requests (tenant, digest) VALUES ($1, $2)
             ON CONFLICT (tenant, digest) DO UPDATE SET digest = $2 RETURNING *",
        );
        let row = lock.bind(digest).fetch_one(tx.connection()).await?;
        let Some(id) = read::optional_text(&row, "made_id")? else { return Ok(None) };
        let is_recent = now_ms().abs_diff(number(&row, "at_ms")?) < REPEAT_WINDOW_MS;
        let opened = self.keyring.open(&sealing_context(tx, &id), &row.try_get::<String, _>("sealed")?);
        let secret = opened.ok().filter(|_| is_recent).and_then(|bytes| String::from_utf8(bytes).ok());
        Ok(Some(Made { id, is_recent, secret }))
    }

    /// Follows [`Self::earlier`], in the same transaction.
    pub async fn remember(&self, tx: &mut Transaction, id: &str, secret: Option<&str>) -> Result<()> {
        let Some(digest) = &self.digest else { return Ok(()) };
        let sealed = secret.map(|secret| self.keyring.seal(&sealing_context(tx, id), secret.as_bytes()));
        let update = tx
            .query("UPDATE auth_requests SET made_id = $3, sealed = $4, at_ms = $5 WHERE tenant = $1 AND digest = $2");
        let update = update.bind(digest).bind(id).bind(sealed.unwrap_or_default()).bind(now_ms() as i64);
        tx.execute(update).await.map(drop)
    }
}

fn sealing_context(tx: &Transaction, id: &str) -> String {
    format!("auth_requests {} {id}", tx.tenant())
}
