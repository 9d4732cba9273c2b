//! Short texts that the relay seals for itself, and that someone carries back to it before they expire.

use tabwire_ids::TenantId;
use tabwire_platform::{clock::now_ms, keyring::Keyring};
use tabwire_proto::auth::Secret;

use crate::time::{HOUR_MS, MINUTE_MS};

/// One kind never opens as another.
#[derive(Clone, Copy)]
pub enum Ticket {
    /// Says that the gateway found an invite, and carries the invite's secret through a sign-in.
    Invite,
    /// A user's id, in place of a page token.
    PageUser,
    /// What the tenant's app signs, to show which sign-in it answers.
    Challenge,
}

pub struct Opened {
    pub text: String,
    pub expires_at_ms: u64,
}

impl Opened {
    pub fn remaining_ms(&self) -> u64 {
        self.expires_at_ms.saturating_sub(now_ms())
    }
}

impl Ticket {
    pub fn seal(self, keyring: &Keyring, tenant: &TenantId, text: &str) -> Secret {
        let expires_at_ms = now_ms() + self.lifetime_ms();
        let secret =
            keyring.seal(&self.sealing_context(tenant), format!("{expires_at_ms} {text}").as_bytes());
        Secret { secret, expires_at_ms }
    }

    /// It may have expired.
    pub fn open(self, keyring: &Keyring, tenant: &TenantId, sealed: &str) -> Option<Opened> {
        let plain = String::from_utf8(keyring.open(&self.sealing_context(tenant), sealed).ok()?).ok()?;
        let (expires_at_ms, text) = plain.split_once(' ')?;
        Some(Opened { text: text.into(), expires_at_ms: expires_at_ms.parse().ok()? })
    }

    fn lifetime_ms(self) -> u64 {
        match self {
            Self::Invite => HOUR_MS,
            Self::PageUser => 2 * MINUTE_MS,
            Self::Challenge => 10 * MINUTE_MS,
        }
    }

    fn sealing_context(self, tenant: &TenantId) -> String {
        let kind = match self {
            Self::Invite => "ticket",
            Self::PageUser => "page-user",
            Self::Challenge => "challenge",
        };
        format!("{kind} {tenant}")
    }
}
