//! A client's sign-in, from its code through each refresh.
//!
//! A refresh token is `family.part`. The family finds the sign-in, so that a part which is not the
//! current one shows a copy in other hands, however old it is.

use std::sync::Arc;

use base64::{Engine as _, prelude::BASE64_URL_SAFE_NO_PAD as BASE64};
use sha2::{Digest as _, Sha256};
use sqlx::{Row as _, any::AnyRow};
use tabwire_platform::{clock::now_ms, digest, hex_digest, random, sql::number};
use tabwire_proto::{
    audit,
    auth::{Token, token::Kind},
};
use tabwire_tenancy::TenantContext;
use url::Url;

use super::{
    Server,
    authorize::Authorization,
    error::{OAuthError, refuse},
    recheck::DUE_AFTER_MS,
    resource,
};
use crate::{
    chores::DAY_MS,
    failure::Result,
    people::source,
    tokens::{self, By, Live, Proof},
};

const CODE_LIFE_MS: u64 = 120_000;
const IDLE_MS: u64 = 30 * DAY_MS;
const LIFE_MS: u64 = 90 * DAY_MS;
const DEFAULT_SIGN_IN_DAYS: u32 = 7;
/// Refreshes that race within this time all get the same successor.
const GRACE_MS: u64 = 30_000;

struct Grant {
    token_id: String,
    client_id: String,
    resource: String,
    redirect_uri: String,
    challenge: String,
    ends_at_ms: u64,
    refresh_digest: String,
    previous_digest: String,
    salt: String,
    refreshed_at_ms: u64,
    /// The provider gave a refresh token, so it can be asked again.
    can_recheck: bool,
    vouched_at_ms: u64,
}

pub struct Granted {
    pub token: Token,
    pub refresh_token: String,
}

fn grant(row: AnyRow) -> sqlx::Result<Grant> {
    Ok(Grant {
        token_id: row.try_get("token_id")?,
        client_id: row.try_get("client_id")?,
        resource: row.try_get("resource")?,
        redirect_uri: row.try_get("redirect_uri")?,
        challenge: row.try_get("challenge")?,
        ends_at_ms: number(&row, "ends_at_ms")?,
        refresh_digest: row.try_get("refresh_digest")?,
        previous_digest: row.try_get("previous_digest")?,
        salt: row.try_get("salt")?,
        refreshed_at_ms: number(&row, "refreshed_at_ms")?,
        can_recheck: !row.try_get::<String, _>("provider_token")?.is_empty(),
        vouched_at_ms: number(&row, "vouched_at_ms")?,
    })
}

pub fn family(refresh_token: &str) -> &str {
    refresh_token.split('.').next().unwrap_or_default()
}

/// Derived, so that any replica can give the same one again without its being stored.
fn successor(refresh_token: &str, salt: &str) -> String {
    format!("{}.{}", family(refresh_token), BASE64.encode(digest([refresh_token, salt])))
}

impl Server {
    pub async fn issue_code(
        &self,
        site: &TenantContext,
        authorization: &Authorization,
        proof: &Proof,
        provider_token: Option<&str>,
    ) -> Result<String> {
        let Authorization { client_id, client_name, redirect_uri, challenge, .. } = authorization;
        let token = Token {
            client: client_name.clone(),
            ..tokens::new_token(Kind::Client, &proof.member, Some(proof.until(CODE_LIFE_MS)))
        };
        let (code, mut change) = (random::id("", 52), self.core.begin(site.name()).await?);
        // Its real secret is made when the code is used, so that the code tells nothing of it.
        change.put_token(&token, proof, &tokens::new_secret()).await?;
        let insert = change
            .query(
                "INSERT INTO auth_grants (tenant, token_id, client_id, resource, redirect_uri, challenge, code_digest, ends_at_ms,
                 provider_token, vouched_at_ms) VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10)",
            )
            .bind(&token.id)
            .bind(client_id)
            .bind(resource(site))
            .bind(redirect_uri.as_str())
            .bind(challenge)
            .bind(hex_digest(&code))
            .bind(proof.until(LIFE_MS) as i64)
            .bind(provider_token.map(|it| self.core.seal_provider_token(site.name(), &token.id, it)).unwrap_or_default())
            .bind(now_ms() as i64);
        change.run(insert).await?;
        change
            .run(
                change
                    .query("UPDATE auth_clients SET unused_since = NULL WHERE tenant = $1 AND client_id = $2")
                    .bind(client_id),
            )
            .await?;
        let detail = format!("{} returns to {}", token.id, authorization.destination());
        change.record(audit::Kind::Grant, "client_allowed", &proof.member.id, detail).client = token.client;
        change.commit().await?;
        Ok(code)
    }

    pub async fn redeem_code(
        &self,
        site: &TenantContext,
        client_id: &str,
        code: &str,
        verifier: &str,
        redirect_uri: &str,
    ) -> Result<Granted, OAuthError> {
        let select =
            sqlx::query("SELECT * FROM auth_grants WHERE tenant = $1 AND code_digest = $2").bind(site.name());
        let found = select.bind(hex_digest(code)).try_map(grant).fetch_optional(&self.core.pool).await?;
        let by_id = By::Id(found.as_ref().map_or("", |grant| &grant.token_id));
        let Some((live, grant)) = self.own_grant(site, client_id, by_id).await? else {
            return refuse("invalid_grant", "The code is unknown or has expired.");
        };
        if BASE64.encode(Sha256::digest(verifier)) != grant.challenge {
            return refuse("invalid_grant", "The code_verifier does not match the code_challenge.");
        }
        if !redirect_uri.is_empty()
            && !Url::parse(redirect_uri).is_ok_and(|url| url.as_str() == grant.redirect_uri)
        {
            return refuse("invalid_grant", "The redirect_uri is not the one that the code was sent to.");
        }
        let trusted_until_ms = self.trusted_until_ms(site, &live, &grant).await?;
        match self.rotate(site, &live, &grant, trusted_until_ms, "", &random::id("twr_", 52)).await? {
            Some(granted) => Ok(granted),
            None => {
                self.end_grant(site.name(), &live.token.id, "code_reused").await?;
                refuse("invalid_grant", "The code was used before, so its tokens are revoked.")
            }
        }
    }

    pub async fn refresh(
        self: &Arc<Self>,
        site: &TenantContext,
        client_id: &str,
        refresh_token: &str,
    ) -> Result<Granted, OAuthError> {
        let (presented, mut has_asked) = (hex_digest(refresh_token), false);
        loop {
            let Some((live, grant)) =
                self.own_grant(site, client_id, By::Secret(family(refresh_token))).await?
            else {
                return refuse("invalid_grant", "The refresh token is unknown, expired or revoked.");
            };
            if grant.can_recheck && !has_asked && now_ms().abs_diff(grant.vouched_at_ms) > DUE_AFTER_MS {
                self.clone().recheck(site.name().into(), grant.token_id).await;
                has_asked = true;
                continue;
            }
            let trusted_until_ms = self.trusted_until_ms(site, &live, &grant).await?;
            if now_ms() >= trusted_until_ms {
                return if grant.can_recheck {
                    refuse(
                        "temporarily_unavailable",
                        "The identity provider has not confirmed this sign-in. Try again later.",
                    )
                } else {
                    refuse("invalid_grant", "This sign-in has expired. Sign in again.")
                };
            }
            if presented == grant.previous_digest && now_ms().abs_diff(grant.refreshed_at_ms) < GRACE_MS {
                return Ok(Granted {
                    token: Token {
                        expires_at_ms: live.token.expires_at_ms.min(Some(trusted_until_ms)),
                        ..live.token
                    },
                    refresh_token: successor(refresh_token, &grant.salt),
                });
            }
            if presented != grant.refresh_digest {
                self.end_grant(site.name(), &live.token.id, "refresh_token_reused").await?;
                return refuse(
                    "invalid_grant",
                    "The refresh token was used before, so its sign-in has ended.",
                );
            }
            // Whoever loses the race goes round once more, and finds the winner's successor.
            if let Some(granted) =
                self.rotate(site, &live, &grant, trusted_until_ms, &presented, refresh_token).await?
            {
                return Ok(granted);
            }
        }
    }

    pub async fn revoke_grant(&self, site: &TenantContext, client_id: &str, by: By<'_>) -> Result<()> {
        match self.own_grant(site, client_id, by).await? {
            Some((live, _)) => self.end_grant(site.name(), &live.token.id, "client_signed_out").await,
            None => Ok(()),
        }
    }

    /// A sign-in that is live, and is this client's at this address of the relay.
    async fn own_grant(
        &self,
        site: &TenantContext,
        client_id: &str,
        by: By<'_>,
    ) -> Result<Option<(Live, Grant)>> {
        let Some(live) = tokens::find(&self.core.pool, site.name(), Kind::Client, by).await? else {
            return Ok(None);
        };
        let select =
            sqlx::query("SELECT * FROM auth_grants WHERE tenant = $1 AND token_id = $2").bind(site.name());
        let found = select.bind(&live.token.id).try_map(grant).fetch_optional(&self.core.pool).await?;
        Ok(found
            .filter(|grant| grant.client_id == client_id && grant.resource == resource(site))
            .map(|grant| (live, grant)))
    }

    /// Only the provider knows whether someone still has the domain or the group that let them in.
    async fn trusted_until_ms(&self, site: &TenantContext, live: &Live, grant: &Grant) -> Result<u64> {
        if live.proof.bearer.is_some() || live.proof.member.source != source::PROVIDER {
            return Ok(u64::MAX);
        }
        let provider = self.core.tenant(&self.core.pool, site.name()).await?.tenant.provider;
        let days = provider.and_then(|provider| provider.sign_in_days).unwrap_or(DEFAULT_SIGN_IN_DAYS);
        Ok(grant.vouched_at_ms.max(live.token.created_at_ms) + u64::from(days) * DAY_MS)
    }

    /// Replaces the refresh token whose digest is `current` by the successor of `seed`. `None` if it is not current.
    async fn rotate(
        &self,
        site: &TenantContext,
        live: &Live,
        grant: &Grant,
        trusted_until_ms: u64,
        current: &str,
        seed: &str,
    ) -> Result<Option<Granted>> {
        let (salt, mut change) = (random::id("", 26), self.core.begin(site.name()).await?);
        let (refresh_token, longest_ms) = (successor(seed, &salt), grant.ends_at_ms.min(now_ms() + IDLE_MS));
        let usable_until_ms = longest_ms.min(trusted_until_ms);
        let expires_at_ms = if grant.can_recheck { longest_ms } else { usable_until_ms };
        // The token's row comes first, as it does when a revocation deletes both.
        let extend = change.query(
            "UPDATE auth_tokens SET digest = $3, expires_at_ms = $4 WHERE tenant = $1 AND token_id = $2",
        );
        change
            .run(extend.bind(&grant.token_id).bind(hex_digest(family(seed))).bind(expires_at_ms as i64))
            .await?;
        let swap = change.query(
            "UPDATE auth_grants SET previous_digest = $3, refresh_digest = $4, salt = $5, refreshed_at_ms = $6
             WHERE tenant = $1 AND token_id = $2 AND refresh_digest = $3",
        );
        let swap = swap
            .bind(&grant.token_id)
            .bind(current)
            .bind(hex_digest(&refresh_token))
            .bind(salt)
            .bind(now_ms() as i64);
        if change.run(swap).await? == 0 {
            return Ok(None);
        }
        change.commit().await?;
        Ok(Some(Granted {
            token: Token { expires_at_ms: Some(usable_until_ms), ..live.token.clone() },
            refresh_token,
        }))
    }

    pub async fn end_grant(&self, tenant: &str, token_id: &str, action: &str) -> Result<()> {
        let mut change = self.core.begin_revision(tenant, "").await?;
        change.end_token(token_id, action).await?;
        change.commit().await
    }
}
