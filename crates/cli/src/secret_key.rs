//! The secret key, as it stands to one database.

use anyhow::{Context as _, Result, ensure};
use sqlx::AnyConnection;
use tabwire_auth_service::AuthService;
use tabwire_platform::{
    grpc::in_process,
    keyring::{self, Keyring, Sealed},
    settings::Settings,
    sql::{
        self, Pool,
        claim::{Claim, Kind},
    },
};

use crate::{
    admin::{ACTOR, say},
    home::Home,
};

const COSTS: &str = "\
This gives up what the lost secret key encrypted:
- Each tenant's settings: its title, origins, provider, ceiling, quota, page token keys and retention.
  A tenant that had any is suspended until you apply them again and resume it.
- The keys of access tokens and MCP sessions. Clients refresh by themselves.
- Providers' refresh tokens. A client whose sign-in had one must sign in again.
- The key that signs the audit log's checkpoints. They are signed again as they stand, so only a checkpoint
  that you saved elsewhere can show that a log was rewritten before now.
Members, their tokens and the audit log are kept.";

async fn sealed_secrets(database: &mut AnyConnection) -> Result<Vec<Sealed>> {
    let mut secrets = tabwire_auth_service::sealed_secrets(database).await?;
    secrets.extend(tabwire_audit_service::sealed_secrets(database).await?);
    Ok(secrets)
}

/// A key is made only for a database that has none.
pub async fn for_relay(settings: &Settings, pool: &Pool) -> Result<Keyring> {
    let secrets = sealed_secrets(&mut *pool.acquire().await?).await?;
    Keyring::load(settings, secrets.is_empty())
}

/// It encrypts under the key that the database is under, since a running relay may have no other.
pub async fn for_command(settings: &Settings, pool: &Pool) -> Result<Keyring> {
    let secrets = sealed_secrets(&mut *pool.acquire().await?).await?;
    let keyring = Keyring::load(settings, secrets.is_empty() && settings.database_url.is_none())?;
    Ok(secrets.first().into_iter().fold(keyring, Keyring::sealing_like))
}

/// Fails unless the key opens every secret.
pub async fn check(settings: &Settings, database: &mut AnyConnection) -> Result<()> {
    let (keyring, secrets) = (Keyring::load(settings, false)?, sealed_secrets(database).await?);
    secrets.iter().try_for_each(|secret| keyring.open(&secret.context, &secret.text).map(drop))
}

/// `tabwire keys reset`.
pub async fn reset(settings: &Settings, is_confirmed: bool) -> Result<()> {
    let (url, home) = (settings.database_url.as_deref(), &settings.home);
    ensure!(
        sql::is_in_use(url, home).await?,
        "no relay has used this database; name it with --home or TABWIRE_DATABASE_URL"
    );
    let _lock = url.is_none().then(|| Home(home).lock()).transpose()?;
    let pool = sql::open(url, home).await?;
    let secrets = sealed_secrets(&mut *pool.acquire().await?).await?;
    let is_all_open =
        |keyring: Keyring| secrets.iter().all(|secret| keyring.open(&secret.context, &secret.text).is_ok());
    ensure!(
        !Keyring::load(settings, false).is_ok_and(is_all_open),
        "this secret key opens the database, so there is nothing to reset"
    );
    ensure!(is_confirmed, "{COSTS}\n\nTo go on, stop every replica, copy the database, and add --yes");

    let _claim = match url {
        Some(url) => Some(Claim::take(url, Kind::Sole).await.context("stop every replica first")?),
        None => None,
    };
    let keyring = Keyring::load(settings, url.is_none())?;
    tabwire_audit_service::reset(pool.clone(), &keyring).await?;
    let audit = in_process(tabwire_audit_service::open(pool.clone(), &keyring).await?);
    let suspended = AuthService::reset(settings, pool, keyring, audit, ACTOR).await?;
    let place = match settings.secret_key {
        Some(_) => "TABWIRE_SECRET_KEY".to_owned(),
        None => keyring::key_file(settings).display().to_string(),
    };
    say(format!("The database is now under the key in {place}. Back both up."))?;
    suspended.iter().try_for_each(|name| {
        say(format!("{name}: suspended. Apply its settings again, then run `tabwire tenant resume {name}`."))
    })
}
