//! The room service: owns rooms, with their pairing, roles and write queue.
//! It knows nothing of HTTP, MCP or tokens.
//!
//! [`room`] holds the logic and does no I/O. The rest is the shell around it.

mod audit_trail;
mod clients;
mod host;
mod key;
mod migrations;
mod oversight_api;
mod pages;
mod replica;
pub mod room;
mod store;

use std::{sync::Arc, time::Duration};

use anyhow::{Result, ensure};
use tabwire_platform::{grpc::Channel, presence::Presence, settings::Settings, sql::Pool};
use tabwire_proto::room::{
    oversight_server::OversightServer, page_links_server::PageLinksServer, rooms_server::RoomsServer,
};
use tabwire_tenancy::Directory;
use tokio_util::task::AbortOnDropHandle;
use tonic::service::Routes;

use crate::{
    clients::api::ClientApi,
    replica::{Replica, fleet::Fleet},
    room::Room,
    store::Store,
};

/// The name under which replicas hold their leases.
pub const SERVICE: &str = "room-service";
const LAST_COMMIT_WAIT: Duration = Duration::from_secs(2);

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Company {
    /// There is no other replica, and so none to hand rooms to.
    Alone,
    /// Each replica holds a lease under [`SERVICE`] and its own id.
    Fleet,
}

pub struct RoomService {
    pub routes: Routes,
    replica: Arc<Replica>,
    company: Company,
    fleet: AbortOnDropHandle<()>,
}

impl RoomService {
    /// `id` must be new at each start.
    pub async fn start(
        settings: &Settings,
        id: String,
        company: Company,
        pool: Pool,
        presence: Arc<dyn Presence>,
        directory: Arc<Directory>,
        audit: Channel,
    ) -> Result<Self> {
        let replica = Replica::new(settings, Store::open(pool, id).await?, presence, directory, audit);
        tokio::spawn(replica.clone().follow_tenants());
        tokio::spawn(replica.clone().follow_freshness());
        tokio::spawn(replica.clone().follow_clock());
        let fleet = Fleet::new(replica.clone());
        if company == Company::Alone {
            fleet.bury_all().await?;
        }
        replica.store.sign_in().await?;
        let fleet = AbortOnDropHandle::new(tokio::spawn(fleet.run(company == Company::Fleet)));
        let clients = RoomsServer::new(ClientApi::new(replica.clone(), settings.max_calls_per_minute));
        let routes = Routes::new(clients)
            .add_service(PageLinksServer::from_arc(replica.clone()))
            .add_service(OversightServer::from_arc(replica.clone()));
        Ok(Self { routes, replica, company, fleet })
    }

    /// For when presence has lost the codes that the pages show.
    pub fn rotate_codes(&self) {
        self.replica.hosts().iter().for_each(|host| drop(host.apply(Room::rotate_code)));
    }

    /// Hands every room over, or else answers every open call, and leaves the audit log whole.
    pub async fn stop(self) -> Result<()> {
        let Self { replica, company, fleet, .. } = self;
        replica.leaving.cancel();
        let release = async |host: Arc<host::Host>| {
            if company == Company::Alone {
                host.apply(Room::refuse_all).ok();
            }
            host.wait_for(LAST_COMMIT_WAIT, |room| room.is_all_stored().then_some(())).await.ok();
            if company == Company::Fleet && host.release() {
                replica.note(audit_trail::gap_at(&host.key.tenant, &replica.store.replica, "handed_over"));
            }
        };
        futures::future::join_all(replica.hosts().into_iter().map(release)).await;
        drop(fleet);
        ensure!(replica.audit.commit(None, "").await, "cannot append to the audit log");
        Ok(replica.store.sign_out(&replica.store.replica).await?)
    }
}
