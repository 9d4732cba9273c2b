//! A sign-in, as Playwright saves it. The file is secret, so no error quotes it.

use std::time::{SystemTime, UNIX_EPOCH};

use anyhow::{Result, anyhow, ensure};
use serde::{Deserialize, de::IgnoredAny};
use serde_json::{Value, error::Category, json};
use url::Url;

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct StorageState {
    pub(crate) cookies: Vec<Cookie>,
    pub(crate) origins: Vec<OriginStorage>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Cookie {
    name: String,
    value: String,
    domain: String,
    path: Option<String>,
    /// In seconds. Negative for a cookie that ends with the browser.
    expires: Option<f64>,
    #[serde(default)]
    http_only: bool,
    #[serde(default)]
    secure: bool,
    same_site: Option<SameSite>,
    partition_key: Option<String>,
    #[serde(rename = "_crHasCrossSiteAncestor")]
    has_cross_site_ancestor: Option<bool>,
}

#[derive(Clone, Copy, Deserialize)]
enum SameSite {
    Strict,
    Lax,
    None,
}

#[derive(Deserialize)]
pub struct OriginStorage {
    pub origin: Url,
    #[serde(default, rename = "localStorage")]
    items: Vec<Item>,
    #[serde(default, rename = "indexedDB")]
    databases: Vec<IgnoredAny>,
}

#[derive(Deserialize)]
struct Item {
    name: String,
    value: String,
}

impl StorageState {
    pub fn parse(text: &str) -> Result<Self> {
        let json: Value = serde_json::from_str(text).map_err(|error| match error.classify() {
            Category::Eof => anyhow!("it is empty or cut short"),
            _ => anyhow!("it is not JSON: {error}"),
        })?;
        ensure!(json.is_object(), "it must be a JSON object with `cookies` and `origins`");
        let state: Self = serde_path_to_error::deserialize(json).map_err(|error| {
            match error.inner().to_string().strip_prefix("missing field ") {
                Some(field) => anyhow!("{} lacks {field}", error.path()),
                None => anyhow!("{} is not as Playwright writes it", error.path()),
            }
        })?;
        for (index, OriginStorage { origin, .. }) in state.origins.iter().enumerate() {
            ensure!(["http", "https"].contains(&origin.scheme()), "origins[{index}] is not http or https");
        }
        ensure!(state.values().next().is_some(), "it has no cookie and nothing in localStorage");
        Ok(state)
    }

    /// Of its cookies, and of its localStorage.
    pub fn values(&self) -> impl Iterator<Item = &str> {
        let items = self.origins.iter().flat_map(|origin| &origin.items);
        self.cookies.iter().map(|cookie| &*cookie.value).chain(items.map(|item| &*item.value))
    }

    /// Each cookie as a request's header has it.
    pub fn cookie_pairs(&self) -> impl Iterator<Item = String> {
        self.cookies.iter().map(|Cookie { name, value, .. }| format!("{name}={value}"))
    }

    /// Why it may not sign in at `page`.
    pub fn doubts(&self, page: &Url) -> Vec<&'static str> {
        let cookies: Vec<_> = self.cookies.iter().filter(|cookie| cookie.is_for(page)).collect();
        let storage = self.origins.iter().find(|it| it.origin.origin() == page.origin());
        let doubts = [
            (
                cookies.is_empty() && storage.is_none(),
                "it has nothing for the page's origin. Use the host and port at which it was saved",
            ),
            (
                !cookies.is_empty() && cookies.iter().all(|cookie| cookie.has_expired()),
                "its cookies for the page have expired. Save it again",
            ),
            (storage.is_some_and(|it| !it.databases.is_empty()), "its IndexedDB is not restored"),
        ];
        doubts.into_iter().filter(|(applies, _)| *applies).map(|(_, doubt)| doubt).collect()
    }
}

impl Cookie {
    /// As `Network.setCookies` takes it.
    pub fn for_devtools(&self) -> Value {
        let mut cookie = json!({
            "name": self.name,
            "value": self.value,
            "domain": self.domain,
            "path": self.path.as_deref().unwrap_or("/"),
            "httpOnly": self.http_only,
            "secure": self.secure,
        });
        if let Some(expires) = self.expiry() {
            cookie["expires"] = json!(expires);
        }
        match self.same_site {
            Some(SameSite::Strict) => cookie["sameSite"] = json!("Strict"),
            Some(SameSite::Lax) => cookie["sameSite"] = json!("Lax"),
            Some(SameSite::None) if self.secure => cookie["sameSite"] = json!("None"),
            // Other browsers save None for a cookie that says nothing. Chromium would drop it for not being secure.
            Some(SameSite::None) | None => {}
        }
        if let Some(site) = &self.partition_key {
            let is_cross_site = self.has_cross_site_ancestor.unwrap_or(true);
            cookie["partitionKey"] = json!({"topLevelSite": site, "hasCrossSiteAncestor": is_cross_site});
        }
        cookie
    }

    fn is_for(&self, page: &Url) -> bool {
        let host = page.host_str().unwrap_or_default();
        host == self.domain.trim_start_matches('.')
            || self.domain.starts_with('.') && host.ends_with(&self.domain)
    }

    fn expiry(&self) -> Option<f64> {
        self.expires.filter(|seconds| *seconds >= 0.)
    }

    fn has_expired(&self) -> bool {
        let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default();
        self.expiry().is_some_and(|seconds| seconds < now.as_secs_f64())
    }
}

impl OriginStorage {
    /// Each is a name and a value.
    pub fn items(&self) -> Vec<[&str; 2]> {
        self.items.iter().map(|Item { name, value }| [&**name, &**value]).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn with_cookie(more: &str) -> Result<StorageState> {
        StorageState::parse(&format!(
            r#"{{"cookies": [{{"name": "id", "value": "hunter2", "domain": ".example.com"{more}}}]}}"#
        ))
    }

    #[test]
    fn an_error_names_the_place_and_quotes_nothing() {
        let error = |state: Result<StorageState>| state.err().unwrap().to_string();
        assert_eq!(
            error(with_cookie(r#", "expires": "hunter2""#)),
            "cookies[0].expires is not as Playwright writes it"
        );
        for (text, expected) in [
            (r#"{"cookies": [{"name": "hunter2"}]}"#, "cookies[0] lacks `value`"),
            (r#"{"cookies": "hunter2"#, "it is empty or cut short"),
            ("hunter2", "it is not JSON: expected value at line 1 column 1"),
            ("[]", "it must be a JSON object with `cookies` and `origins`"),
            (r#"{"token": "hunter2"}"#, "it has no cookie and nothing in localStorage"),
            (r#"{"origins": [{"origin": "file:///hunter2"}]}"#, "origins[0] is not http or https"),
        ] {
            assert_eq!(error(StorageState::parse(text)), expected);
        }
    }

    #[test]
    fn a_state_that_cannot_sign_in_says_why() {
        let doubts = |more, page: &str| with_cookie(more).unwrap().doubts(&page.parse().unwrap()).join("");
        assert_eq!(doubts(r#", "expires": -1"#, "https://app.example.com"), "");
        assert!(doubts(r#", "expires": 1.5"#, "https://example.com").contains("have expired"));
        assert!(doubts("", "https://anexample.com").contains("nothing for the page's origin"));
    }

    #[test]
    fn a_cookie_from_another_browser_is_one_that_chromium_takes() {
        let cookie = with_cookie(r#", "expires": -1, "sameSite": "None""#).unwrap().cookies[0].for_devtools();
        assert_eq!([cookie.get("expires"), cookie.get("sameSite")], [None, None]);
    }
}
