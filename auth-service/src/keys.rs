//! The keys that sign access tokens and seal session ids. Refresh tokens depend on neither, so no
//! rotation signs anyone out.

use tabwire_ids::TenantId;
use tabwire_platform::{clock::now_ms, digest, keyring::Keyring};
use tabwire_proto::{RELAY_LOG, audit::Kind, auth::session_keys::Key};

use crate::{
    error::Result,
    store::{Store, Transaction},
    time::{DAY_MS, HOUR_MS},
};

/// A new key is not used before every gateway can have it.
const ACTIVATION_DELAY_MS: u64 = 5_000;
const USED_FOR_MS: u64 = 30 * DAY_MS;
/// Counted from its successor's activation. A session id lasts 90 days.
const KEPT_FOR_MS: u64 = 91 * DAY_MS;
const MAX_CLOCK_SKEW_MS: u64 = HOUR_MS;
pub const SEALING_CONTEXT: &str = "auth_keys";

/// Each purpose has its own keys, derived from the stored ones.
#[derive(Clone, Copy, Debug)]
pub enum Purpose {
    AccessTokens,
    SessionIds,
}

#[derive(Clone)]
pub struct SigningKeys {
    store: Store,
    keyring: Keyring,
}

impl SigningKeys {
    pub fn new(store: Store, keyring: Keyring) -> Self {
        Self { store, keyring }
    }

    /// Oldest first.
    pub async fn get(&self, purpose: Purpose) -> Result<Vec<Key>> {
        let label: &[u8] = match purpose {
            Purpose::AccessTokens => b"access tokens",
            Purpose::SessionIds => b"session ids",
        };
        let derive = |(id, sealed, active_at_ms): (i64, String, i64)| {
            let secret = digest([label, &self.keyring.open(SEALING_CONTEXT, &sealed)?]).to_vec();
            Ok(Key { id: id as u32, secret, active_at_ms: active_at_ms as u64 })
        };
        self.stored().await?.into_iter().map(derive).collect()
    }

    /// Makes the first key, or else checks that this process's secret key opens the stored ones.
    pub async fn prepare(&self) -> anyhow::Result<()> {
        let stored = self.stored().await?;
        if stored.is_empty() {
            let mut tx = self.begin().await?;
            self.add(&mut tx, 0).await?;
            return Ok(tx.commit().await?);
        }
        stored.iter().try_for_each(|(_, sealed, _)| self.keyring.open(SEALING_CONTEXT, sealed).map(drop))
    }

    /// Moves what an older secret key sealed to the first one.
    pub async fn reseal(&self) -> anyhow::Result<()> {
        for (id, sealed, _) in self.stored().await? {
            if let Some(resealed) = self.keyring.reseal(SEALING_CONTEXT, &sealed)? {
                let update = sqlx::query("UPDATE auth_keys SET sealed = $1 WHERE key_id = $2");
                update.bind(resealed).bind(id).execute(&self.store.pool).await?;
            }
        }
        Ok(())
    }

    pub async fn rotate(&self, retire_old: bool) -> Result<()> {
        let mut tx = self.begin().await?;
        if retire_old {
            self.replace_all(&mut tx).await?;
        } else {
            self.add(&mut tx, ACTIVATION_DELAY_MS).await?;
        }
        let detail = if retire_old { "the old keys are retired" } else { "" };
        tx.record(Kind::Admin, "keys_rotated", None, detail);
        tx.commit().await
    }

    pub async fn replace_all(&self, tx: &mut Transaction) -> Result<()> {
        tx.execute(sqlx::query("DELETE FROM auth_keys")).await?;
        // A new revision makes the gateways forget the access tokens that they have verified.
        tx.execute(sqlx::query("UPDATE auth_tenants SET revision = (SELECT revision FROM auth_revision)"))
            .await?;
        self.add(tx, 0).await
    }

    /// The clocks put the present between `earliest_ms` and `latest_ms`.
    pub async fn rotate_if_due(&self, earliest_ms: u64, latest_ms: u64) -> Result<()> {
        let keys: Vec<_> = self.stored().await?.into_iter().map(|(id, _, at)| (id, at as u64)).collect();
        let newest_ms = keys.last().map_or(0, |(_, active_at_ms)| *active_at_ms);
        let is_old = newest_ms + USED_FOR_MS < earliest_ms;
        // A key that a fast clock dated would not be used, or replaced, until that day.
        let is_in_the_future = latest_ms + MAX_CLOCK_SKEW_MS < newest_ms;
        if !is_old && !is_in_the_future {
            return Ok(());
        }
        let mut tx = self.begin().await?;
        self.add(&mut tx, ACTIVATION_DELAY_MS).await?;
        let retire = sqlx::query("DELETE FROM auth_keys WHERE key_id < $1");
        tx.execute(retire.bind(oldest_to_keep(&keys, earliest_ms))).await?;
        tx.record(Kind::Admin, "keys_rotated", None, "");
        tx.commit().await
    }

    async fn begin(&self) -> Result<Transaction> {
        self.store.begin_revision(&TenantId::new(RELAY_LOG), "").await
    }

    async fn add(&self, tx: &mut Transaction, delay_ms: u64) -> Result<()> {
        tx.execute(sqlx::query("UPDATE auth_revision SET keys_revision = keys_revision + 1")).await?;
        let insert = "INSERT INTO auth_keys (key_id, sealed, active_at_ms) SELECT keys_revision, $1, $2 FROM auth_revision";
        let sealed = self.keyring.seal(SEALING_CONTEXT, &rand::random::<[u8; 32]>());
        tx.execute(sqlx::query(insert).bind(sealed).bind((now_ms() + delay_ms) as i64)).await.map(drop)
    }

    async fn stored(&self) -> sqlx::Result<Vec<(i64, String, i64)>> {
        let select = sqlx::query_as("SELECT key_id, sealed, active_at_ms FROM auth_keys ORDER BY key_id");
        select.fetch_all(&self.store.pool).await
    }
}

/// `keys` are ids with their dates. One that is dated before its predecessor had a wrong clock, and retires none.
fn oldest_to_keep(keys: &[(i64, u64)], now: u64) -> i64 {
    let pairs = keys.iter().zip(keys.iter().skip(1));
    let old = pairs.filter(|((_, before), (_, at))| before <= at && at + KEPT_FOR_MS < now);
    old.map(|(_, (id, _))| *id).max().unwrap_or(0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_key_goes_long_after_its_successor_came_and_no_sooner_for_one_wrong_date() {
        let kept = |days: &[u64]| {
            let keys: Vec<_> = (1..).zip(days.iter().map(|day| day * DAY_MS)).collect();
            oldest_to_keep(&keys, 1_000 * DAY_MS)
        };
        assert_eq!(kept(&[870, 900, 930, 960]), 2);
        assert_eq!(kept(&[930, 960, 1]), 0);
        assert_eq!(kept(&[5_000, 870, 900, 930]), 3);
    }
}
