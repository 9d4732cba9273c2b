//! The key that signs checkpoints.

use anyhow::Result;
use sqlx::AnyConnection;
use tabwire_platform::{
    keyring::{Keyring, Sealed},
    sql::{self, Pool},
};

use crate::{signer::Signer, store::read_checkpoint};

const SEALING_CONTEXT: &str = "audit_keys";

/// What the secret key encrypts here.
pub async fn sealed_secrets(database: &mut AnyConnection) -> Result<Vec<Sealed>> {
    if !sql::has_table(database, "audit_keys").await? {
        return Ok(Vec::new());
    }
    let keys = sqlx::query_scalar("SELECT sealed FROM audit_keys").fetch_all(database).await?;
    Ok(keys.into_iter().map(|text| Sealed { context: SEALING_CONTEXT.into(), text }).collect())
}

/// Makes the key if there is none. Of replicas that race to, one wins.
pub async fn load(pool: &Pool, keyring: &Keyring) -> Result<Signer> {
    let (sealed, was_reset): (String, i64) = sqlx::query_as(
        "INSERT INTO audit_keys (key_id, sealed) VALUES (1, $1)
         ON CONFLICT (key_id) DO UPDATE SET key_id = 1 RETURNING sealed, was_reset",
    )
    .bind(keyring.seal(SEALING_CONTEXT, &rand::random::<[u8; 32]>()))
    .fetch_one(pool)
    .await?;
    Signer::new(&keyring.open(SEALING_CONTEXT, &sealed)?, was_reset != 0)
}

/// Moves it from an older secret key to the first one.
pub async fn reseal(pool: &Pool, keyring: &Keyring) -> Result<()> {
    for Sealed { text, .. } in stored(pool).await? {
        if let Some(resealed) = keyring.reseal(SEALING_CONTEXT, &text)? {
            sqlx::query("UPDATE audit_keys SET sealed = $1").bind(resealed).execute(pool).await?;
        }
    }
    Ok(())
}

/// Replaces a key that `keyring` does not open. Each checkpoint is signed again as it stands, so a record that
/// differs from one still shows.
pub async fn reset(pool: &Pool, keyring: &Keyring) -> Result<()> {
    if stored(pool).await?.iter().all(|key| keyring.open(SEALING_CONTEXT, &key.text).is_ok()) {
        return Ok(());
    }
    let seed = rand::random::<[u8; 32]>();
    let mut tx = pool.begin().await?;
    let replace = sqlx::query("UPDATE audit_keys SET sealed = $1, was_reset = 1");
    replace.bind(keyring.seal(SEALING_CONTEXT, &seed)).execute(&mut *tx).await?;
    let signer = Signer::new(&seed, true)?;
    let select = sqlx::query("SELECT * FROM audit_checkpoints").try_map(read_checkpoint);
    for stored in select.fetch_all(&mut *tx).await? {
        let update =
            sqlx::query("UPDATE audit_checkpoints SET signature = $1 WHERE tenant = $2 AND seq = $3");
        let update = update.bind(signer.signature(&stored)).bind(stored.tenant).bind(stored.seq as i64);
        update.execute(&mut *tx).await?;
    }
    Ok(tx.commit().await?)
}

async fn stored(pool: &Pool) -> Result<Vec<Sealed>> {
    sealed_secrets(&mut *pool.acquire().await?).await
}
