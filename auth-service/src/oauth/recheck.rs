//! Asks the provider again about whoever has a client signed in, with the refresh token that it gave then.

use std::{sync::Arc, time::Duration};

use anyhow::{Context as _, Result, bail};
use futures::{StreamExt as _, stream};
use sqlx::any::AnyRow;
use tabwire_ids::{TenantId, TokenId};
use tabwire_platform::{clock::now_ms, keyring::Keyring};
use tabwire_proto::auth::token::Kind;
use tokio::time::sleep;

use crate::{
    fetch::Fetcher,
    members::admission::{self, Refusal},
    provider::{Client, Refused},
    store::{Store, read},
    tenants::Tenants,
    time::{HOUR_MS, MINUTE_MS},
    tokens::{self, By},
};

/// Half a day, so that a provider that is down for hours is still reached daily.
pub const DUE_AFTER_MS: u64 = 12 * HOUR_MS;
const RETRY_AFTER_MS: u64 = 5 * MINUTE_MS;
const FIRST_ROUND_DELAY: Duration = Duration::from_secs(5);
const ROUND_INTERVAL: Duration = Duration::from_secs(600);
const CONCURRENCY: usize = 4;

/// The only code that reads a provider's refresh token, which a grant stores encrypted.
pub struct Rechecker {
    store: Store,
    keyring: Keyring,
    tenants: Tenants,
    fetcher: Arc<Fetcher>,
}

impl Rechecker {
    pub fn new(store: Store, keyring: Keyring, tenants: Tenants, fetcher: Arc<Fetcher>) -> Self {
        Self { store, keyring, tenants, fetcher }
    }

    pub fn seal(&self, tenant: &TenantId, id: &TokenId, refresh_token: &str) -> String {
        self.keyring.seal(&sealing_context(tenant, id), refresh_token.as_bytes())
    }

    /// Moves what an older secret key sealed to the first one, and forgets what no key opens.
    pub async fn reseal(&self) -> Result<()> {
        let select = sqlx::query_as(
            "SELECT tenant, token_id, provider_token FROM auth_grants WHERE provider_token <> ''",
        );
        let rows: Vec<(String, String, String)> = select.fetch_all(&self.store.pool).await?;
        for (tenant, id, sealed) in rows {
            if let Some(resealed) = self.keyring.reseal(&sealing_context(&tenant, &id), &sealed).transpose() {
                let update = sqlx::query(
                    "UPDATE auth_grants SET provider_token = $1 WHERE tenant = $2 AND token_id = $3 AND provider_token = $4",
                );
                let update = update.bind(resealed.unwrap_or_default()).bind(tenant).bind(id).bind(sealed);
                update.execute(&self.store.pool).await?;
            }
        }
        Ok(())
    }

    /// For clients that are idle. One that refreshes does not wait for the next round.
    pub async fn run(self: Arc<Self>) {
        sleep(FIRST_ROUND_DELAY).await;
        loop {
            match self.due().await {
                Ok(due) => {
                    let recheck = |(tenant, id)| self.clone().recheck(tenant, id);
                    stream::iter(due).for_each_concurrent(CONCURRENCY, recheck).await;
                }
                Err(error) => tracing::warn!("cannot find the sign-ins to ask the providers about: {error}"),
            }
            sleep(ROUND_INTERVAL).await;
        }
    }

    /// Ends the sign-in if the provider no longer confirms it. A provider that does not answer ends nothing.
    pub async fn recheck(self: Arc<Self>, tenant: TenantId, id: TokenId) {
        // In a task of its own, since the provider's next refresh token must be kept even if the caller has gone.
        let task = tokio::spawn(async move {
            if let Err(error) = self.ask_provider(&tenant, &id).await {
                let cause = format!("{error:#}");
                tracing::warn!(tenant = tenant.as_str(), "cannot ask the provider about {id}: {cause:.500}");
            }
        });
        task.await.ok();
    }

    async fn due(&self) -> sqlx::Result<Vec<(TenantId, TokenId)>> {
        let select = sqlx::query(
            "SELECT tenant, token_id FROM auth_grants WHERE provider_token <> '' AND ABS(vouched_at_ms - $1) > $2
             ORDER BY asked_at_ms",
        );
        let ids = |row: AnyRow| {
            Ok((
                read::parsed(&row, "tenant", TenantId::parse)?,
                read::parsed(&row, "token_id", TokenId::parse)?,
            ))
        };
        select.bind(now_ms() as i64).bind(DUE_AFTER_MS as i64).try_map(ids).fetch_all(&self.store.pool).await
    }

    async fn ask_provider(&self, tenant: &TenantId, id: &TokenId) -> Result<()> {
        let pool = &self.store.pool;
        let on_grant = |sql: &'static str| sqlx::query(sql).bind(tenant.as_str()).bind(id.as_str());
        // Only one replica may go on, since a provider may take a refresh token's second use for theft.
        let claim = on_grant(
            "UPDATE auth_grants SET asked_at_ms = $3 WHERE tenant = $1 AND token_id = $2 AND provider_token <> ''
             AND ABS(vouched_at_ms - $3) > $4 AND ABS(asked_at_ms - $3) > $5 RETURNING provider_token",
        );
        let claim = claim.bind(now_ms() as i64).bind(DUE_AFTER_MS as i64).bind(RETRY_AFTER_MS as i64);
        let claimed =
            claim.try_map(|row| read::optional_text(&row, "provider_token")).fetch_all(pool).await?;
        let Some(Some(sealed)) = claimed.first() else { return Ok(()) };
        let Some(valid) = tokens::find(pool, tenant, Kind::Client, By::Id(id)).await? else { return Ok(()) };

        let refresh_token = String::from_utf8(self.keyring.open(&sealing_context(tenant, id), sealed)?)?;
        let provider = self.tenants.provider(tenant).await?.context("the tenant has none")?;
        let client = Client::discover(&self.fetcher, &provider).await?;
        let answer = match client.refresh(&refresh_token).await {
            Err(error) if Refused::is(&error, &["invalid_grant"]) => return self.sign_out(tenant, id).await,
            answer => answer?,
        };
        if let Some(next) = answer.refresh_token() {
            let update =
                on_grant("UPDATE auth_grants SET provider_token = $3 WHERE tenant = $1 AND token_id = $2");
            update.bind(self.seal(tenant, id, &next)).execute(pool).await?;
        }
        let subject = valid.principal.provider_session.context("the sign-in has no subject")?.subject;
        let identity = client.identify_again(&answer, &subject).await?;
        match admission::admit(&self.store, tenant, &provider, &identity).await? {
            Ok(member) if member.id == valid.principal.member.id => {
                let update =
                    on_grant("UPDATE auth_grants SET vouched_at_ms = $3 WHERE tenant = $1 AND token_id = $2");
                update.bind(now_ms() as i64).execute(pool).await?;
                Ok(())
            }
            Err(Refusal::Withheld) => bail!("it held back their email or their groups"),
            _ => self.sign_out(tenant, id).await,
        }
    }

    async fn sign_out(&self, tenant: &TenantId, id: &TokenId) -> Result<()> {
        Ok(tokens::revoke_now(&self.store, tenant, id, "provider_refused").await?)
    }
}

fn sealing_context(tenant: &str, token_id: &str) -> String {
    format!("auth_grants {tenant} {token_id}")
}
