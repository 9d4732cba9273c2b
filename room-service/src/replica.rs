//! The rooms that this process owns, and what they share.

use std::{
    collections::{BTreeSet, HashMap},
    sync::Arc,
};

use anyhow::{Result, ensure};
use parking_lot::RwLock;
use tabwire_platform::{clock::now_ms, presence::Presence};
use tabwire_proto::{
    DEFAULT_TENANT,
    link::{CloseCode, Hello},
};

use crate::{
    audit_trail::{self, AuditTrail},
    host::{Host, Socket},
    key::RoomKey,
    room::{Limits, Room},
    store::Store,
};

pub struct Replica {
    pub store: Store,
    pub presence: Arc<dyn Presence>,
    pub audit: Arc<AuditTrail>,
    pub limits: Limits,
    pub max_rooms: usize,
    pub rooms: RwLock<HashMap<RoomKey, Arc<Host>>>,
}

impl Replica {
    pub fn room(&self, tenant: &str, page_id: &str) -> Option<Arc<Host>> {
        self.rooms.read().get(&RoomKey::new(tenant, page_id)).cloned()
    }

    pub fn forget(&self, key: &RoomKey) {
        self.rooms.write().remove(key);
    }

    /// Links a page to the room that it resumes, or else to a new one.
    pub fn link(
        self: &Arc<Self>,
        tenant: &str,
        origin: String,
        mut hello: Hello,
        socket: &Socket,
    ) -> Option<Arc<Host>> {
        if let Some(host) = hello.resume.as_ref().and_then(|resume| self.room(tenant, &resume.page_id)) {
            match host.link(socket, hello, Some(&origin)) {
                Some(not_resumed) => hello = not_resumed,
                None => return Some(host),
            }
        }
        if self.rooms.read().len() >= self.max_rooms {
            socket.close(
                0,
                CloseCode::OverLimit,
                &format!("the relay is at its limit of {} pages (MAX_PAGES)", self.max_rooms),
            );
            return None;
        }
        let key = RoomKey::random(tenant);
        let room = Room::new(key.page_id.clone(), origin, self.limits, rand::make_rng(), now_ms());
        let host = Host::new(self.clone(), key.clone(), 1, room);
        self.rooms.write().insert(key, host.clone());
        host.link(socket, hello, None);
        host.start_timer();
        Some(host)
    }

    /// Takes over from every earlier process, and marks in the audit log where one of them died.
    pub async fn succeed_all(self: &Arc<Self>) -> Result<()> {
        let mut tenants = BTreeSet::from([DEFAULT_TENANT.to_owned()]);
        for owner in self.store.owners().await? {
            for (key, epoch, stored) in self.store.take_over(&owner).await? {
                tenants.insert(key.tenant.clone());
                let room =
                    Room::restore(key.page_id.clone(), stored, self.limits, rand::make_rng(), now_ms());
                let host = Host::new(self.clone(), key.clone(), epoch, room);
                self.rooms.write().insert(key, host.clone());
                host.start_timer();
            }
        }
        for dead in self.store.replicas().await? {
            for tenant in &tenants {
                let gap = audit_trail::gap(tenant, format!("gap_{dead}"), "unclean_stop");
                ensure!(self.audit.commit(Some(gap)).await, "cannot append to the audit log");
            }
            self.store.sign_out(&dead).await?;
        }
        Ok(self.store.sign_in().await?)
    }

    /// Answers every open call, and leaves no gap in the audit log.
    pub async fn stop(&self) -> Result<()> {
        let hosts: Vec<_> = self.rooms.read().values().cloned().collect();
        hosts.iter().for_each(|host| host.apply(Room::refuse_all));
        ensure!(self.audit.commit(None).await, "cannot append to the audit log");
        Ok(self.store.sign_out(&self.store.replica).await?)
    }
}
