//! A ticket says that the gateway found an invite. It carries the invite's secret through a sign-in, sealed.

use tabwire_ids::TenantId;
use tabwire_platform::{clock::now_ms, keyring::Keyring};
use tabwire_proto::auth::Secret;

use crate::time::HOUR_MS;

const LIFETIME_MS: u64 = HOUR_MS;

pub fn seal(keyring: &Keyring, tenant: &TenantId, invite: &str) -> Secret {
    let expires_at_ms = now_ms() + LIFETIME_MS;
    let secret = keyring.seal(&sealing_context(tenant), format!("{expires_at_ms} {invite}").as_bytes());
    Secret { secret, expires_at_ms }
}

/// Returns the invite's secret.
pub fn open(keyring: &Keyring, tenant: &TenantId, ticket: &str) -> Option<String> {
    let text = String::from_utf8(keyring.open(&sealing_context(tenant), ticket).ok()?).ok()?;
    let (expires_at_ms, invite) = text.split_once(' ')?;
    if now_ms() < expires_at_ms.parse().ok()? { Some(invite.to_owned()) } else { None }
}

fn sealing_context(tenant: &TenantId) -> String {
    format!("ticket {tenant}")
}
