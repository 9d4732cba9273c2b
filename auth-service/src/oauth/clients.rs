//! Who a client is: what it registered, or what the document at its id says.

use serde::Deserialize;
use sqlx::{Row as _, any::AnyRow};
use tabwire_platform::{app_uris::AppUris, clock::now_ms};
use url::Url;

use super::{
    Server,
    documents::{Step, document_url},
    error::{OAuthError, refuse},
};
use crate::{change::Change, failure::Failure, fetch, people::plain_name};

pub const AUTH_METHODS: [&str; 3] = ["none", "client_secret_basic", "client_secret_post"];
/// Of a client id or a redirect URI. Both travel in a cookie while their user signs in.
pub const MAX_URL_BYTES: usize = 512;
const MAX_REDIRECT_URIS: usize = 20;
/// Of those that no member has allowed yet. One more pushes the oldest out, so a flood cannot close the door.
const MAX_UNUSED: i64 = 1_000;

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
    /// Empty for a public client.
    pub secret_digest: String,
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
            secret_digest: String::new(),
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

fn is_usable(uri: &str, apps: &AppUris) -> bool {
    let is_safe = |url: Url| (fetch::is_protected(&url) || apps.contains(uri)) && is_plain(&url);
    uri.len() <= MAX_URL_BYTES
        && uri.bytes().all(|byte| byte.is_ascii_graphic())
        && uri.parse().is_ok_and(is_safe)
}

/// A user or a password could pass for the host on the consent page.
pub fn is_plain(url: &Url) -> bool {
    url.fragment().is_none() && url.username().is_empty() && url.password().is_none()
}

pub fn client(row: &AnyRow) -> sqlx::Result<Client> {
    let redirect_uris = serde_json::from_str(&row.try_get::<String, _>("redirect_uris")?).unwrap_or_default();
    Ok(Client { name: row.try_get("name")?, redirect_uris, secret_digest: row.try_get("secret_digest")? })
}

impl Change {
    pub async fn put_client(&mut self, id: &str, client: &Client) -> Result<(), Failure> {
        let make_room = self.query(
            "DELETE FROM auth_clients WHERE tenant = $1 AND unused_since < (SELECT unused_since FROM auth_clients
             WHERE tenant = $1 AND unused_since IS NOT NULL ORDER BY unused_since DESC LIMIT 1 OFFSET $2)",
        );
        self.run(make_room.bind(MAX_UNUSED)).await?;
        let upsert = self.query(
            "INSERT INTO auth_clients (tenant, client_id, name, redirect_uris, secret_digest, unused_since)
             VALUES ($1, $2, $3, $4, $5, $6) ON CONFLICT (tenant, client_id) DO UPDATE SET name = $3, redirect_uris = $4",
        );
        let upsert =
            upsert.bind(id).bind(&client.name).bind(serde_json::json!(client.redirect_uris).to_string());
        self.run(upsert.bind(&client.secret_digest).bind(now_ms() as i64)).await.map(drop)
    }
}

impl Server {
    pub async fn client(&self, tenant: &str, client_id: &str, step: Step) -> Result<Client, OAuthError> {
        let mut client = match document_url(client_id) {
            Some(url) => self.published_client(tenant, &url, step).await?,
            None => self.registered_client(tenant, client_id).await?,
        };
        // The setting may have lost a URI since the client was stored.
        client.redirect_uris.retain(|uri| is_usable(uri, &self.core.settings.app_redirect_uris));
        Ok(client)
    }

    pub async fn client_row(&self, tenant: &str, client_id: &str) -> sqlx::Result<Option<AnyRow>> {
        let select = sqlx::query("SELECT * FROM auth_clients WHERE tenant = $1 AND client_id = $2");
        select.bind(tenant).bind(client_id.replace('\0', " ")).fetch_optional(&self.core.pool).await
    }

    pub async fn registered_client(&self, tenant: &str, client_id: &str) -> Result<Client, OAuthError> {
        match self.client_row(tenant, client_id).await? {
            Some(row) => Ok(client(&row)?),
            None => refuse(
                "invalid_client",
                "The client is not registered here. Remove the relay from it, and add it again.",
            ),
        }
    }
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
