//! The keys that sign access tokens and seal session ids. Refresh tokens depend on neither, so no
//! rotation signs anyone out.

use std::sync::Arc;

use tabwire_platform::{clock::now_ms, digest};
use tabwire_proto::{RELAY_LOG, audit::Kind, auth::session_keys::Key};

use crate::{Core, change::Change, chores::DAY_MS, failure::Result};

/// A new key is not used before every gateway can have it.
const WARM_UP_MS: u64 = 5_000;
const USED_FOR_MS: u64 = 30 * DAY_MS;
/// After its successor came. A session id lasts 90 days.
const KEPT_FOR_MS: u64 = 91 * DAY_MS;
const CLOCKS_DIFFER_MS: u64 = 60 * 60 * 1_000;
pub const SEALING_CONTEXT: &str = "auth_keys";

/// Each purpose has its own keys, derived from the stored ones.
#[derive(Clone, Copy, Debug)]
pub enum Purpose {
    AccessTokens,
    SessionIds,
}

impl Core {
    /// Oldest first.
    pub async fn keys(&self, purpose: Purpose) -> Result<Vec<Key>> {
        let label: &[u8] = match purpose {
            Purpose::AccessTokens => b"access tokens",
            Purpose::SessionIds => b"session ids",
        };
        let key = |(id, sealed, active_at_ms): (i64, String, i64)| {
            let secret = digest([label, &self.keyring.open(SEALING_CONTEXT, &sealed)?]).to_vec();
            Ok(Key { id: id as u32, secret, active_at_ms: active_at_ms as u64 })
        };
        self.stored_keys().await?.into_iter().map(key).collect()
    }

    /// Makes the first key, or else proves that this process has the secret key of the others.
    pub async fn prepare_keys(self: &Arc<Self>) -> anyhow::Result<()> {
        let stored = self.stored_keys().await?;
        if stored.is_empty() {
            let mut change = self.begin_revision(RELAY_LOG, "").await?;
            self.add_key(&mut change, 0).await?;
            return Ok(change.commit().await?);
        }
        stored.iter().try_for_each(|(_, sealed, _)| self.keyring.open(SEALING_CONTEXT, sealed).map(drop))
    }

    /// Moves what an older secret key sealed to the first one.
    pub async fn reseal_keys(&self) -> anyhow::Result<()> {
        for (id, sealed, _) in self.stored_keys().await? {
            if let Some(resealed) = self.keyring.reseal(SEALING_CONTEXT, &sealed)? {
                sqlx::query("UPDATE auth_keys SET sealed = $1 WHERE key_id = $2")
                    .bind(resealed)
                    .bind(id)
                    .execute(&self.pool)
                    .await?;
            }
        }
        Ok(())
    }

    pub async fn rotate_keys(self: &Arc<Self>, retire_old: bool) -> Result<()> {
        let mut change = self.begin_revision(RELAY_LOG, "").await?;
        if retire_old {
            self.replace_keys(&mut change).await?;
        } else {
            self.add_key(&mut change, now_ms() + WARM_UP_MS).await?;
        }
        change.record(
            Kind::Admin,
            "keys_rotated",
            "",
            if retire_old { "the old keys are retired" } else { "" },
        );
        change.commit().await
    }

    pub async fn replace_keys(&self, change: &mut Change) -> Result<()> {
        change.run(sqlx::query("DELETE FROM auth_keys")).await?;
        // The gateways must forget the access tokens that they have verified.
        change
            .run(sqlx::query("UPDATE auth_tenants SET revision = (SELECT revision FROM auth_revision)"))
            .await?;
        self.add_key(change, 0).await
    }

    /// The present is between `earliest` and `latest`.
    pub async fn rotate_old_keys(self: &Arc<Self>, earliest: u64, latest: u64) -> Result<()> {
        let keys: Vec<_> = self.stored_keys().await?.into_iter().map(|(id, _, at)| (id, at as u64)).collect();
        let newest = keys.last().map_or(0, |(_, active_at_ms)| *active_at_ms);
        // A key that a fast clock dated would not be used, or replaced, until that day.
        if earliest <= newest + USED_FOR_MS && newest <= latest + CLOCKS_DIFFER_MS {
            return Ok(());
        }
        let mut change = self.begin_revision(RELAY_LOG, "").await?;
        self.add_key(&mut change, now_ms() + WARM_UP_MS).await?;
        let retire = sqlx::query("DELETE FROM auth_keys WHERE key_id < $1");
        change.run(retire.bind(oldest_to_keep(&keys, earliest))).await?;
        change.record(Kind::Admin, "keys_rotated", "", "");
        change.commit().await
    }

    async fn add_key(&self, change: &mut Change, not_before_ms: u64) -> Result<()> {
        change.run(sqlx::query("UPDATE auth_revision SET keys_revision = keys_revision + 1")).await?;
        let insert = "INSERT INTO auth_keys (key_id, sealed, active_at_ms) SELECT keys_revision, $1, $2 FROM auth_revision";
        let sealed = self.keyring.seal(SEALING_CONTEXT, &rand::random::<[u8; 32]>());
        change.run(sqlx::query(insert).bind(sealed).bind(now_ms().max(not_before_ms) as i64)).await.map(drop)
    }

    async fn stored_keys(&self) -> sqlx::Result<Vec<(i64, String, i64)>> {
        sqlx::query_as("SELECT key_id, sealed, active_at_ms FROM auth_keys ORDER BY key_id")
            .fetch_all(&self.pool)
            .await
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
