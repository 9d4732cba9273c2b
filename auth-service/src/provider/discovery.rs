//! What a provider says of itself, by OpenID Connect Discovery.

use std::fmt;

use anyhow::{Context as _, Result, ensure};
use axum::http::Request;
use serde_json::Value;
use url::Url;

use super::json::{Claims, get, text};
use crate::fetch::Fetcher;

pub const SHARED_ISSUER_ADVICE: &str = "`provider.issuer` stands for many organisations at once; use your own, \
    like https://login.microsoftonline.com/TENANT_ID/v2.0 with your directory's id";

/// The error for an issuer that Entra shares among its tenants.
#[derive(Debug)]
pub struct SharedIssuer;

impl fmt::Display for SharedIssuer {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(SHARED_ISSUER_ADVICE)
    }
}

/// As far as its URL tells.
pub fn is_shared_issuer(issuer: &str) -> bool {
    Url::parse(issuer).is_ok_and(|url| {
        let directory = url.path().split('/').nth(1).unwrap_or_default().to_lowercase();
        url.domain() == Some("login.microsoftonline.com")
            && ["common", "organizations"].contains(&&*directory)
    })
}

pub struct Metadata {
    /// As the provider spells it.
    pub issuer: String,
    pub authorization_endpoint: Url,
    pub token_endpoint: String,
    pub userinfo_endpoint: Option<String>,
    jwks_uri: String,
    all: Claims,
}

/// Fetches a provider's metadata and keys, as a sign-in would.
pub async fn check(fetcher: &Fetcher, issuer: &str) -> Result<()> {
    Metadata::fetch(fetcher, issuer).await?.keys(fetcher).await.map(drop)
}

impl Metadata {
    pub async fn fetch(fetcher: &Fetcher, issuer: &str) -> Result<Self> {
        // Some issuers end in a slash, and nobody remembers which.
        let issuer = issuer.trim_end_matches('/');
        let request =
            Request::get(Url::parse(&format!("{issuer}/.well-known/openid-configuration"))?.as_str());
        let all = get(fetcher, request).await.context("its discovery failed")?;
        let named = text(&all, "issuer");
        ensure!(!named.contains("{tenantid}"), SharedIssuer);
        ensure!(
            named.trim_end_matches('/') == issuer,
            "its metadata names the issuer {named:?}; use that one"
        );
        let url =
            |name| Url::parse(text(&all, name)).with_context(|| format!("its metadata has no `{name}`"));
        Ok(Self {
            issuer: named.into(),
            authorization_endpoint: url("authorization_endpoint")?,
            token_endpoint: url("token_endpoint")?.into(),
            userinfo_endpoint: url("userinfo_endpoint").ok().map(String::from),
            jwks_uri: url("jwks_uri")?.into(),
            all,
        })
    }

    /// `None` if it has no such list.
    pub fn lists(&self, list: &str, item: &str) -> Option<bool> {
        Some(self.all.get(list)?.as_array()?.iter().any(|listed| listed == item))
    }

    pub async fn keys(&self, fetcher: &Fetcher) -> Result<Vec<Claims>> {
        let set = get(fetcher, Request::get(&self.jwks_uri)).await.context("its keys cannot be read")?;
        let keys = set.get("keys").and_then(Value::as_array).context("its keys are no JWK Set")?;
        Ok(keys.iter().filter_map(Value::as_object).cloned().collect())
    }
}
