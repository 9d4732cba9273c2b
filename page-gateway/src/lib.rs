//! The page gateway: holds the tabs' WebSockets, checks origin, size and rate, and forwards frames.
//! It knows nothing of MCP or roles.

mod socket;
mod trunk;
mod uplink;

use std::{sync::Arc, time::Duration};

use axum::{
    Router,
    extract::{
        State,
        ws::{WebSocketUpgrade, rejection::WebSocketUpgradeRejection},
    },
    http::{HeaderMap, StatusCode, header::ORIGIN},
    response::Response,
    routing::get,
};
use tabwire_platform::{
    grpc::{Link, Mux, Peers},
    rate::PerMinute,
    settings::Settings,
};
use tabwire_proto::{
    DEFAULT_TENANT,
    auth::{CheckPageOriginRequest, auth_client::AuthClient},
};
use tokio::sync::watch;
use tokio_util::task::TaskTracker;

use crate::trunk::Trunk;

const MAX_FRAME_BYTES: usize = 2 << 20;
/// Not counting the answers to calls.
const MAX_FRAMES_PER_MINUTE: u32 = 600;
/// Most frames are small, and every socket has a buffer.
const READ_BUFFER_BYTES: usize = 2_048;

pub struct PageGateway {
    auth: Link,
    rooms: Arc<Mux<Trunk>>,
    max_sockets: usize,
    sockets: TaskTracker,
    /// By socket.
    frame_rate: PerMinute<u64>,
    /// Set when the gateway stops, to the time over which its tabs should move.
    draining: watch::Sender<Option<Duration>>,
}

type Refusal = (StatusCode, String);

impl PageGateway {
    /// Returns once a room service can be reached.
    pub async fn start(settings: &Settings, auth: Link, rooms: Peers) -> Arc<Self> {
        Arc::new(Self {
            auth,
            rooms: trunk::connect(rooms).await,
            max_sockets: settings.max_pages.get() as usize,
            sockets: TaskTracker::new(),
            frame_rate: PerMinute::new(MAX_FRAMES_PER_MINUTE),
            draining: watch::Sender::new(None),
        })
    }

    pub fn routes(self: &Arc<Self>) -> Router {
        Router::new().route("/page", get(upgrade)).with_state(self.clone())
    }

    /// Closes each socket at a random moment within `period`, so that the tabs do not all dial at once.
    pub async fn drain(&self, period: Duration) {
        self.draining.send_replace(Some(period));
        self.sockets.close();
        self.sockets.wait().await;
    }

    async fn admit(&self, tenant: &str, headers: &HeaderMap) -> Result<String, Refusal> {
        let origin = headers.get(ORIGIN).and_then(|origin| origin.to_str().ok()).unwrap_or_default();
        let request = CheckPageOriginRequest { tenant: tenant.into(), origin: origin.into() };
        let checked = AuthClient::new(self.auth.clone()).check_page_origin(request).await;
        let (status, cause) = match checked.map(|reply| reply.into_inner().allowed) {
            Err(_) => (
                StatusCode::SERVICE_UNAVAILABLE,
                "The relay cannot check origins just now. Try again.".into(),
            ),
            Ok(false) => {
                tracing::warn!(
                    "refused a page from the origin {origin:.100}, which is not in TABWIRE_ALLOWED_ORIGINS"
                );
                (
                    StatusCode::FORBIDDEN,
                    "This page's origin is not allowed. Add it to TABWIRE_ALLOWED_ORIGINS.".into(),
                )
            }
            Ok(true) if self.sockets.len() >= self.max_sockets => (
                StatusCode::SERVICE_UNAVAILABLE,
                format!("The relay is at its limit of {} pages (MAX_PAGES).", self.max_sockets),
            ),
            Ok(true) => return Ok(origin.to_owned()),
        };
        Err((status, cause + "\n"))
    }
}

async fn upgrade(
    State(gateway): State<Arc<PageGateway>>,
    headers: HeaderMap,
    upgrade: Result<WebSocketUpgrade, WebSocketUpgradeRejection>,
) -> Result<Response, Refusal> {
    let not_a_socket = "This is the WebSocket that a page's adapter dials. MCP clients use /mcp.\n";
    let upgrade = upgrade.map_err(|_| (StatusCode::BAD_REQUEST, not_a_socket.to_owned()))?;
    let origin = gateway.admit(DEFAULT_TENANT, &headers).await?;
    let upgrade = upgrade.read_buffer_size(READ_BUFFER_BYTES).write_buffer_size(0);
    let upgrade = upgrade.max_frame_size(MAX_FRAME_BYTES).max_message_size(MAX_FRAME_BYTES);
    let sockets = gateway.sockets.clone();
    Ok(upgrade.on_upgrade(move |socket| {
        sockets.track_future(socket::serve(gateway, socket, DEFAULT_TENANT, origin))
    }))
}
