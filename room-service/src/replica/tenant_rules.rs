//! Holds each room to what its tenant allows, as that changes.

use std::{collections::HashMap, sync::Arc, time::Duration};

use tabwire_proto::{auth::TenantState, link::CloseCode};
use tabwire_tenancy::Tenant;
use tokio::time::sleep;

use crate::{host::Host, key::RoomKey, replica::Replica, room::Room};

/// With the time that a room lets a prompt stand, no write starts on knowledge that is 5 s old.
const FRESH_FOR: Duration = Duration::from_millis(3_500);
const FRESHNESS_CHECK_INTERVAL: Duration = Duration::from_millis(200);

/// Why the tenant does not have such a page. `user_id` is empty for a page without a token.
pub fn objection(tenant: &Tenant, origin: &str, user_id: &str) -> Option<&'static str> {
    if !tenant.is_active() {
        Some("the tenant is suspended or deleted")
    } else if !tenant.origins.allows(origin) {
        Some("the page's origin is no longer allowed")
    } else if user_id.is_empty() {
        tenant.view.requires_page_token.then_some("the tenant requires a page token")
    } else {
        tenant.has_removed(user_id).then_some("the page token names someone who is no longer a member")
    }
}

pub fn enforce(host: &Arc<Host>, tenant: &Tenant) {
    let enforced = host.apply(|room| {
        room.set_ceiling(tenant.view.ceiling.unwrap_or_default());
        // The replica may have missed the deletion, and know only the next tenant of this name.
        let is_deleted =
            tenant.view.state() == TenantState::Deleted || tenant.view.generation > host.generation;
        let deleted = is_deleted.then_some("the tenant is suspended or deleted");
        if let Some(reason) = deleted.or_else(|| objection(tenant, room.origin(), room.user_id())) {
            room.shut(CloseCode::Refused, reason, "");
        }
        // A room that has ended, and that nobody is left to list, deletes itself.
        room.expel_members(|user_id| is_deleted || tenant.has_removed(user_id));
    });
    enforced.ok();
}

impl Replica {
    pub async fn follow_tenants(self: Arc<Self>) {
        let (mut changes, mut enforced) = (self.directory.changes(), HashMap::new());
        while changes.changed().await.is_ok() {
            let mut current = HashMap::new();
            for host in self.hosts() {
                let Some(tenant) = self.directory.get(&host.key.tenant) else { continue };
                if !enforced.get(&host.key.tenant).is_some_and(|known| Arc::ptr_eq(known, &tenant)) {
                    enforce(&host, &tenant);
                }
                current.entry(host.key.tenant.clone()).or_insert(tenant);
            }
            enforced = current;
        }
    }

    /// The tenant's revision, unless a later one may have been missed for too long.
    pub fn fresh_revision(&self, tenant: &str) -> Option<u64> {
        let is_fresh = self.directory.age() < FRESH_FOR;
        self.directory.get(tenant).filter(|_| is_fresh).map(|tenant| tenant.view.revision)
    }

    /// Never ends. Rooms look at their writes again while the copy of the tenants is stale, and once it is fresh.
    pub async fn follow_freshness(self: Arc<Self>) {
        let mut was_near = false;
        loop {
            sleep(FRESHNESS_CHECK_INTERVAL).await;
            // From a little before, since the copy may be stale only between two checks.
            let is_near = self.directory.age() + FRESHNESS_CHECK_INTERVAL * 2 >= FRESH_FOR;
            if is_near || was_near {
                let mut hosts = self.hosts();
                hosts.retain(|host| host.peek(Room::has_calls));
                hosts.iter().for_each(|host| drop(host.apply(|_| ())));
            }
            was_near = is_near;
        }
    }

    /// The tenant's quota of pages, if its rooms other than this one fill it.
    pub async fn full_quota(&self, key: &RoomKey) -> sqlx::Result<Option<u32>> {
        let quota = self
            .directory
            .get(&key.tenant)
            .and_then(|tenant| tenant.view.quota)
            .map_or(0, |quota| quota.pages);
        Ok((quota > 0 && self.store.other_claimed_rooms(key).await? >= quota.into()).then_some(quota))
    }
}
