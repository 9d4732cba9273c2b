//! Keeps a replica in step with the others: releases the rooms that were taken from it, reaps replicas that
//! have died, and adopts rooms that have no owner.

use std::{collections::HashMap, sync::Arc};

use anyhow::{Result, ensure};
use tabwire_ids::{ReplicaId, TenantId};
use tabwire_platform::{presence::lease, sql};
use tabwire_proto::DEFAULT_TENANT;
use tokio::time::{Instant, sleep};

use crate::{registry::Registry, services::Services};

/// The name under which replicas hold their leases.
pub const SERVICE: &str = "room-service";
/// A replica is dead once this many polls in a row find no lease, which is after the gateways have dropped it.
const MISSED_POLLS: u32 = 8;
/// An orphan is adopted when someone asks for it. The sweep adopts those that nobody asks for, so that they end.
const POLLS_PER_SWEEP: u32 = 10;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum DeploymentMode {
    /// There is no other replica, and so none to hand rooms to.
    Standalone,
    /// Each replica holds a lease under [`SERVICE`] and its own id.
    Cluster,
}

pub struct ClusterMonitor {
    registry: Arc<Registry>,
    mode: DeploymentMode,
    /// This replica's count of lost rooms, when it last checked its rooms.
    losses: Option<i64>,
    /// For each other replica, how many polls in a row have found no lease.
    missed_polls: HashMap<ReplicaId, u32>,
}

impl ClusterMonitor {
    /// Registers this replica. One that runs alone knows that every other has died.
    pub async fn join(registry: Arc<Registry>, mode: DeploymentMode) -> Result<Self> {
        let ownership = &registry.services.store.ownership;
        if mode == DeploymentMode::Standalone {
            for other in ownership.replicas().await?.keys().filter(|other| **other != ownership.replica) {
                reap_replica(&registry.services, other).await?;
            }
        }
        ownership.register().await?;
        Ok(Self { registry, mode, losses: Some(0), missed_polls: HashMap::new() })
    }

    pub async fn run(mut self) {
        for poll in 0_u32.. {
            if let Err(error) = sql::bounded(self.poll(poll.is_multiple_of(POLLS_PER_SWEEP))).await {
                tracing::debug!("cannot check on the other replicas: {error:#}");
            }
            sleep(lease::POLL_INTERVAL).await;
        }
    }

    async fn poll(&mut self, sweep: bool) -> Result<()> {
        let asked_at = Instant::now();
        let ownership = &self.registry.services.store.ownership;
        let mut replicas = ownership.replicas().await?;
        let losses = replicas.remove(&ownership.replica);
        if losses.is_none() {
            tracing::warn!("the other replicas took this one for dead; registering again");
            self.losses = None;
            return Ok(ownership.register().await?);
        }
        if losses != self.losses {
            self.release_lost_rooms().await?;
            self.losses = losses;
        }
        self.registry.services.ownership.confirm(asked_at);

        // These are slow, and the next poll must not wait for them.
        if sweep {
            self.registry.unclaimed.sweep();
            tokio::spawn(adopt_orphans(self.registry.clone()));
        }
        if self.mode == DeploymentMode::Cluster {
            for dead in self.find_dead(replicas.into_keys()).await? {
                let registry = self.registry.clone();
                tokio::spawn(async move { reap_replica(&registry.services, &dead).await });
            }
        }
        Ok(())
    }

    async fn release_lost_rooms(&self) -> Result<()> {
        let mut actors = self.registry.actors();
        actors.retain(|actor| actor.has_row());
        let owned = self.registry.services.store.ownership.own_rooms().await?;
        for lost in actors.iter().filter(|actor| owned.get(&actor.claim.key) != Some(&actor.claim.epoch)) {
            lost.release();
        }
        Ok(())
    }

    async fn find_dead(&mut self, others: impl Iterator<Item = ReplicaId>) -> Result<Vec<ReplicaId>> {
        // Taken first, so that a poll which fails starts every count again.
        let before = std::mem::take(&mut self.missed_polls);
        let alive = lease::members(&*self.registry.services.presence, SERVICE).await?;
        let missing = others.filter(|other| alive.iter().all(|member| member.id != other.as_str()));
        self.missed_polls =
            missing.map(|other| (other.clone(), before.get(&other).unwrap_or(&0) + 1)).collect();
        Ok(self.missed_polls.extract_if(|_, count| *count >= MISSED_POLLS).map(|(dead, _)| dead).collect())
    }
}

/// Records in the audit log that `dead` may have lost records, and makes its rooms orphans.
async fn reap_replica(services: &Services, dead: &ReplicaId) -> Result<()> {
    tracing::info!(replica = dead.as_str(), "a replica has died");
    let mut tenants = services.store.ownership.tenants_of(dead).await?;
    tenants.push(TenantId::new(DEFAULT_TENANT));
    for tenant in tenants {
        services.audit_gap(&tenant, dead, "unclean_stop");
    }
    // A log that refuses its record must not keep the other tenants' rooms from a new owner.
    ensure!(services.audit.flush().await, "cannot append to the audit log");
    Ok(services.store.ownership.deregister(dead).await?)
}

async fn adopt_orphans(registry: Arc<Registry>) -> Result<()> {
    for key in registry.services.store.ownership.orphans().await? {
        registry.find(&key).await.ok();
    }
    Ok(())
}
