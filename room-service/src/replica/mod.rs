//! The rooms that this process owns, and how it comes by them.

pub mod fleet;
pub mod recency;
pub mod tenant_rules;

use std::{
    collections::HashMap,
    fmt::Display,
    hash::{BuildHasher as _, RandomState},
    sync::Arc,
    time::Duration,
};

use parking_lot::RwLock;
use tabwire_platform::{clock::Jumps, grpc::Channel, presence::Presence, settings::Settings};
use tabwire_proto::{audit::Record, auth::TenantState, room::Redirect};
use tabwire_tenancy::Directory;
use tokio::{sync::Mutex, time::timeout};
use tokio_util::sync::CancellationToken;

use crate::{
    audit_trail::{self, AuditTrail},
    host::Host,
    key::{RoomKey, is_page_id},
    pages::unclaimed::Unclaimed,
    replica::recency::Recency,
    room::{Limits, Room},
    store::{self, Owner, Store},
};

/// A few of [`fleet`]'s polls.
const OWNERSHIP_LASTS: Duration = Duration::from_secs(2);
const TAKEOVERS_AT_ONCE: usize = 256;
/// By then whoever asked has given up.
const TURN_WAIT: Duration = Duration::from_secs(12);

/// `None` is a room that does not exist.
pub type Found = Result<Option<Arc<Host>>, Redirect>;

pub struct Replica {
    pub store: Store,
    pub presence: Arc<dyn Presence>,
    pub audit: Arc<AuditTrail>,
    /// When the database last showed that no room in memory has been taken over.
    pub ownership: Recency,
    /// Once cancelled, the replica takes on no more rooms.
    pub leaving: CancellationToken,
    pub directory: Arc<Directory>,
    pub limits: Limits,
    pub max_rooms: usize,
    pub unclaimed: Unclaimed,
    rooms: RwLock<HashMap<RoomKey, Arc<Host>>>,
    /// A room's key picks one, so that no room is taken over twice at once, and a crowd of tabs
    /// does not fill the queue for the database with look-ups.
    takeovers: ([Mutex<()>; TAKEOVERS_AT_ONCE], RandomState),
}

impl Replica {
    pub fn new(
        settings: &Settings,
        store: Store,
        presence: Arc<dyn Presence>,
        directory: Arc<Directory>,
        audit: Channel,
    ) -> Arc<Self> {
        Arc::new(Self {
            store,
            presence,
            audit: AuditTrail::start(audit),
            ownership: Recency::new(OWNERSHIP_LASTS),
            leaving: CancellationToken::new(),
            limits: Limits {
                users: settings.max_users_per_page.get() as usize,
                watchers: settings.max_observers_per_page,
                image_bytes: settings.max_image_bytes,
                first_class_tools: settings.first_class_tools,
                queue_depth: settings.max_queue_depth.get() as usize,
                attachment_idle_ms: u64::from(settings.attachment_idle_minutes.get()) * 60_000,
            },
            max_rooms: settings.max_pages.get() as usize,
            directory,
            unclaimed: Unclaimed::new(settings.max_pages_per_address),
            rooms: RwLock::default(),
            takeovers: (std::array::from_fn(|_| Mutex::new(())), RandomState::new()),
        })
    }

    pub fn hosts(&self) -> Vec<Arc<Host>> {
        self.rooms.read().values().cloned().collect()
    }

    /// Never ends. What is stored goes by the system's clock, so it is out of date when that jumps.
    pub async fn follow_clock(self: Arc<Self>) {
        let mut jumps = Jumps::from_now();
        loop {
            jumps.next_ms().await;
            self.hosts().iter().for_each(|host| drop(host.apply(Room::store_again)));
        }
    }

    /// Appends a record that no room has made.
    pub fn note(&self, record: Record) {
        match self.directory.get(&record.tenant) {
            Some(tenant) if tenant.view.state() == TenantState::Deleted => {}
            Some(tenant) => self.audit.note(Record { generation: tenant.view.generation, ..record }),
            None => self.audit.note(record),
        }
    }

    pub fn room_count(&self) -> usize {
        self.rooms.read().len()
    }

    /// A room that can be answered for from memory.
    pub fn at_hand(&self, key: &RoomKey) -> Option<Arc<Host>> {
        self.in_memory(key).filter(|host| host.is_current())
    }

    pub fn forget(&self, host: &Host) {
        let mut rooms = self.rooms.write();
        if rooms.get(&host.key).is_some_and(|known| known.epoch == host.epoch) {
            rooms.remove(&host.key);
        }
        metrics::gauge!("tabwire_rooms").set(rooms.len() as f64);
    }

    /// Finds a room, and takes it over if it has no owner.
    pub async fn find(self: &Arc<Self>, key: &RoomKey) -> Found {
        match self.find_or_take(key, |_| false).await? {
            Some(host) if !host.is_current() => Err(Redirect::default()),
            found => Ok(found),
        }
    }

    pub fn in_memory(&self, key: &RoomKey) -> Option<Arc<Host>> {
        self.rooms.read().get(key).cloned()
    }

    pub async fn find_or_take(self: &Arc<Self>, key: &RoomKey, is_lost: impl Fn(&Owner) -> bool) -> Found {
        if !is_page_id(&key.page_id) {
            return Ok(None);
        }
        if let Some(host) = self.in_memory(key) {
            return Ok(Some(host));
        }
        let (locks, hasher) = &self.takeovers;
        let turn = locks[hasher.hash_one(key) as usize % TAKEOVERS_AT_ONCE].lock();
        let _turn = timeout(TURN_WAIT, turn).await.map_err(unknown)?;
        if let Some(host) = self.in_memory(key) {
            return Ok(Some(host));
        }
        let Some(owner) = self.store.owner_of(key).await.map_err(unknown)? else { return Ok(None) };
        let is_anothers = owner.is_signed_in && owner.replica != self.store.replica;
        if is_anothers && !is_lost(&owner) {
            return Err(Redirect { replica: owner.replica, delivered: false });
        }
        if self.leaving.is_cancelled() {
            return Err(Redirect::default());
        }
        let (epoch, stored) =
            self.store.take_over(key, &owner).await.map_err(unknown)?.ok_or_else(Redirect::default)?;
        if is_anothers {
            self.note(audit_trail::gap_at(&key.tenant, &owner.replica, "unclean_takeover"));
        }
        let from = if is_anothers { "unreachable" } else { "nobody" };
        metrics::counter!("tabwire_room_takeovers_total", "from" => from).increment(1);
        let written = store::as_written(&stored);
        let room = |key, now| Room::restore(key, stored, self.limits, rand::make_rng(), now);
        Ok(Some(self.start(self.keep(Host::new(
            self.clone(),
            key.clone(),
            epoch,
            owner.generation,
            room,
            Some(written),
        ))?)))
    }

    pub fn keep(&self, host: Arc<Host>) -> Result<Arc<Host>, Redirect> {
        let mut rooms = self.rooms.write();
        if self.leaving.is_cancelled() {
            return Err(Redirect::default());
        }
        rooms.insert(host.key.clone(), host.clone());
        metrics::gauge!("tabwire_rooms").set(rooms.len() as f64);
        Ok(host)
    }

    /// For a room that is kept already, so that a change to its tenant finds it or is found by it.
    pub fn start(&self, host: Arc<Host>) -> Arc<Host> {
        self.directory.get(&host.key.tenant).inspect(|tenant| tenant_rules::enforce(&host, tenant));
        host.start_timer();
        host
    }
}

fn unknown(error: impl Display) -> Redirect {
    tracing::debug!("cannot find a room's owner: {error}");
    Redirect::default()
}
