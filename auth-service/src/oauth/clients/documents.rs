//! Client ID metadata documents: a client whose id is a URL describes itself there.

use std::time::UNIX_EPOCH;

use axum::http::{HeaderMap, Request, StatusCode, header};
use tabwire_platform::clock::now_ms;
use url::Url;

use super::client::{Metadata, is_plain};
use crate::{
    fetch::Fetcher,
    time::{DAY_MS, MINUTE_MS},
};

const MAX_BYTES: usize = 16 << 10;
/// If its headers do not say.
const DEFAULT_FRESH_MS: u64 = 5 * MINUTE_MS;
pub const MAX_FRESH_MS: u64 = DAY_MS;

pub enum FetchError {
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

/// Also returns how long it is fresh.
pub async fn fetch(fetcher: &Fetcher, url: &Url) -> Result<(Metadata, u64), FetchError> {
    let fetch = async {
        let request =
            Request::get(url.as_str()).header(header::ACCEPT, "application/json").body(Vec::new())?;
        anyhow::Ok(fetcher.send(request, MAX_BYTES).await?)
    };
    let response = fetch.await.map_err(|error| FetchError::Unreachable(error.to_string()))?;
    let answered = format!("its server answered {}", response.status());
    match response.status() {
        StatusCode::OK => {}
        StatusCode::NOT_FOUND | StatusCode::GONE => return Err(FetchError::Withdrawn(answered)),
        _ => return Err(FetchError::Unreachable(answered)),
    }
    // The parser's message could quote a page that only the relay can reach.
    let metadata: Metadata = serde_json::from_slice(response.body())
        .map_err(|_| FetchError::Unreachable("it is not a JSON object with `redirect_uris`".into()))?;
    if metadata.client_id.as_deref() != Some(url.as_str()) {
        return Err(FetchError::Withdrawn("its `client_id` is not its own URL".into()));
    }
    if !metadata.is_public() {
        return Err(FetchError::Withdrawn("its `token_endpoint_auth_method` is not `none`".into()));
    }
    Ok((metadata, fresh_for_ms(response.headers())))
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

    #[test]
    fn a_document_has_an_https_url_with_a_path() {
        assert!(document_url("https://app.test/client.json").is_some());
        for other in [
            "https://app.test",
            "https://app.test/",
            "http://app.test/a",
            "https://app.test/a/../b",
            "https://app.test/a#b",
        ] {
            assert!(document_url(other).is_none(), "{other}");
        }
    }
}
