//! Writes the members that a file lists. The list is checked first, and then written in batches, since on SQLite
//! every other tenant's writes wait for each transaction.

use std::time::Duration;

use sqlx::Row as _;
use tabwire_ids::{TenantId, UserId};
use tokio::time::{Instant, sleep};

pub use super::plan::Entries;
use super::{
    plan::Plan,
    roster::Standing,
    table::{self, Update},
};
use crate::{error::Result, model::Source, store::Transaction, tenants::Tenants};

const BATCH_SIZE: usize = 500;
/// SQLite's other processes look for the lock every 100 ms.
const MIN_PAUSE: Duration = Duration::from_millis(120);

/// One tenant's list, and what is left to write of it.
pub struct Declaration {
    tenant: TenantId,
    source: Source,
    entries: Entries,
    plan: Plan,
    /// Unless someone else has changed the tenant since the last batch, its revision is one of these.
    expected_revisions: [i64; 2],
}

impl Declaration {
    /// Plans to make `entries` the only members from `source`, and writes the first batch. [`finish`] does the rest.
    pub async fn begin(tx: &mut Transaction, source: Source, entries: Entries) -> Result<Self> {
        let mut plan = Plan::new(&table::full_roster(tx).await?, source, &entries)?;
        // These cannot wait for their batch, or the provider's new rules might remove them first.
        let was_providers = |update: &mut Update| {
            update.old.as_ref().is_some_and(|old| old.member.source == Source::Provider)
        };
        let newly_listed = plan.updates.extract_if(.., was_providers).collect();
        table::save(tx, newly_listed).await?;
        let mut declaration =
            Self { tenant: tx.tenant().clone(), source, entries, plan, expected_revisions: [0; 2] };
        declaration.write_batch(tx).await?;
        Ok(declaration)
    }

    /// Those who are listed, and stay out because an administrator removed them.
    pub fn kept_out(&self) -> &[UserId] {
        &self.plan.kept_out
    }

    pub fn is_written(&self) -> bool {
        self.plan.dropped.is_empty() && self.plan.updates.is_empty()
    }

    async fn write_batch(&mut self, tx: &mut Transaction) -> Result<()> {
        let Plan { dropped, updates, .. } = &mut self.plan;
        let capacity = BATCH_SIZE.saturating_sub(tx.record_count());
        let dropped: Vec<_> = dropped.drain(..capacity.min(dropped.len())).collect();
        let updates = updates.drain(..(capacity - dropped.len()).min(updates.len())).collect();
        table::remove(tx, &dropped, Standing::Lapsed).await?;
        table::save(tx, updates).await?;
        let select = tx.query(
            "SELECT auth_tenants.revision, auth_revision.revision FROM auth_tenants, auth_revision WHERE tenant = $1",
        );
        let row = select.fetch_one(tx.connection()).await?;
        self.expected_revisions = [row.try_get(0)?, row.try_get(1)?];
        Ok(())
    }
}

/// Commits `tx`, and writes what it left of these lists.
pub async fn finish(
    tenants: &Tenants,
    mut tx: Transaction,
    actor: &str,
    declarations: Vec<Declaration>,
) -> Result<()> {
    let mut began = Instant::now();
    for mut declaration in declarations {
        while !declaration.is_written() {
            tx.commit_without_waiting().await?;
            sleep(began.elapsed().max(MIN_PAUSE)).await;
            let stored;
            (tx, stored) = tenants.begin_revision(&declaration.tenant, actor).await?;
            began = Instant::now();
            if declaration.expected_revisions.contains(&(stored.revision as i64)) {
                declaration.write_batch(&mut tx).await?;
            } else {
                // The old plan could undo what an administrator has just done.
                declaration = Declaration::begin(&mut tx, declaration.source, declaration.entries).await?;
            }
        }
    }
    tx.commit().await
}
