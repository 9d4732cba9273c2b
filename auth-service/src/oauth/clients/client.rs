//! Who a client is: what it registered, or what the document at its id says.

use serde::Deserialize;
use tabwire_platform::app_uris::AppUris;
use url::Url;

use crate::{fetch, model::names::plain_name};

pub const AUTH_METHODS: [&str; 3] = ["none", "client_secret_basic", "client_secret_post"];
/// Of a client id or a redirect URI. Both travel in a cookie while their user signs in.
pub const MAX_URL_BYTES: usize = 512;
const MAX_REDIRECT_URIS: usize = 20;

/// RFC 7591's, as far as it matters here.
#[derive(Deserialize)]
pub struct Metadata {
    pub client_id: Option<String>,
    client_name: Option<String>,
    redirect_uris: Vec<String>,
    pub token_endpoint_auth_method: Option<String>,
    token_endpoint_auth_methods_supported: Option<Vec<String>>,
}

pub struct Client {
    /// In its own words.
    pub name: String,
    pub redirect_uris: Vec<String>,
    /// `None` for a public client.
    pub secret_digest: Option<String>,
}

impl Metadata {
    pub fn is_public(&self) -> bool {
        let others = self.token_endpoint_auth_methods_supported.iter().flatten();
        self.token_endpoint_auth_method
            .as_ref()
            .is_none_or(|method| others.chain([method]).any(|it| it == "none"))
    }

    /// Editors list unknown URL schemes beside a loopback address, so those are dropped, not refused.
    pub fn into_client(self, apps: &AppUris) -> Client {
        let is_usable = |uri: &String| is_usable(uri, apps);
        let name = self.client_name.as_deref().map(plain_name).filter(|name| !name.is_empty());
        Client {
            name: name.unwrap_or("An unnamed client".into()),
            redirect_uris: self.redirect_uris.into_iter().filter(is_usable).take(MAX_REDIRECT_URIS).collect(),
            secret_digest: None,
        }
    }
}

impl Client {
    /// An exact match, except that a program on the user's own machine takes whichever port is free.
    pub fn may_return_to(&self, uri: &str) -> bool {
        let without_port = |uri: &str| {
            let mut url =
                Url::parse(uri).ok().filter(|url| url.scheme() == "http" && fetch::is_loopback(url))?;
            url.set_port(None).ok().map(|()| url)
        };
        let loopback = without_port(uri);
        self.redirect_uris
            .iter()
            .any(|listed| listed == uri || loopback.is_some() && without_port(listed) == loopback)
    }
}

pub fn is_usable(uri: &str, apps: &AppUris) -> bool {
    let is_safe = |url: Url| (fetch::is_protected(&url) || apps.contains(uri)) && is_plain(&url);
    uri.len() <= MAX_URL_BYTES
        && uri.bytes().all(|byte| byte.is_ascii_graphic())
        && uri.parse().is_ok_and(is_safe)
}

/// A user or a password could pass for the host on the consent page.
pub fn is_plain(url: &Url) -> bool {
    url.fragment().is_none() && url.username().is_empty() && url.password().is_none()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_port_is_ignored_for_loopback_only() {
        let listed =
            ["http://localhost/callback", "https://app.test/back", "http://app.test/", "editor://back"];
        let metadata = serde_json::json!({"redirect_uris": listed});
        let client = serde_json::from_value::<Metadata>(metadata).unwrap().into_client(&AppUris::default());
        assert_eq!(client.redirect_uris, listed[..2]);
        assert!(client.may_return_to("http://localhost:4711/callback") && client.may_return_to(listed[1]));
        for other in [
            "https://app.test:8443/back",
            "https://app.test/back/",
            "http://localhost:1/other",
            "http://localhost.app.test/callback",
            "http://localhost/callback?to=x",
            "http://user@localhost/callback",
            "",
        ] {
            assert!(!client.may_return_to(other), "{other}");
        }
    }

    #[test]
    fn a_redirect_uri_cannot_disguise_its_host() {
        let listed =
            ["https://:known.test@app.test/", "https://known.test@app.test/", "blob:http://localhost/a"];
        let metadata = serde_json::json!({"redirect_uris": listed});
        assert_eq!(
            serde_json::from_value::<Metadata>(metadata)
                .unwrap()
                .into_client(&AppUris::default())
                .redirect_uris,
            [""; 0]
        );
    }
}
