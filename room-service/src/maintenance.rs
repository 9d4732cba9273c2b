//! Background tasks that tell every room of changes to the tenants and the clock.

use std::{collections::HashMap, sync::Arc, time::Duration};

use tabwire_platform::clock::Jumps;
use tabwire_room_core::Room;
use tokio::time::sleep;

use crate::{registry::Registry, services::TENANTS_FRESH_FOR, tenant_rules};

const FRESHNESS_CHECK_INTERVAL: Duration = Duration::from_millis(200);

pub fn start(registry: &Arc<Registry>) {
    tokio::spawn(watch_tenants(registry.clone()));
    tokio::spawn(watch_freshness(registry.clone()));
    tokio::spawn(watch_clock(registry.clone()));
}

async fn watch_tenants(registry: Arc<Registry>) {
    let directory = &registry.services.directory;
    let mut changes = directory.changes();
    let mut enforced = HashMap::new();
    while changes.changed().await.is_ok() {
        let mut current = HashMap::new();
        for actor in registry.actors() {
            let name = &actor.claim.key.tenant;
            let Some(tenant) = directory.get(name) else { continue };
            if !enforced.get(name).is_some_and(|known| Arc::ptr_eq(known, &tenant)) {
                tenant_rules::enforce(&actor, &tenant);
            }
            current.entry(name.clone()).or_insert(tenant);
        }
        enforced = current;
    }
}

/// Rooms check their writes again while the copy of the tenants is stale, and once when it is fresh again.
async fn watch_freshness(registry: Arc<Registry>) {
    let mut was_stale = false;
    loop {
        sleep(FRESHNESS_CHECK_INTERVAL).await;
        // From a little before, since the copy may be stale only between two checks.
        let is_stale = registry.services.directory.age() + FRESHNESS_CHECK_INTERVAL * 2 >= TENANTS_FRESH_FOR;
        if is_stale || was_stale {
            for actor in registry.actors().iter().filter(|actor| actor.query(|room| room.has_calls())) {
                actor.apply(|_| ()).ok();
            }
        }
        was_stale = is_stale;
    }
}

async fn watch_clock(registry: Arc<Registry>) {
    let mut jumps = Jumps::from_now();
    loop {
        jumps.next_ms().await;
        registry.apply_to_all(Room::handle_clock_jump);
    }
}
