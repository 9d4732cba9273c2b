//! Background work. Every replica does all of it, and each step is safe to repeat.

use std::time::Duration;

use anyhow::Result;
use tabwire_platform::{
    clock::{SteadyClock, now_ms},
    grpc::{Channel, lengthy},
    sql,
};
use tabwire_proto::audit::{RetainRequest, audit_client::AuditClient};
use tokio::time::sleep;

use crate::{
    keys::SigningKeys,
    members::guests,
    store::Store,
    tenants::{StoredTenant, Tenants},
    time::DAY_MS,
    tokens,
};

const CATCH_UP_INTERVAL: Duration = Duration::from_secs(2);
/// The other services may start later than this one.
const FIRST_SWEEP_DELAY: Duration = Duration::from_secs(5);
const SWEEP_INTERVAL: Duration = Duration::from_secs(600);

pub struct Maintenance {
    pub store: Store,
    pub keys: SigningKeys,
    pub tenants: Tenants,
    pub audit: Channel,
    pub default_retention_days: u32,
}

impl Maintenance {
    pub async fn run(self) {
        tokio::join!(self.catch_up(), self.sweep_regularly());
    }

    /// Does what was left undone while the audit service was down.
    async fn catch_up(&self) {
        loop {
            sleep(CATCH_UP_INTERVAL).await;
            sql::bounded(self.store.outbox().deliver()).await.ok();
            sql::bounded(self.tenants.erase_deleted_logs()).await.ok();
        }
    }

    async fn sweep_regularly(&self) {
        let steady = SteadyClock::start();
        sleep(FIRST_SWEEP_DELAY).await;
        loop {
            if let Err(error) = self.sweep(steady).await {
                tracing::warn!("cannot clear away what has expired: {error:#}");
            }
            sleep(SWEEP_INTERVAL).await;
        }
    }

    async fn sweep(&self, steady: SteadyClock) -> Result<()> {
        // Nothing brings back what is deleted, so every clock must agree that it is old.
        let mut clocks = [now_ms(), steady.now_ms(), sql::now_ms(self.store.pool()).await?];
        clocks.sort_unstable();
        let [earliest_ms, _, latest_ms] = clocks;
        tokens::delete_expired(&self.store, earliest_ms).await?;
        let old_logouts = sqlx::query("DELETE FROM auth_logouts WHERE expires_at_ms < $1");
        old_logouts.bind(earliest_ms as i64).execute(self.store.pool()).await?;
        guests::delete_idle(&self.store).await?;
        self.keys.rotate_if_due(earliest_ms, latest_ms).await?;
        for tenant in self.tenants.list().await? {
            self.trim_audit_log(tenant, earliest_ms).await;
        }
        Ok(())
    }

    async fn trim_audit_log(&self, StoredTenant { settings, .. }: StoredTenant, now_ms: u64) {
        let days = settings.audit_retention_days.unwrap_or(self.default_retention_days);
        if days == 0 {
            return;
        }
        let since_ms = now_ms.saturating_sub(u64::from(days) * DAY_MS);
        let request = lengthy(RetainRequest { tenant: settings.name.clone(), since_ms });
        if let Err(status) = AuditClient::new(self.audit.clone()).retain(request).await {
            tracing::warn!(tenant = settings.name, "cannot trim the audit log: {}", status.message());
        }
    }
}
