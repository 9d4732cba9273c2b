//! Web origins, and lists of allowed ones.

use std::{
    fmt::{self, Display, Formatter},
    str::FromStr,
    sync::Arc,
};

use url::{Host, Url};

/// A scheme and a port around the longest name in DNS. An origin goes into each audit record of its page.
const MAX_BYTES: usize = 300;
/// What pages are served under: on the web, in browsers' extensions, and in the shells of apps.
const PAGE_SCHEMES: [&str; 13] = [
    "https",
    "http",
    "chrome-extension",
    "moz-extension",
    "safari-web-extension",
    "isolated-app",
    "app",
    "capacitor",
    "ionic",
    "tauri",
    "wails",
    "vscode-file",
    "vscode-webview",
];

/// A scheme, host and port, spelt as a browser's `Origin` header spells them.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Origin(Arc<Url>);

impl FromStr for Origin {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let is_bare = |url: &Url| {
            url.host().is_some_and(is_host)
                && url.port() != Some(0)
                && matches!(url.path(), "" | "/")
                && url.username().is_empty()
                && url.as_str().len() <= MAX_BYTES
                && url.password().or(url.query()).or(url.fragment()).is_none()
        };
        let advice = match Url::parse(text).ok().filter(is_bare) {
            Some(mut url) if PAGE_SCHEMES.contains(&url.scheme()) => {
                // Under an app's scheme, a trailing slash would make it another URL.
                url.set_path("");
                return Ok(Self(Arc::new(url)));
            }
            Some(url) => format!("no page is served by {}:, so write it", url.scheme()),
            None if text.contains(',') => "give one at a time, and write it".into(),
            None => "write it".into(),
        };
        Err(format!("{text:?} is not an origin; {advice} like https://app.example.com"))
    }
}

/// A URL's host may hold commas, quotes and more that no name in DNS does.
fn is_host(host: Host<&str>) -> bool {
    let Host::Domain(name) = host else { return true };
    let is_allowed = |byte: u8| byte.is_ascii_alphanumeric() || b"-_".contains(&byte);
    let mut labels = name.strip_suffix('.').unwrap_or(name).split('.');
    labels.all(|label| !label.is_empty() && label.bytes().all(is_allowed))
}

/// Whether the names below this one have one owner, by the Public Suffix List.
fn is_one_site(name: &str) -> bool {
    let name = name.trim_end_matches('.');
    psl::domain_str(&format!("any.{name}")).is_some_and(|site| site.len() <= name.len())
}

impl Origin {
    pub fn as_str(&self) -> &str {
        self.0.as_str().trim_end_matches('/')
    }

    /// Whether a request with this `Host` header is meant for this origin.
    pub fn is_named_by(&self, host: &str) -> bool {
        // Nearly always it is spelt the same, which saves parsing it.
        self.0.authority() == host
            || format!("{}://{host}", self.0.scheme()).parse().is_ok_and(|named: Self| named == *self)
    }

    pub fn is_https(&self) -> bool {
        self.0.scheme() == "https"
    }

    pub fn is_loopback(&self) -> bool {
        let on_this_machine = match self.0.host() {
            Some(Host::Domain(name)) => name == "localhost",
            Some(Host::Ipv4(address)) => address.is_loopback(),
            Some(Host::Ipv6(address)) => address.is_loopback(),
            None => false,
        };
        on_this_machine && matches!(self.0.scheme(), "http" | "https")
    }
}

/// One entry of a list of allowed origins.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Allowed {
    Exact(Origin),
    /// `https://*.example.com`: names at any depth below this one, with its scheme and port.
    Below(Origin),
    /// The word `loopback`: every port of this machine.
    Loopback,
}

impl FromStr for Allowed {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let text = text.trim();
        if text.eq_ignore_ascii_case("loopback") {
            return Ok(Self::Loopback);
        }
        let Some((scheme, parent)) = text.split_once("://*.") else { return text.parse().map(Self::Exact) };
        let parent = format!("{scheme}://{parent}").parse::<Origin>().ok();
        match parent.as_ref().and_then(|parent| Some((parent, parent.0.domain()?))) {
            Some((parent, name)) if is_one_site(name) => Ok(Self::Below(parent.clone())),
            Some((_, name)) => Err(format!(
                "{text:?} would let in anyone's site, since {name} is a public suffix; name your own, like {scheme}://*.example.{name}"
            )),
            None => Err(format!("{text:?} is not a pattern; write it like https://*.example.com")),
        }
    }
}

impl Display for Allowed {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        match self {
            Self::Exact(origin) => out.write_str(origin.as_str()),
            Self::Below(parent) => out.write_str(&parent.as_str().replacen("://", "://*.", 1)),
            Self::Loopback => out.write_str("loopback"),
        }
    }
}

impl Allowed {
    fn matches(&self, origin: &Origin) -> bool {
        match self {
            Self::Exact(exact) => exact == origin,
            Self::Below(Origin(parent)) => {
                let below = origin
                    .0
                    .domain()
                    .zip(parent.domain())
                    .and_then(|(name, parent)| name.strip_suffix(parent));
                below.is_some_and(|below| below.len() > 1 && below.ends_with('.'))
                    && (origin.0.scheme(), origin.0.port()) == (parent.scheme(), parent.port())
            }
            Self::Loopback => origin.is_loopback(),
        }
    }
}

#[derive(Clone, Debug, Default)]
pub struct AllowedOrigins(pub Vec<Allowed>);

/// Entries with commas between them.
impl FromStr for AllowedOrigins {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        text.split(',')
            .filter(|item| !item.trim().is_empty())
            .map(str::parse)
            .collect::<Result<_, _>>()
            .map(Self)
    }
}

impl AllowedOrigins {
    pub fn allows(&self, header: &str) -> bool {
        let matches =
            |origin: Origin| origin.as_str() == header && self.0.iter().any(|entry| entry.matches(&origin));
        header.parse().is_ok_and(matches)
    }

    pub fn names(&self) -> Vec<String> {
        self.0.iter().map(Allowed::to_string).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn allows_listed_and_loopback_origins_only() {
        let allowed: AllowedOrigins = "HTTPS://App.Example.com:443/, Loopback".parse().unwrap();
        for good in
            ["https://app.example.com", "http://localhost:5173", "http://127.0.0.1", "http://[::1]:81"]
        {
            assert!(allowed.allows(good), "{good}");
        }
        for bad in [
            "null",
            "",
            "http://app.example.com",
            "http://localhost.example.com",
            "http://localhost/x",
            "http://:a@localhost",
        ] {
            assert!(!allowed.allows(bad), "{bad}");
        }
        assert!(!AllowedOrigins::default().allows("http://localhost"));
    }

    #[test]
    fn a_pattern_covers_the_names_below_a_site() {
        let allowed: AllowedOrigins = "https://*.Example.com/".parse().unwrap();
        assert_eq!(allowed.names(), ["https://*.example.com"]);
        assert!(allowed.allows("https://a.example.com") && allowed.allows("https://a.b.example.com"));
        for bad in [
            "https://example.com",
            "https://notexample.com",
            "http://a.example.com",
            "https://a.example.com:8443",
            "https://a.example.com.test",
            &format!("https://{}example.com", "a.".repeat(150)),
        ] {
            assert!(!allowed.allows(bad), "{bad}");
        }
        for bad in ["https://*.com", "https://*", "*", "https://a*.example.com", "https://*.*.example.com"] {
            assert!(bad.parse::<Allowed>().is_err(), "{bad}");
        }
    }

    #[test]
    fn refuses_what_no_page_can_have() {
        for (bad, cause) in [
            ("htps://a.example", "no page is served by htps:"),
            ("wss://a.example", "no page is served by wss:"),
            ("ftp://a.example", "no page is served by ftp:"),
            ("https://a.example,b.example", "one at a time"),
            ("https://a.example;b.example", "not an origin"),
            ("https://\"a.example\"", "not an origin"),
            ("https://.a.example", "not an origin"),
            ("https://a..example", "not an origin"),
            ("https://a.example:0", "not an origin"),
            ("wss://*.a.example", "not a pattern"),
            ("https://*.a.example,b.example", "not a pattern"),
            ("https://*.co.uk", "public suffix"),
            ("https://*.CO.uk.:8443", "public suffix"),
            ("https://*.github.io", "public suffix"),
            ("https://*.kawasaki.jp", "public suffix"),
            ("https://*.公司.cn", "public suffix"),
        ] {
            let error = bad.parse::<Allowed>().unwrap_err();
            assert!(error.contains(cause), "{error}");
        }
        for good in [
            "https://*.example.co.uk",
            "https://*.team.github.io",
            "https://team.github.io",
            "http://*.app.localhost:3000",
            "https://bücher.example",
            "http://my_host.:8080",
            "chrome-extension://abcdefghijklmnop",
            "tauri://localhost",
        ] {
            good.parse::<Allowed>().unwrap();
        }
    }

    #[test]
    fn a_page_address_is_not_an_origin() {
        for bad in ["example.com", "localhost:3000", "https://example.com/app", "https://*.example.com"] {
            assert!(bad.parse::<Origin>().unwrap_err().contains("https://app.example.com"), "{bad}");
        }
    }

    #[test]
    fn a_trailing_slash_changes_nothing() {
        for origin in ["https://a.test", "tauri://localhost", "chrome-extension://abc"] {
            let list: AllowedOrigins = format!("{origin}/").parse().unwrap();
            assert!(list.allows(origin), "{origin}");
        }
    }
}
