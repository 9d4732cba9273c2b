//! Keeps a replica in step with the rest of the fleet: drops the rooms that were taken from it,
//! signs out replicas that have died, and adopts rooms that have no owner.

use std::{collections::HashMap, sync::Arc};

use anyhow::{Result, ensure};
use tabwire_platform::{presence::lease, sql};
use tabwire_proto::DEFAULT_TENANT;
use tokio::time::{Instant, sleep};

use crate::{SERVICE, audit_trail, replica::Replica};

/// A replica is dead once this many polls in a row find no lease, which is after the gateways have dropped it.
const MISSED_POLLS: u32 = 8;
/// Orphans are found when someone wants them. This sweep is for the ones that nobody does, so that they end.
const POLLS_PER_SWEEP: u32 = 10;

pub struct Fleet {
    replica: Arc<Replica>,
    /// This replica's count of lost rooms, when it last checked its rooms.
    losses: Option<i64>,
    /// For each other replica, how many polls in a row have found no lease.
    missed: HashMap<String, u32>,
}

impl Fleet {
    pub fn new(replica: Arc<Replica>) -> Self {
        Self { replica, losses: Some(0), missed: HashMap::new() }
    }

    pub async fn run(mut self, in_a_fleet: bool) {
        for poll in 0_u32.. {
            if let Err(error) =
                sql::bounded(self.poll(in_a_fleet, poll.is_multiple_of(POLLS_PER_SWEEP))).await
            {
                tracing::debug!("cannot check on the fleet: {error:#}");
            }
            sleep(lease::POLL_INTERVAL).await;
        }
    }

    /// For a replica that runs alone, and so knows that every other has died.
    pub async fn bury_all(&self) -> Result<()> {
        for other in
            self.replica.store.replicas().await?.keys().filter(|other| **other != self.replica.store.replica)
        {
            bury(&self.replica, other).await?;
        }
        Ok(())
    }

    async fn poll(&mut self, in_a_fleet: bool, sweep: bool) -> Result<()> {
        let asked_at = Instant::now();
        let mut replicas = self.replica.store.replicas().await?;
        let losses = replicas.remove(&self.replica.store.replica);
        if losses.is_none() {
            tracing::warn!("the other replicas took this one for dead; signing in again");
            self.losses = None;
            return Ok(self.replica.store.sign_in().await?);
        }
        if losses != self.losses {
            self.drop_lost_rooms().await?;
            self.losses = losses;
        }
        self.replica.ownership.confirm(asked_at);

        // These take their time, and the next poll must not wait for them.
        if sweep {
            self.replica.unclaimed.sweep();
            tokio::spawn(adopt_orphans(self.replica.clone()));
        }
        if in_a_fleet {
            for dead in self.count_missing(replicas.into_keys()).await? {
                let replica = self.replica.clone();
                tokio::spawn(async move { bury(&replica, &dead).await });
            }
        }
        Ok(())
    }

    async fn drop_lost_rooms(&self) -> Result<()> {
        let mut hosts = self.replica.hosts();
        hosts.retain(|host| host.has_a_row());
        let owned = self.replica.store.own_rooms().await?;
        for lost in hosts.iter().filter(|host| owned.get(&host.key) != Some(&host.epoch)) {
            lost.release();
        }
        Ok(())
    }

    /// Returns the replicas that now count as dead.
    async fn count_missing(&mut self, others: impl Iterator<Item = String>) -> Result<Vec<String>> {
        // Taken first, so that a poll which fails starts every count again.
        let before = std::mem::take(&mut self.missed);
        let alive = lease::members(&*self.replica.presence, SERVICE).await?;
        let missing = others.filter(|other| alive.iter().all(|member| member.id != *other));
        self.missed = missing.map(|other| (other.clone(), before.get(&other).unwrap_or(&0) + 1)).collect();
        Ok(self.missed.extract_if(|_, count| *count >= MISSED_POLLS).map(|(dead, _)| dead).collect())
    }
}

/// Marks in the audit log that `dead` may have taken records with it, and makes its rooms anyone's.
async fn bury(replica: &Replica, dead: &str) -> Result<()> {
    tracing::info!(replica = dead, "a replica has died");
    let mut tenants = replica.store.tenants_of(dead).await?;
    tenants.push(DEFAULT_TENANT.to_owned());
    for tenant in tenants {
        replica.note(audit_trail::gap_at(&tenant, dead, "unclean_stop"));
    }
    // A log that refuses its record must not keep the other tenants' rooms from a new owner.
    ensure!(replica.audit.commit(None, "").await, "cannot append to the audit log");
    Ok(replica.store.sign_out(dead).await?)
}

async fn adopt_orphans(replica: Arc<Replica>) -> Result<()> {
    for key in replica.store.orphans().await? {
        replica.find(&key).await.ok();
    }
    Ok(())
}
