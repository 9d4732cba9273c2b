//! Asks the provider again about whoever has a client signed in, with the refresh token that it gave then.

use std::{sync::Arc, time::Duration};

use anyhow::{Context as _, Result, bail};
use futures::{StreamExt as _, stream};
use tabwire_platform::clock::now_ms;
use tabwire_proto::auth::token::Kind;
use tokio::time::sleep;

use super::{
    Server,
    provider::{Client, Refused},
};
use crate::{
    Core,
    chores::DAY_MS,
    people::Refusal,
    tokens::{self, By},
};

/// Half a day, so that a provider that is down for hours is still heard daily.
pub const DUE_AFTER_MS: u64 = DAY_MS / 2;
const RETRY_AFTER_MS: u64 = 5 * 60 * 1_000;
const FIRST_ROUND: Duration = Duration::from_secs(5);
const ROUND_INTERVAL: Duration = Duration::from_secs(600);
const AT_ONCE: usize = 4;

fn sealing_context(tenant: &str, token_id: &str) -> String {
    format!("auth_grants {tenant} {token_id}")
}

impl Core {
    pub fn seal_provider_token(&self, tenant: &str, token_id: &str, refresh_token: &str) -> String {
        self.keyring.seal(&sealing_context(tenant, token_id), refresh_token.as_bytes())
    }

    /// Moves what an older secret key sealed to the first one, and forgets what no key opens.
    pub async fn reseal_provider_tokens(&self) -> Result<()> {
        let select = sqlx::query_as(
            "SELECT tenant, token_id, provider_token FROM auth_grants WHERE provider_token <> ''",
        );
        let rows: Vec<(String, String, String)> = select.fetch_all(&self.pool).await?;
        for (tenant, token_id, sealed) in rows {
            if let Some(resealed) =
                self.keyring.reseal(&sealing_context(&tenant, &token_id), &sealed).transpose()
            {
                let update = sqlx::query(
                    "UPDATE auth_grants SET provider_token = $1 WHERE tenant = $2 AND token_id = $3 AND provider_token = $4",
                );
                let update =
                    update.bind(resealed.unwrap_or_default()).bind(tenant).bind(token_id).bind(sealed);
                update.execute(&self.pool).await?;
            }
        }
        Ok(())
    }
}

/// For clients that are idle. One that refreshes does not wait for this.
pub fn start(server: Arc<Server>) {
    tokio::spawn(async move {
        sleep(FIRST_ROUND).await;
        loop {
            let select = sqlx::query_as(
                "SELECT tenant, token_id FROM auth_grants WHERE provider_token <> '' AND ABS(vouched_at_ms - $1) > $2
                 ORDER BY asked_at_ms",
            );
            match select.bind(now_ms() as i64).bind(DUE_AFTER_MS as i64).fetch_all(&server.core.pool).await {
                Ok(due) => {
                    let recheck = |(tenant, token_id)| server.clone().recheck(tenant, token_id);
                    stream::iter(due).for_each_concurrent(AT_ONCE, recheck).await;
                }
                Err(error) => tracing::warn!("cannot find the sign-ins to ask the providers about: {error}"),
            }
            sleep(ROUND_INTERVAL).await;
        }
    });
}

impl Server {
    /// Ends the sign-in if the provider no longer vouches for it. A provider that does not answer ends nothing.
    pub async fn recheck(self: Arc<Self>, tenant: String, token_id: String) {
        // In a task of its own, since the provider's next refresh token must be kept even if the caller has gone.
        let task = tokio::spawn(async move {
            if let Err(error) = self.ask_again(&tenant, &token_id).await {
                tracing::warn!(
                    tenant,
                    "cannot ask the provider about {token_id}: {:.500}",
                    format!("{error:#}")
                );
            }
        });
        task.await.ok();
    }

    async fn ask_again(&self, tenant: &str, token_id: &str) -> Result<()> {
        let Core { pool, keyring, .. } = &*self.core;
        // Only one replica may go on, since a provider may take a refresh token's second use for theft.
        let claim = sqlx::query_scalar(
            "UPDATE auth_grants SET asked_at_ms = $3 WHERE tenant = $1 AND token_id = $2 AND provider_token <> ''
             AND ABS(vouched_at_ms - $3) > $4 AND ABS(asked_at_ms - $3) > $5 RETURNING provider_token",
        );
        let claim = claim.bind(tenant).bind(token_id).bind(now_ms() as i64).bind(DUE_AFTER_MS as i64);
        let claimed: Vec<String> = claim.bind(RETRY_AFTER_MS as i64).fetch_all(pool).await?;
        let live = tokens::find(pool, tenant, Kind::Client, By::Id(token_id)).await?;
        let (Some(sealed), Some(live)) = (claimed.first(), live) else { return Ok(()) };

        let refresh_token = String::from_utf8(keyring.open(&sealing_context(tenant, token_id), sealed)?)?;
        let provider =
            self.core.tenant(pool, tenant).await?.tenant.provider.context("the tenant has none")?;
        let client = Client::discover(&self.fetcher, &provider).await?;
        let tokens = match client.refresh(&refresh_token).await {
            Err(error) if Refused::is(&error, &["invalid_grant"]) => {
                return Ok(self.end_grant(tenant, token_id, "provider_refused").await?);
            }
            tokens => tokens?,
        };
        if let Some(next) = tokens.refresh_token() {
            let keep =
                sqlx::query("UPDATE auth_grants SET provider_token = $3 WHERE tenant = $1 AND token_id = $2");
            let sealed = self.core.seal_provider_token(tenant, token_id, next);
            keep.bind(tenant).bind(token_id).bind(sealed).execute(pool).await?;
        }
        let subject = live.proof.account.context("the sign-in has no subject")?.subject;
        match self.admit(tenant, &provider, &client.identify_again(&tokens, &subject).await?).await? {
            Ok(member) if member.id == live.proof.member.id => {
                let note = sqlx::query(
                    "UPDATE auth_grants SET vouched_at_ms = $3 WHERE tenant = $1 AND token_id = $2",
                );
                note.bind(tenant).bind(token_id).bind(now_ms() as i64).execute(pool).await?;
                Ok(())
            }
            Err(Refusal::Withheld) => bail!("it held back their email or their groups"),
            _ => Ok(self.end_grant(tenant, token_id, "provider_refused").await?),
        }
    }
}
