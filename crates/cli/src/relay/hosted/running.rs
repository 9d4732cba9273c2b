//! A component that has started, and how it shuts down.

use std::{future::pending, sync::Arc, time::Duration};

use anyhow::Result;
use tabwire_page_gateway::PageGateway;
use tabwire_platform::{http::Server, presence::lease::Lease};
use tabwire_room_service::RoomService;
use tokio::time::sleep;

use crate::{home::Lock, relay::all_in_one::AllInOne};

/// Covers a call with the default deadline, and a pairing.
const DRAIN_TIMEOUT: Duration = Duration::from_secs(55);

pub enum Running {
    /// The lock is held with SQLite, and the lease with Redis.
    All(Box<AllInOne>, Server, Option<Lock>, Option<Lease>),
    /// The MCP gateway or the console.
    Http(Server),
    PageGateway(Arc<PageGateway>, Server),
    Rooms(RoomService, Lease),
    Auth(Lease, Server),
    Audit(Lease),
}

impl Running {
    /// Issues new pairing codes whenever the lease lapses, since Redis has then lost the codes too. Never returns.
    pub async fn watch_lease(&mut self) {
        let owner = match self {
            Self::Rooms(rooms, lease) => Some((&*rooms, lease)),
            Self::All(relay, _, _, Some(lease)) => Some((&relay.rooms, lease)),
            _ => None,
        };
        if let Some((rooms, lease)) = owner {
            while lease.lapses.changed().await.is_ok() {
                rooms.rotate_codes();
            }
        }
        pending().await
    }

    /// `delay` is how long a load balancer takes to see that this process is not ready.
    pub async fn drain(self, delay: Duration) -> Result<()> {
        match self {
            Self::All(relay, server, _lock, _lease) => relay.stop(server, delay).await?,
            Self::Http(server) => {
                sleep(delay).await;
                server.stop(DRAIN_TIMEOUT).await;
            }
            Self::PageGateway(pages, server) => {
                sleep(delay).await;
                tokio::join!(server.stop(delay), pages.drain(delay));
            }
            Self::Rooms(rooms, lease) => {
                lease.drain().await;
                rooms.stop().await?;
            }
            Self::Auth(lease, server) => {
                sleep(delay).await;
                tokio::join!(lease.drain(), server.stop(DRAIN_TIMEOUT));
            }
            Self::Audit(lease) => lease.drain().await,
        }
        Ok(())
    }
}
