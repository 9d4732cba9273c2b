//! Web origins, and lists of allowed ones.

use std::str::FromStr;

use url::{Host, Url};

/// A scheme, host and port, spelt as a browser's `Origin` header spells them.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Origin(Url);

impl FromStr for Origin {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let is_bare = |url: &Url| {
            url.host_str().is_some_and(|host| !host.is_empty() && !host.contains('*'))
                && matches!(url.path(), "" | "/")
                && url.username().is_empty()
                && url.query().or(url.fragment()).is_none()
        };
        let url = Url::parse(text).ok().filter(is_bare);
        url.map(Self)
            .ok_or_else(|| format!("{text:?} is not an origin; write it like https://app.example.com"))
    }
}

impl Origin {
    pub fn as_str(&self) -> &str {
        self.0.as_str().trim_end_matches('/')
    }

    /// Whether a request with this `Host` header is meant for this origin.
    pub fn is_named_by(&self, host: &str) -> bool {
        format!("{}://{host}", self.0.scheme()).parse().is_ok_and(|named: Self| named == *self)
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

#[derive(Clone, Debug, Default)]
pub struct AllowedOrigins {
    pub listed: Vec<Origin>,
    /// Also any port of this machine.
    pub loopback: bool,
}

/// Origins with commas between them. The word `loopback` stands for every port of this machine.
impl FromStr for AllowedOrigins {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let items = text.split(',').map(str::trim).filter(|item| !item.is_empty());
        let (words, origins): (Vec<_>, Vec<_>) =
            items.partition(|item| item.eq_ignore_ascii_case("loopback"));
        let listed = origins.into_iter().map(str::parse).collect::<Result<_, _>>()?;
        Ok(Self { listed, loopback: !words.is_empty() })
    }
}

impl AllowedOrigins {
    pub fn allows(&self, header: &str) -> bool {
        header.parse::<Origin>().is_ok_and(|origin| {
            origin.as_str() == header
                && (self.listed.contains(&origin) || self.loopback && origin.is_loopback())
        })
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
        for bad in
            ["null", "", "http://app.example.com", "http://localhost.example.com", "http://localhost/x"]
        {
            assert!(!allowed.allows(bad), "{bad}");
        }
        assert!(!AllowedOrigins::default().allows("http://localhost"));
    }

    #[test]
    fn a_page_address_is_not_an_origin() {
        for bad in ["example.com", "localhost:3000", "https://example.com/app", "https://*.example.com"] {
            assert!(bad.parse::<Origin>().unwrap_err().contains("https://app.example.com"), "{bad}");
        }
    }
}
