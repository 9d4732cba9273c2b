//! `Mcp-Session-Id` for the 2025 revisions. The id is the session itself, sealed, so any replica
//! serves any request and a session outlives every process.

use std::sync::Arc;

use axum::http::HeaderName;
use base64::{Engine as _, prelude::BASE64_URL_SAFE_NO_PAD as BASE64};
use parking_lot::RwLock;
use prost::Message;
use rmcp::model::Implementation;
use tabwire_platform::{clock::now_ms, digest, grpc::Channel, keyring::SealingKey, retry::until_up};
use tabwire_proto::{
    auth::{GetSessionKeysRequest, auth_client::AuthClient, session_keys::Key},
    link::Client,
};
use tokio::sync::watch;

pub const SESSION_ID: HeaderName = HeaderName::from_static("mcp-session-id");
const MAX_CLIENT_CHARS: usize = 64;
const SESSION_TTL_MS: u64 = 90 * 24 * 60 * 60 * 1_000;

#[derive(Clone, PartialEq, Message)]
pub struct Session {
    #[prost(message, optional, tag = "1")]
    pub client: Option<Client>,
    #[prost(string, tag = "2")]
    pub revision: String,
    /// The one capability that matters to the relay.
    #[prost(bool, tag = "3")]
    pub elicits_forms: bool,
    #[prost(uint64, tag = "4")]
    expires_at_ms: u64,
}

impl Session {
    pub fn new(client: Implementation, revision: String, elicits_forms: bool) -> Self {
        Self {
            client: Some(sanitize_client(client)),
            revision,
            elicits_forms,
            expires_at_ms: now_ms() + SESSION_TTL_MS,
        }
    }
}

/// The operator and the audit log see this, so it is short and has nothing that could steer a terminal.
pub fn sanitize_client(Implementation { name, version, .. }: Implementation) -> Client {
    let is_plain =
        |character: &char| character.is_alphanumeric() || character.is_ascii_graphic() || *character == ' ';
    let plain = |text: String| text.chars().filter(is_plain).take(MAX_CLIENT_CHARS).collect();
    Client { name: plain(name), version: plain(version) }
}

/// The auth service's keys for session ids, oldest first.
#[derive(Default)]
pub struct SessionKeys(RwLock<Vec<Key>>);

fn sealing_key(key: &Key) -> Option<SealingKey> {
    key.secret[..].try_into().ok().map(SealingKey::new)
}

impl SessionKeys {
    /// Returns once it has the keys, and fetches them again at each change.
    pub async fn follow(auth: Channel, mut revision: watch::Receiver<u64>) -> Arc<Self> {
        let keys = Arc::new(Self::default());
        keys.load(&auth).await;
        let following = keys.clone();
        tokio::spawn(async move {
            while revision.changed().await.is_ok() {
                following.load(&auth).await;
            }
        });
        keys
    }

    async fn load(&self, auth: &Channel) {
        let fetch =
            || async { AuthClient::new(auth.clone()).get_session_keys(GetSessionKeysRequest {}).await };
        let keys = until_up("the auth service", fetch).await.into_inner().keys;
        *self.0.write() = keys;
    }

    /// The key's id, a nonce, and the session. It opens only for the same tenant and user.
    pub fn seal(&self, session: &Session, tenant: &str, user_id: &str) -> Option<String> {
        let key = Key::in_use(&self.0.read(), now_ms())?.clone();
        let sealed = sealing_key(&key)?.seal(&digest([tenant, user_id]), &session.encode_to_vec());
        Some(BASE64.encode([&key.id.to_be_bytes()[..], &sealed].concat()))
    }

    pub fn open(&self, id: &[u8], tenant: &str, user_id: &str) -> Option<Session> {
        let bytes = BASE64.decode(id).ok()?;
        let (key_id, sealed) = bytes.split_first_chunk()?;
        let key =
            self.0.read().iter().find(|key| key.id == u32::from_be_bytes(*key_id)).and_then(sealing_key)?;
        let plain = key.open(&digest([tenant, user_id]), sealed)?;
        let session = Session::decode(&*plain).ok()?;
        if now_ms() < session.expires_at_ms { Some(session) } else { None }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn keys(key_ids: &[u8]) -> SessionKeys {
        SessionKeys(RwLock::new(
            key_ids.iter().map(|&id| Key { id: id.into(), secret: vec![id; 32], active_at_ms: 0 }).collect(),
        ))
    }

    #[test]
    fn opens_for_its_own_user_while_its_key_is_kept() {
        let session = Session::new(Implementation::new("client", "1"), "2025-06-18".into(), true);
        let id = keys(&[1]).seal(&session, "tenant", "user").unwrap();
        let open = |key_ids, tenant, user| keys(key_ids).open(id.as_bytes(), tenant, user);
        assert_eq!(open(&[1, 2], "tenant", "user"), Some(session));
        assert_eq!(
            open(&[2], "tenant", "user").or(open(&[1], "other", "user")).or(open(&[1], "tenant", "other")),
            None
        );
        assert!((0..id.len()).all(|end| keys(&[1]).open(&id.as_bytes()[..end], "tenant", "user").is_none()));
    }

    #[test]
    fn does_not_open_once_expired() {
        let id =
            keys(&[1]).seal(&Session { expires_at_ms: now_ms() - 1, ..Session::default() }, "", "").unwrap();
        assert_eq!(keys(&[1]).open(id.as_bytes(), "", ""), None);
    }
}
