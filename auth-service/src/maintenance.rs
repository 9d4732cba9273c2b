//! Background work. Every replica does all of it, and each step is safe to repeat.

use std::{sync::Arc, time::Duration};

use anyhow::Result;
use tabwire_platform::{
    clock::{SteadyClock, now_ms},
    grpc::lengthy,
    sql,
};
use tabwire_proto::audit::{RetainRequest, audit_client::AuditClient};
use tokio::time::sleep;

use crate::{components::Components, members::guests, once, store::outbox, time::DAY_MS};

const CATCH_UP_INTERVAL: Duration = Duration::from_secs(2);
/// The other services may start later than this one.
const FIRST_SWEEP_DELAY: Duration = Duration::from_secs(5);
const SWEEP_INTERVAL: Duration = Duration::from_secs(600);

/// Does what was left undone while the audit service was down.
pub async fn catch_up(components: Arc<Components>) {
    let Components { store, tenants, .. } = &*components;
    loop {
        sleep(CATCH_UP_INTERVAL).await;
        sql::bounded(outbox::deliver(&store.pool, &store.audit)).await.ok();
        sql::bounded(tenants.erase_deleted_logs()).await.ok();
    }
}

pub async fn sweep_regularly(components: Arc<Components>) {
    let steady = SteadyClock::start();
    sleep(FIRST_SWEEP_DELAY).await;
    loop {
        if let Err(error) = sweep(&components, steady).await {
            tracing::warn!("cannot clear away what has expired: {error:#}");
        }
        sleep(SWEEP_INTERVAL).await;
    }
}

async fn sweep(components: &Components, steady: SteadyClock) -> Result<()> {
    let Components { settings, store, keys, tenants, .. } = components;
    // Nothing brings back what is deleted, so every clock must agree that it is old.
    let mut clocks = [now_ms(), steady.now_ms(), sql::now_ms(&store.pool).await?];
    clocks.sort_unstable();
    let [earliest_ms, _, latest_ms] = clocks;
    let delete = sqlx::query("DELETE FROM auth_tokens WHERE expires_at_ms < $1");
    delete.bind(earliest_ms as i64).execute(&store.pool).await?;
    once::sweep(&store.pool, earliest_ms).await?;
    guests::delete_idle(store).await?;
    keys.rotate_if_due(earliest_ms, latest_ms).await?;
    for tenant in tenants.list().await?.into_iter().map(|stored| stored.settings) {
        let days = tenant.audit_retention_days.unwrap_or(settings.audit_retention_days);
        if days == 0 {
            continue;
        }
        let since_ms = earliest_ms.saturating_sub(u64::from(days) * DAY_MS);
        let request = lengthy(RetainRequest { tenant: tenant.name.clone(), since_ms });
        if let Err(status) = AuditClient::new(store.audit.clone()).retain(request).await {
            tracing::warn!(tenant = tenant.name, "cannot trim the audit log: {}", status.message());
        }
    }
    Ok(())
}
