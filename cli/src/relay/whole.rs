//! All five services in one process.

use std::{path::PathBuf, sync::Arc, time::Duration};

use anyhow::Result;
use axum::Router;
use tabwire_page_gateway::PageGateway;
use tabwire_platform::{
    grpc::{Peers, in_process},
    http::Server,
    presence::Presence,
    random,
    settings::Settings,
    sql::Pool,
};
use tabwire_room_service::{Company, RoomService};

/// For the last answers to reach their clients.
const LAST_ANSWERS: Duration = Duration::from_secs(1);

pub struct Whole {
    pub routes: Router,
    rooms: RoomService,
    pages: Arc<PageGateway>,
}

impl Whole {
    pub async fn start(
        settings: &Settings,
        pool: Pool,
        presence: Arc<dyn Presence>,
        owner_token_file: Option<PathBuf>,
    ) -> Result<Self> {
        let audit = in_process(tabwire_audit_service::start(pool.clone()).await?);
        let config =
            tabwire_auth_service::Config { page_origins: settings.allowed_origins.clone(), owner_token_file };
        let auth = in_process(tabwire_auth_service::start(pool.clone(), config).await?);
        let id = random::id("", 12);
        let rooms =
            RoomService::start(settings, id.clone(), Company::Alone, pool, presence.clone(), audit).await?;
        let owners = Peers::only(id, in_process(rooms.routes.clone()));
        let pages = PageGateway::start(settings, auth.clone(), owners.clone()).await;
        let mcp = tabwire_gateway_mcp::start(settings, auth, owners, presence).await;
        Ok(Self { routes: mcp.merge(pages.routes()), rooms, pages })
    }

    /// Calls that are still open after `patience` are refused.
    pub async fn stop(self, server: Server, patience: Duration) -> Result<()> {
        let mut closed = tokio::spawn(server.stop(patience + LAST_ANSWERS));
        let in_time = tokio::time::timeout(patience, &mut closed).await.is_ok();
        let stopped = self.rooms.stop().await;
        self.pages.drain(Duration::ZERO).await;
        if !in_time {
            closed.await?;
        }
        stopped
    }
}
