//! A client's sign-in, from its authorization code through each refresh.
//!
//! A refresh token is `family.part`. The family finds the sign-in, so that any part but the current one shows that
//! the token was copied, however old it is.

use std::sync::Arc;

use base64::{Engine as _, prelude::BASE64_URL_SAFE_NO_PAD as BASE64};
use sha2::{Digest as _, Sha256};
use sqlx::Row as _;
use tabwire_ids::{TenantId, TokenId, UserId};
use tabwire_platform::{clock::now_ms, digest, hex_digest, random, sql::number};
use tabwire_proto::{audit, auth::token::Kind};
use url::Url;

use super::{
    authorization::Authorization,
    clients,
    error::{OAuthError, refuse},
    recheck::{DUE_AFTER_MS, Rechecker},
};
use crate::{
    error::Result,
    model::Source,
    store::{Store, read},
    tenants::Tenants,
    time::{DAY_MS, MINUTE_MS},
    tokens::{self, By, Principal, Token, ValidToken},
};

const CODE_LIFETIME_MS: u64 = 2 * MINUTE_MS;
const IDLE_TIMEOUT_MS: u64 = 30 * DAY_MS;
const LIFETIME_MS: u64 = 90 * DAY_MS;
const DEFAULT_SIGN_IN_DAYS: u32 = 7;
/// Refreshes that race within this time all get the same successor.
const GRACE_MS: u64 = 30_000;

/// A client at one URL of a tenant. A grant is found only by the requester that it was issued to.
pub struct Requester {
    pub tenant: TenantId,
    pub client_id: String,
    pub resource: String,
}

pub struct Granted {
    pub id: TokenId,
    pub user: UserId,
    pub usable_until_ms: u64,
    pub refresh_token: String,
}

/// A valid token of a client, with its row of `auth_grants`.
struct Grant {
    token: Token,
    principal: Principal,
    redirect_uri: String,
    challenge: String,
    /// No refresh extends it past this.
    ends_at_ms: u64,
    /// `None` until the code is redeemed.
    refresh_digest: Option<String>,
    previous_digest: Option<String>,
    salt: String,
    refreshed_at_ms: u64,
    /// The provider gave a refresh token, so it can be asked again.
    can_recheck: bool,
    confirmed_at_ms: u64,
}

impl Grant {
    fn granted(&self, usable_until_ms: u64, refresh_token: String) -> Granted {
        let user = self.principal.member.id.clone();
        Granted { id: self.token.id.clone(), user, usable_until_ms, refresh_token }
    }
}

pub struct Grants {
    store: Store,
    tenants: Tenants,
    rechecker: Arc<Rechecker>,
}

impl Grants {
    pub fn new(store: Store, tenants: Tenants, rechecker: Arc<Rechecker>) -> Self {
        Self { store, tenants, rechecker }
    }

    /// `provider_token` is the provider's refresh token, if it gave one.
    pub async fn issue_code(
        &self,
        tenant: &TenantId,
        resource: &str,
        authorization: &Authorization,
        principal: &Principal,
        provider_token: Option<&str>,
    ) -> Result<String> {
        let Authorization { client_id, client_name, redirect_uri, challenge, .. } = authorization;
        let code = random::id("", 52);
        let mut token = Token::new(Kind::Client, Some(principal.expiry_ms(CODE_LIFETIME_MS)));
        token.client_name = Some(client_name.clone());
        let mut tx = self.store.begin(tenant).await?;
        // Its real secret is made when the code is redeemed, so that the code tells nothing of it.
        tokens::insert(&mut tx, &token, principal, &tokens::new_secret()).await?;
        let insert = tx
            .query(
                "INSERT INTO auth_grants (tenant, token_id, client_id, resource, redirect_uri, challenge, code_digest,
                 ends_at_ms, provider_token, vouched_at_ms) VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10)",
            )
            .bind(token.id.as_str())
            .bind(client_id)
            .bind(resource)
            .bind(redirect_uri.as_str())
            .bind(challenge)
            .bind(hex_digest(&code))
            .bind(principal.expiry_ms(LIFETIME_MS) as i64)
            .bind(provider_token.map(|it| self.rechecker.seal(tenant, &token.id, it)).unwrap_or_default())
            .bind(now_ms() as i64);
        tx.execute(insert).await?;
        clients::keep(&mut tx, client_id).await?;
        let detail = format!("{} returns to {}", token.id, authorization.destination());
        tx.record(audit::Kind::Grant, "client_allowed", Some(&principal.member.id), detail).client =
            client_name.clone();
        tx.commit().await?;
        Ok(code)
    }

    pub async fn redeem_code(
        &self,
        requester: &Requester,
        code: &str,
        verifier: &str,
        redirect_uri: Option<&str>,
    ) -> Result<Granted, OAuthError> {
        let tenant = &requester.tenant;
        let Some(grant) = self.find_by_code(requester, code).await? else {
            return refuse("invalid_grant", "The code is unknown or has expired.");
        };
        if BASE64.encode(Sha256::digest(verifier)) != grant.challenge {
            return refuse("invalid_grant", "The code_verifier does not match the code_challenge.");
        }
        let is_same_uri = |uri| Url::parse(uri).is_ok_and(|url| url.as_str() == grant.redirect_uri);
        if !redirect_uri.is_none_or(is_same_uri) {
            return refuse("invalid_grant", "The redirect_uri is not the one that the code was sent to.");
        }
        let trusted_until_ms = self.trusted_until_ms(tenant, &grant).await?;
        if let Some(granted) = self.rotate(tenant, &grant, trusted_until_ms, None).await? {
            return Ok(granted);
        }
        tokens::revoke_now(&self.store, tenant, &grant.token.id, "code_reused").await?;
        refuse("invalid_grant", "The code was used before, so its tokens are revoked.")
    }

    pub async fn refresh(&self, requester: &Requester, refresh_token: &str) -> Result<Granted, OAuthError> {
        let tenant = &requester.tenant;
        let presented = Some(hex_digest(refresh_token));
        let mut has_rechecked = false;
        loop {
            let Some(grant) = self.find(requester, By::Secret(family(refresh_token))).await? else {
                return refuse("invalid_grant", "The refresh token is unknown, expired or revoked.");
            };
            if grant.can_recheck && !has_rechecked && now_ms().abs_diff(grant.confirmed_at_ms) > DUE_AFTER_MS
            {
                self.rechecker.clone().recheck(tenant.clone(), grant.token.id).await;
                has_rechecked = true;
                continue;
            }
            let trusted_until_ms = self.trusted_until_ms(tenant, &grant).await?;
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
            // In either direction, so that a time written by a fast clock does not keep the grace period open.
            if presented == grant.previous_digest && now_ms().abs_diff(grant.refreshed_at_ms) < GRACE_MS {
                let usable_until_ms = trusted_until_ms.min(grant.token.expires_at_ms.unwrap_or(u64::MAX));
                return Ok(grant.granted(usable_until_ms, successor(refresh_token, &grant.salt)));
            }
            if presented != grant.refresh_digest {
                tokens::revoke_now(&self.store, tenant, &grant.token.id, "refresh_token_reused").await?;
                return refuse(
                    "invalid_grant",
                    "The refresh token was used before, so its sign-in has ended.",
                );
            }
            // Whoever loses a race here loops once more, and finds the winner's successor.
            if let Some(granted) = self.rotate(tenant, &grant, trusted_until_ms, Some(refresh_token)).await? {
                return Ok(granted);
            }
        }
    }

    pub async fn revoke(&self, requester: &Requester, by: By<'_>) -> Result<()> {
        let Some(grant) = self.find(requester, by).await? else { return Ok(()) };
        tokens::revoke_now(&self.store, &requester.tenant, &grant.token.id, "client_signed_out").await
    }

    async fn find_by_code(&self, requester: &Requester, code: &str) -> Result<Option<Grant>> {
        let select = sqlx::query("SELECT token_id FROM auth_grants WHERE tenant = $1 AND code_digest = $2");
        let select = select.bind(requester.tenant.as_str()).bind(hex_digest(code));
        let Some(row) = select.fetch_optional(&self.store.pool).await? else { return Ok(None) };
        let id = read::parsed(&row, "token_id", TokenId::parse)?;
        self.find(requester, By::Id(&id)).await
    }

    async fn find(&self, requester: &Requester, by: By<'_>) -> Result<Option<Grant>> {
        let pool = &self.store.pool;
        let found = tokens::find(pool, &requester.tenant, Kind::Client, by).await?;
        let Some(ValidToken { token, principal, .. }) = found else { return Ok(None) };
        let select = sqlx::query("SELECT * FROM auth_grants WHERE tenant = $1 AND token_id = $2");
        let select = select.bind(requester.tenant.as_str()).bind(token.id.as_str());
        let Some(row) = select.fetch_optional(pool).await? else { return Ok(None) };
        let text = |column: &str| row.try_get::<String, _>(column);
        if text("client_id")? != requester.client_id || text("resource")? != requester.resource {
            return Ok(None);
        }
        Ok(Some(Grant {
            token,
            principal,
            redirect_uri: text("redirect_uri")?,
            challenge: text("challenge")?,
            ends_at_ms: number(&row, "ends_at_ms")?,
            refresh_digest: read::optional_text(&row, "refresh_digest")?,
            previous_digest: read::optional_text(&row, "previous_digest")?,
            salt: text("salt")?,
            refreshed_at_ms: number(&row, "refreshed_at_ms")?,
            can_recheck: !text("provider_token")?.is_empty(),
            confirmed_at_ms: number(&row, "vouched_at_ms")?,
        }))
    }

    /// Only the provider knows whether someone still has the domain or the group that let them in.
    async fn trusted_until_ms(&self, tenant: &TenantId, grant: &Grant) -> Result<u64> {
        if grant.principal.bearer.is_some() || grant.principal.member.source != Source::Provider {
            return Ok(u64::MAX);
        }
        let settings = self.tenants.get(tenant).await?.settings;
        // An app has no rules that someone could cease to meet. Its back end removes those who leave.
        if !settings.login_url.is_empty() {
            return Ok(u64::MAX);
        }
        let days =
            settings.provider.and_then(|provider| provider.sign_in_days).unwrap_or(DEFAULT_SIGN_IN_DAYS);
        Ok(grant.confirmed_at_ms.max(grant.token.created_at_ms) + u64::from(days) * DAY_MS)
    }

    /// Replaces the refresh token `current`, or makes the first one. `None` if another request did so first.
    async fn rotate(
        &self,
        tenant: &TenantId,
        grant: &Grant,
        trusted_until_ms: u64,
        current: Option<&str>,
    ) -> Result<Option<Granted>> {
        let salt = random::id("", 26);
        let next = successor(current.unwrap_or(&random::id("twr_", 52)), &salt);
        let latest_ms = grant.ends_at_ms.min(now_ms() + IDLE_TIMEOUT_MS);
        let usable_until_ms = latest_ms.min(trusted_until_ms);
        // A grant that the provider can still confirm outlasts the trust in it.
        let expires_at_ms = if grant.can_recheck { latest_ms } else { usable_until_ms };
        let id = grant.token.id.as_str();

        let mut tx = self.store.begin(tenant).await?;
        // The token's row is locked first, as it is when a revocation deletes both.
        let extend = tx.query(
            "UPDATE auth_tokens SET digest = $3, expires_at_ms = $4 WHERE tenant = $1 AND token_id = $2",
        );
        tx.execute(extend.bind(id).bind(hex_digest(family(&next))).bind(expires_at_ms as i64)).await?;
        let swap = tx.query(
            "UPDATE auth_grants SET previous_digest = $3, refresh_digest = $4, salt = $5, refreshed_at_ms = $6
             WHERE tenant = $1 AND token_id = $2 AND refresh_digest = $3",
        );
        let swap = swap.bind(id).bind(current.map(hex_digest).unwrap_or_default()).bind(hex_digest(&next));
        if tx.execute(swap.bind(salt).bind(now_ms() as i64)).await? == 0 {
            return Ok(None);
        }
        tx.commit().await?;
        Ok(Some(grant.granted(usable_until_ms, next)))
    }
}

pub fn family(refresh_token: &str) -> &str {
    refresh_token.split('.').next().unwrap_or_default()
}

/// Derived, so that any replica can give the same one again without its being stored.
fn successor(refresh_token: &str, salt: &str) -> String {
    format!("{}.{}", family(refresh_token), BASE64.encode(digest([refresh_token, salt])))
}

#[cfg(test)]
mod tests;
