//! The redirect URIs of desktop clients that return to a scheme of their own.

use std::str::FromStr;

use url::Url;

const KNOWN: [&str; 2] =
    ["cursor://anysphere.cursor-mcp/oauth/callback", "claude://claude.ai/mcp-auth-callback/sdk"];
/// A browser opens these schemes itself, so no app receives them.
const BROWSER_SCHEMES: [&str; 7] =
    ["about", "blob", "data", "filesystem", "javascript", "vbscript", "view-source"];

#[derive(Clone, Debug)]
pub struct AppUris(Vec<String>);

impl Default for AppUris {
    fn default() -> Self {
        Self(KNOWN.map(String::from).into())
    }
}

/// URIs with commas between them, or `none`.
impl FromStr for AppUris {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let read = |item: &str| {
            let is_an_apps = |url: Url| {
                !url.is_special() && !BROWSER_SCHEMES.contains(&url.scheme()) && url.fragment().is_none()
            };
            if !item.contains('*') && item.parse().is_ok_and(is_an_apps) {
                return Ok(item.to_owned());
            }
            Err(format!("{item:?} is not an app's exact URI; write it like {}", KNOWN[0]))
        };
        let items = text.split(',').map(str::trim).filter(|item| !matches!(*item, "" | "none"));
        items.map(read).collect::<Result<_, _>>().map(Self)
    }
}

impl AppUris {
    pub fn contains(&self, uri: &str) -> bool {
        self.0.iter().any(|listed| listed == uri)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn takes_only_exact_uris_that_lead_to_an_app() {
        let listed: AppUris = "editor://back/here, com.example.app:/back".parse().unwrap();
        assert!(listed.contains("com.example.app:/back") && !listed.contains("editor://back/here/more"));
        assert!(
            AppUris::default().contains(KNOWN[0]) && !"none".parse::<AppUris>().unwrap().contains(KNOWN[0])
        );
        for bad in [
            "editor",
            "editor://*",
            "editor://a#b",
            "http://a.test/",
            "file:///a",
            "javascript:a()",
            "data:,a",
        ] {
            assert!(bad.parse::<AppUris>().is_err(), "{bad}");
        }
    }
}
