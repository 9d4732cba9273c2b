//! Clients whose id is the URL of a metadata document. A copy is kept among the registered clients, so that
//! every replica has it when the document's host does not answer.

use std::time::UNIX_EPOCH;

use axum::http::{HeaderMap, Request, StatusCode, header};
use tabwire_platform::{clock::now_ms, sql::number};
use url::Url;

use super::{
    Server,
    clients::{self, Client, Metadata, is_plain},
    error::{OAuthError, refuse},
};
use crate::chores::DAY_MS;

const MAX_BYTES: usize = 16 << 10;
const MINUTE_MS: u64 = 60_000;
/// If its headers do not say.
const DEFAULT_FRESH_MS: u64 = 5 * MINUTE_MS;
const MAX_FRESH_MS: u64 = DAY_MS;
/// How long a person may take over the consent page, and still decide on the copy that it showed.
const CONSENT_MS: u64 = 10 * MINUTE_MS;
/// How long a copy stands in for a host that fails.
const MAX_STALE_MS: u64 = 30 * DAY_MS;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Step {
    Asking,
    Deciding,
}

enum Fault {
    /// The host, or something in front of it, did not give the document.
    Unreachable(String),
    /// The host said that there is no such client.
    Withdrawn(String),
}

/// The URL that a client id is, if it is one.
pub fn document_url(client_id: &str) -> Option<Url> {
    // Parsing removes dot segments, so an id that has any differs from its URL.
    Url::parse(client_id).ok().filter(|url| {
        url.scheme() == "https" && url.path() != "/" && is_plain(url) && url.as_str() == client_id
    })
}

/// How long an answer may be used without asking again, by RFC 9111.
fn fresh_for_ms(headers: &HeaderMap) -> u64 {
    let value = |name| headers.get(name).and_then(|value| value.to_str().ok());
    let lines = headers.get_all(header::CACHE_CONTROL).iter().filter_map(|line| line.to_str().ok());
    let directives: Vec<_> =
        lines.flat_map(|line| line.split(',')).map(|it| it.trim().to_lowercase()).collect();
    if directives.iter().any(|directive| directive == "no-store" || directive == "no-cache") {
        return 0;
    }
    let in_ms = |seconds: &str| seconds.trim_matches('"').parse::<u64>().unwrap_or(0).saturating_mul(1_000);
    let directive = |name| directives.iter().find_map(|it| it.strip_prefix(name)).map(in_ms);
    let date_ms = |text| {
        Some(httpdate::parse_http_date(text).ok()?.duration_since(UNIX_EPOCH).ok()?.as_millis() as u64)
    };
    let until_expiry = value(header::EXPIRES).map(|expires| {
        date_ms(expires)
            .unwrap_or(0)
            .saturating_sub(value(header::DATE).and_then(date_ms).unwrap_or_else(now_ms))
    });
    let life_ms =
        directive("s-maxage=").or(directive("max-age=")).or(until_expiry).unwrap_or(DEFAULT_FRESH_MS);
    life_ms.saturating_sub(value(header::AGE).map_or(0, in_ms)).min(MAX_FRESH_MS)
}

impl Server {
    pub async fn published_client(&self, tenant: &str, url: &Url, step: Step) -> Result<Client, OAuthError> {
        let (now, mut copy) = (now_ms(), None);
        if let Some(row) = self.client_row(tenant, url.as_str()).await? {
            let (fetched_at_ms, fresh_until_ms) =
                (number(&row, "fetched_at_ms")?, number(&row, "fresh_until_ms")?);
            let grace_ms = if step == Step::Deciding { CONSENT_MS } else { 0 };
            // A time too far ahead was written by a wrong clock.
            if now < fresh_until_ms + grace_ms && fresh_until_ms < now + MAX_FRESH_MS + MINUTE_MS {
                return Ok(clients::client(&row)?);
            }
            if now.abs_diff(fetched_at_ms) < MAX_STALE_MS {
                copy = Some((clients::client(&row)?, fetched_at_ms));
            }
        }
        let cause = match (self.fetch_document(url).await, copy) {
            (Ok((client, fresh_ms)), _) => return self.keep(tenant, url, client, now, now + fresh_ms).await,
            (Err(Fault::Unreachable(cause)), Some((copy, fetched_at_ms))) => {
                tracing::warn!(tenant, "using the last good copy of {url}: {cause}");
                return self.keep(tenant, url, copy, fetched_at_ms, now).await;
            }
            (Err(Fault::Withdrawn(cause)), Some(_)) => {
                let delete = sqlx::query("DELETE FROM auth_clients WHERE tenant = $1 AND client_id = $2");
                delete.bind(tenant).bind(url.as_str()).execute(&self.core.pool).await?;
                cause
            }
            (Err(Fault::Unreachable(cause) | Fault::Withdrawn(cause)), None) => cause,
        };
        refuse("invalid_client", format!("The client's metadata document at {url} cannot be used: {cause}."))
    }

    async fn keep(
        &self,
        tenant: &str,
        url: &Url,
        client: Client,
        fetched_at_ms: u64,
        fresh_until_ms: u64,
    ) -> Result<Client, OAuthError> {
        let mut change = self.core.begin(tenant).await?;
        change.put_client(url.as_str(), &client).await?;
        let date = change
            .query("UPDATE auth_clients SET fetched_at_ms = $3, fresh_until_ms = $4 WHERE tenant = $1 AND client_id = $2");
        change.run(date.bind(url.as_str()).bind(fetched_at_ms as i64).bind(fresh_until_ms as i64)).await?;
        change.commit().await?;
        Ok(client)
    }

    /// Also returns how long it is fresh.
    async fn fetch_document(&self, url: &Url) -> Result<(Client, u64), Fault> {
        let fetch = async {
            let request =
                Request::get(url.as_str()).header(header::ACCEPT, "application/json").body(Vec::new())?;
            anyhow::Ok(self.fetcher.send(request, MAX_BYTES).await?)
        };
        let response = fetch.await.map_err(|error| Fault::Unreachable(error.to_string()))?;
        let answered = format!("its server answered {}", response.status());
        match response.status() {
            StatusCode::OK => {}
            StatusCode::NOT_FOUND | StatusCode::GONE => return Err(Fault::Withdrawn(answered)),
            _ => return Err(Fault::Unreachable(answered)),
        }
        // The parser's message could quote a page that only the relay can reach.
        let metadata: Metadata = serde_json::from_slice(response.body())
            .map_err(|_| Fault::Unreachable("it is not a JSON object with `redirect_uris`".into()))?;
        if metadata.client_id.as_deref() != Some(url.as_str()) {
            return Err(Fault::Withdrawn("its `client_id` is not its own URL".into()));
        }
        if !metadata.is_public() {
            return Err(Fault::Withdrawn("its `token_endpoint_auth_method` is not `none`".into()));
        }
        Ok((metadata.into_client(&self.core.settings.app_redirect_uris), fresh_for_ms(response.headers())))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn is_fresh_for_as_long_as_its_headers_say() {
        let date = ("date", "Thu, 01 Jan 2026 00:00:00 GMT");
        let expires = ("expires", "Thu, 01 Jan 2026 00:02:00 GMT");
        for (lines, seconds) in [
            (&[][..], 300),
            (&[("cache-control", "public, Max-Age=600"), date, expires], 600),
            (&[("cache-control", "max-age=600"), ("cache-control", "s-maxage=\"90\""), ("age", "30")], 60),
            (&[("cache-control", "max-age=600, no-cache")], 0),
            (&[("cache-control", "no-store")], 0),
            (&[("cache-control", "max-age=soon")], 0),
            (&[("cache-control", "max-age=18446744073709551615")], 86_400),
            (&[date, expires], 120),
            (&[("expires", "0")], 0),
        ] {
            let headers = lines.iter().map(|(name, value)| (name.parse().unwrap(), value.parse().unwrap()));
            assert_eq!(fresh_for_ms(&headers.collect()), seconds * 1_000, "{lines:?}");
        }
    }
}
