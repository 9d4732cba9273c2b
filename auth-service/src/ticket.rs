//! A ticket says that the gateway found an invite. It carries the invite's secret through a sign-in, sealed.

use tabwire_platform::clock::now_ms;
use tabwire_proto::auth::Secret;

use crate::Core;

const LIFE_MS: u64 = 60 * 60 * 1_000;

fn sealing_context(tenant: &str) -> String {
    format!("ticket {tenant}")
}

impl Core {
    pub fn seal_ticket(&self, tenant: &str, invite: &str) -> Secret {
        let expires_at_ms = now_ms() + LIFE_MS;
        Secret {
            secret: self
                .keyring
                .seal(&sealing_context(tenant), format!("{expires_at_ms} {invite}").as_bytes()),
            expires_at_ms,
        }
    }

    /// The invite's secret.
    pub fn open_ticket(&self, tenant: &str, ticket: &str) -> Option<String> {
        let text = String::from_utf8(self.keyring.open(&sealing_context(tenant), ticket).ok()?).ok()?;
        let (expires_at_ms, invite) = text.split_once(' ')?;
        (now_ms() < expires_at_ms.parse().ok()?).then(|| invite.to_owned())
    }
}
