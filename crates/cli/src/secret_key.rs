//! Loads the secret key for a database, and checks that it fits.

use anyhow::Result;
use sqlx::AnyConnection;
use tabwire_platform::{
    keyring::{Keyring, Sealed},
    settings::Settings,
    sql::Pool,
};

pub async fn sealed_secrets(database: &mut AnyConnection) -> Result<Vec<Sealed>> {
    let mut secrets = tabwire_auth_service::sealed_secrets(database).await?;
    secrets.extend(tabwire_audit_service::sealed_secrets(database).await?);
    Ok(secrets)
}

/// A key is made only for a database that has none.
pub async fn for_relay(settings: &Settings, pool: &Pool) -> Result<Keyring> {
    let secrets = sealed_secrets(&mut *pool.acquire().await?).await?;
    Keyring::load(settings, secrets.is_empty())
}

/// Encrypts with the key that the database already uses, since a running relay may have no other.
pub async fn for_command(settings: &Settings, pool: &Pool) -> Result<Keyring> {
    let secrets = sealed_secrets(&mut *pool.acquire().await?).await?;
    let keyring = Keyring::load(settings, secrets.is_empty() && settings.database_url.is_none())?;
    Ok(secrets.first().into_iter().fold(keyring, Keyring::sealing_like))
}

/// Fails unless the key opens every secret.
pub async fn check(settings: &Settings, database: &mut AnyConnection) -> Result<()> {
    let keyring = Keyring::load(settings, false)?;
    let secrets = sealed_secrets(database).await?;
    secrets.iter().try_for_each(|secret| keyring.open(&secret.context, &secret.text).map(drop))
}
