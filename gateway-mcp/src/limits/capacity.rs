//! How many requests a gateway works on at once. Past that, taking more would only make all of them late.

use std::{collections::HashMap, convert::Infallible, future::pending, sync::Arc, time::Duration};

use parking_lot::Mutex;
use tabwire_ids::TenantId;
use tokio::time::sleep;

/// A request that is open for longer waits for a tab or a person, and costs nothing meanwhile.
const PERMIT_LIFE: Duration = Duration::from_secs(1);

pub struct Capacity {
    limit: usize,
    in_use: Mutex<InUse>,
}

#[derive(Default)]
struct InUse {
    total: usize,
    by_tenant: HashMap<TenantId, usize>,
}

/// Counts one request, until it is released or dropped.
pub struct Permit {
    capacity: Arc<Capacity>,
    tenant: Mutex<Option<TenantId>>,
}

impl Capacity {
    pub fn new(limit: usize) -> Arc<Self> {
        Arc::new(Self { limit, in_use: Mutex::default() })
    }

    /// A full gateway still serves the tenants that have less than an even share of it.
    pub fn is_full_for(&self, tenant: &str) -> bool {
        let InUse { total, by_tenant } = &*self.in_use.lock();
        *total >= self.limit && by_tenant.get(tenant).is_some_and(|own| own * by_tenant.len() >= self.limit)
    }

    pub fn acquire(self: &Arc<Self>, tenant: &str) -> Permit {
        let tenant = TenantId::new(tenant);
        let InUse { total, by_tenant } = &mut *self.in_use.lock();
        *total += 1;
        *by_tenant.entry(tenant.clone()).or_default() += 1;
        Permit { capacity: self.clone(), tenant: Mutex::new(Some(tenant)) }
    }
}

impl Permit {
    pub fn release(&self) {
        let Some(tenant) = self.tenant.lock().take() else { return };
        let InUse { total, by_tenant } = &mut *self.capacity.in_use.lock();
        *total -= 1;
        if let Some(own @ 2..) = by_tenant.remove(&tenant) {
            by_tenant.insert(tenant, own - 1);
        }
    }

    /// Releases the permit of a slow request. Poll it beside the request.
    pub async fn expire(&self) -> Infallible {
        sleep(PERMIT_LIFE).await;
        self.release();
        pending().await
    }
}

impl Drop for Permit {
    fn drop(&mut self) {
        self.release();
    }
}

#[cfg(test)]
mod tests {
    use std::iter::from_fn;

    use tokio::time::timeout;

    use super::*;

    #[test]
    fn a_tenant_that_fills_the_gateway_keeps_nobody_else_out() {
        let capacity = Capacity::new(10);
        let [loud, quiet] = ["loud", "quiet"].map(|name| {
            from_fn(|| (!capacity.is_full_for(name)).then(|| capacity.acquire(name))).collect::<Vec<_>>()
        });
        assert_eq!((loud.len(), quiet.len()), (10, 5));
        drop((loud, quiet));
        assert!(capacity.in_use.lock().by_tenant.is_empty());
    }

    #[tokio::test(start_paused = true)]
    async fn a_request_that_only_waits_stops_counting() {
        let capacity = Capacity::new(1);
        let waiting = capacity.acquire("a");
        assert!(capacity.is_full_for("a"));
        timeout(PERMIT_LIFE * 2, waiting.expire()).await.unwrap_err();
        assert!(!capacity.is_full_for("a"));
        let _next = capacity.acquire("a");
        drop(waiting);
        assert!(capacity.is_full_for("a"));
    }
}
