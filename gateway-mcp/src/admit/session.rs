//! `Mcp-Session-Id` for the 2025 revisions. The id is the session itself, sealed, so any replica
//! serves any request and a session outlives every process.

use std::sync::Arc;

use base64::{Engine as _, prelude::BASE64_URL_SAFE_NO_PAD as BASE64};
use parking_lot::RwLock;
use prost::Message;
use tabwire_platform::{clock::now_ms, digest, grpc::Channel, keyring::SealingKey, retry::until_up};
use tabwire_proto::{
    auth::{GetSessionKeysRequest, auth_client::AuthClient, session_keys::Key},
    link::Client,
};
use tokio::sync::watch;

const LIFE_MS: u64 = 90 * 24 * 60 * 60 * 1_000;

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
    pub fn new(client: Client, revision: String, elicits_forms: bool) -> Self {
        Self { client: Some(client), revision, elicits_forms, expires_at_ms: now_ms() + LIFE_MS }
    }
}

/// Oldest key first.
#[derive(Default)]
pub struct Sessions(RwLock<Vec<Key>>);

fn sealing_key(key: &Key) -> Option<SealingKey> {
    key.secret[..].try_into().ok().map(SealingKey::new)
}

impl Sessions {
    /// Returns once it has the keys, and fetches them again at each change.
    pub async fn follow(auth: Channel, mut revision: watch::Receiver<u64>) -> Arc<Self> {
        let sessions = Arc::new(Self::default());
        sessions.load(&auth).await;
        let following = sessions.clone();
        tokio::spawn(async move {
            while revision.changed().await.is_ok() {
                following.load(&auth).await;
            }
        });
        sessions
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
        Session::decode(&*plain).ok().filter(|session| now_ms() < session.expires_at_ms)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn sessions(key_ids: &[u8]) -> Sessions {
        Sessions(RwLock::new(
            key_ids.iter().map(|&id| Key { id: id.into(), secret: vec![id; 32], active_at_ms: 0 }).collect(),
        ))
    }

    #[test]
    fn opens_for_its_own_user_while_its_key_is_kept() {
        let session = Session::new(Client::default(), "2025-06-18".into(), true);
        let id = sessions(&[1]).seal(&session, "tenant", "user").unwrap();
        let open = |key_ids, tenant, user| sessions(key_ids).open(id.as_bytes(), tenant, user);
        assert_eq!(open(&[1, 2], "tenant", "user"), Some(session));
        assert_eq!(
            open(&[2], "tenant", "user").or(open(&[1], "other", "user")).or(open(&[1], "tenant", "other")),
            None
        );
        assert!(
            (0..id.len()).all(|end| sessions(&[1]).open(&id.as_bytes()[..end], "tenant", "user").is_none())
        );
    }

    #[test]
    fn does_not_open_once_expired() {
        let id = sessions(&[1])
            .seal(&Session { expires_at_ms: now_ms() - 1, ..Session::default() }, "", "")
            .unwrap();
        assert_eq!(sessions(&[1]).open(id.as_bytes(), "", ""), None);
    }
}
