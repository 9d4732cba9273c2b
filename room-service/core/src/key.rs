//! How a room is named.

use rand::CryptoRng;
use tabwire_crypto::{is_id, random_id};
use tabwire_ids::{PageId, TenantId};

const PREFIX: &str = "pg_";
const LENGTH: usize = 12;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct RoomKey {
    pub tenant: TenantId,
    pub page_id: PageId,
}

impl RoomKey {
    /// `None` if no room can have this name.
    pub fn parse(tenant: &str, page_id: &str) -> Option<Self> {
        if !is_id(page_id, PREFIX, LENGTH) {
            return None;
        }
        Some(Self { tenant: TenantId::parse(tenant)?, page_id: PageId::new(page_id) })
    }

    pub fn random(tenant: TenantId, rng: &mut impl CryptoRng) -> Self {
        Self { tenant, page_id: PageId::new(random_id(rng, PREFIX, LENGTH)) }
    }
}
