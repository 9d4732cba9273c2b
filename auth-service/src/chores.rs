//! What no request asks for. Every replica does these, and each is safe to repeat.

use std::{sync::Arc, time::Duration};

use anyhow::Result;
use tabwire_platform::{
    clock::{SteadyClock, now_ms},
    grpc::lengthy,
    sql,
};
use tabwire_proto::{
    audit::{RetainRequest, audit_client::AuditClient},
    auth::TenantState,
};
use tokio::time::sleep;

use crate::Core;

pub const DAY_MS: u64 = 24 * 60 * 60 * 1_000;
const CATCH_UP_INTERVAL: Duration = Duration::from_secs(2);
/// The other services may start later than this one.
const FIRST_SWEEP: Duration = Duration::from_secs(5);
const SWEEP_INTERVAL: Duration = Duration::from_secs(600);

pub fn start(core: Arc<Core>) {
    let (catching_up, steady) = (core.clone(), SteadyClock::start());
    tokio::spawn(async move {
        loop {
            sleep(CATCH_UP_INTERVAL).await;
            sql::bounded(catching_up.deliver_records()).await.ok();
            sql::bounded(catching_up.finish_deletions()).await.ok();
        }
    });
    tokio::spawn(async move {
        sleep(FIRST_SWEEP).await;
        loop {
            if let Err(error) = sweep(&core, steady).await {
                tracing::warn!("cannot clear away what has expired: {error:#}");
            }
            sleep(SWEEP_INTERVAL).await;
        }
    });
}

async fn sweep(core: &Arc<Core>, steady: SteadyClock) -> Result<()> {
    // Nothing brings back what is deleted, so every clock must agree that it is old.
    let mut clocks = [now_ms(), steady.now_ms(), sql::now_ms(&core.pool).await?];
    clocks.sort_unstable();
    let [now, _, latest] = clocks;
    sqlx::query("DELETE FROM auth_tokens WHERE expires_at_ms < $1")
        .bind(now as i64)
        .execute(&core.pool)
        .await?;
    sqlx::query("DELETE FROM auth_logouts WHERE expires_at_ms < $1")
        .bind(now as i64)
        .execute(&core.pool)
        .await?;
    let idle_guests = "DELETE FROM auth_people WHERE source = 'guest' AND is_blocked = 0 AND NOT EXISTS (
        SELECT 1 FROM auth_tokens WHERE auth_tokens.tenant = auth_people.tenant AND auth_tokens.user_id = auth_people.user_id)";
    sqlx::query(idle_guests).execute(&core.pool).await?;
    core.rotate_old_keys(now, latest).await?;
    for stored in core.tenants_since(0).await?.iter().filter(|stored| stored.state != TenantState::Deleted) {
        let days = stored.tenant.audit_retention_days.unwrap_or(core.settings.audit_retention_days);
        let request = RetainRequest {
            tenant: stored.tenant.name.clone(),
            since_ms: now.saturating_sub(u64::from(days) * DAY_MS),
        };
        if days > 0
            && let Err(status) = AuditClient::new(core.audit.clone()).retain(lengthy(request)).await
        {
            tracing::warn!(tenant = stored.tenant.name, "cannot trim the audit log: {}", status.message());
        }
    }
    Ok(())
}
