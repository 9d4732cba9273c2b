//! The room service: owns rooms, with their pairing, roles and write queue.
//! It knows nothing of HTTP, MCP or tokens.
//!
//! [`room`] holds the logic and does no I/O. The rest is the shell around it.

mod audit_trail;
mod client_api;
mod host;
mod key;
mod page_api;
mod replica;
pub mod room;
mod store;

use std::sync::Arc;

use anyhow::Result;
use tabwire_platform::{
    grpc::Link,
    presence::Presence,
    random,
    settings::Settings,
    sql::{self, Pool},
};
use tabwire_proto::room::{page_links_server::PageLinksServer, rooms_server::RoomsServer};
use tonic::service::Routes;

use crate::{audit_trail::AuditTrail, client_api::ClientApi, replica::Replica, room::Limits, store::Store};

pub struct RoomService {
    pub routes: Routes,
    replica: Arc<Replica>,
}

impl RoomService {
    /// Starts as the only replica, and so takes over every stored room.
    pub async fn start(
        settings: &Settings,
        pool: Pool,
        presence: Arc<dyn Presence>,
        audit: Link,
    ) -> Result<Self> {
        migrate(&pool).await?;
        let replica = Arc::new(Replica {
            store: Store { pool, replica: random::id("", 12) },
            presence,
            audit: AuditTrail::start(audit),
            limits: Limits {
                users: settings.max_users_per_page.get() as usize,
                queue_depth: settings.max_queue_depth.get() as usize,
                attachment_idle_ms: u64::from(settings.attachment_idle_minutes.get()) * 60_000,
            },
            max_rooms: settings.max_pages.get() as usize,
            rooms: Default::default(),
        });
        replica.succeed_all().await?;
        let clients = RoomsServer::new(ClientApi::new(replica.clone(), settings.max_calls_per_minute));
        Ok(Self {
            routes: Routes::new(clients).add_service(PageLinksServer::from_arc(replica.clone())),
            replica,
        })
    }

    /// Call this once no new calls can arrive.
    pub async fn stop(&self) -> Result<()> {
        self.replica.stop().await
    }
}

async fn migrate(pool: &Pool) -> Result<()> {
    sql::migrate(pool, "room", sqlx::migrate!()).await
}
