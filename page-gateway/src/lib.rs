//! The page gateway: holds the tabs' WebSockets, checks origin, size and rate, and forwards frames.
//! It knows nothing of MCP or roles.

mod admission;
mod frame;
mod page_stream;
mod socket;
mod token;
mod uplink;
mod web_socket;

use std::{sync::Arc, time::Duration};

use axum::{
    Extension, Router,
    body::Body,
    extract::{Request, State},
    http::{HeaderValue, StatusCode, header::SEC_WEBSOCKET_PROTOCOL},
    response::Response,
    routing::get,
};
use hyper_util::rt::TokioIo;
use tabwire_platform::{
    grpc::{Channel, Mux, Peers},
    http::UnauthenticatedConnection,
    origin::Origin,
    rate::PerMinute,
    settings::Settings,
};
use tabwire_tenancy::{Directory, TenantContext};
use tokio::sync::{Semaphore, watch};
use tokio_util::task::TaskTracker;
use tungstenite::handshake::server::create_response_with_body;

use crate::{admission::Refusal, page_stream::PageStream, web_socket::WebSocket};

/// A browser hides the answer to a refused handshake, so a page that names this protocol is told in a close frame.
const ADAPTER_PROTOCOL: &str = "tabwire";
/// Not counting the answers to calls.
const MAX_FRAMES_PER_MINUTE: u32 = 600;

pub struct PageGateway {
    directory: Arc<Directory>,
    auth: Channel,
    /// Without one, no phone can reach the relay, and a link to `/pair` is of no use.
    public_url: Option<Origin>,
    rooms: Arc<Mux<PageStream>>,
    max_pages: usize,
    /// A socket takes one at its first Hello.
    page_places: Arc<Semaphore>,
    sockets: TaskTracker,
    /// By socket.
    frame_rate: PerMinute<u64>,
    /// Set when the gateway stops, to the time over which its tabs should move.
    draining: watch::Sender<Option<Duration>>,
}

impl PageGateway {
    /// Returns once a room service can be reached.
    pub async fn start(
        settings: &Settings,
        directory: &Arc<Directory>,
        auth: Channel,
        rooms: Peers,
    ) -> Arc<Self> {
        let max_pages = settings.max_pages.get() as usize;
        Arc::new(Self {
            directory: directory.clone(),
            auth,
            public_url: settings.public_url.clone(),
            rooms: page_stream::connect(rooms).await,
            max_pages,
            page_places: Arc::new(Semaphore::new(max_pages)),
            sockets: TaskTracker::new(),
            frame_rate: PerMinute::new(MAX_FRAMES_PER_MINUTE),
            draining: watch::Sender::new(None),
        })
    }

    pub fn routes(self: &Arc<Self>) -> Router {
        self.directory.serve(Router::new().route("/page", get(upgrade)).with_state(self.clone()))
    }

    /// Closes each socket at a random moment within `period`, so that the tabs do not all dial at once.
    pub async fn drain(&self, period: Duration) {
        self.draining.send_replace(Some(period));
        self.sockets.close();
        self.sockets.wait().await;
    }
}

async fn upgrade(
    State(gateway): State<Arc<PageGateway>>,
    site: TenantContext,
    unauthenticated: Option<Extension<UnauthenticatedConnection>>,
    request: Request,
) -> Result<Response, Refusal> {
    let not_a_socket = "This is the WebSocket that a page's adapter dials. MCP clients use /mcp.\n";
    let mut response = create_response_with_body(&request, Body::empty)
        .map_err(|_| (StatusCode::BAD_REQUEST, not_a_socket.to_owned()))?;
    let admitted = gateway.admit(&site, request.headers());
    let protocols = request.headers().get_all(SEC_WEBSOCKET_PROTOCOL).iter().flat_map(HeaderValue::to_str);
    if protocols.flat_map(|list| list.split(',')).any(|name| name.trim() == ADAPTER_PROTOCOL) {
        response.headers_mut().insert(SEC_WEBSOCKET_PROTOCOL, HeaderValue::from_static(ADAPTER_PROTOCOL));
    } else if let Err(refusal) = admitted {
        return Err(refusal);
    }
    let (upgraded, unauthenticated) =
        (hyper::upgrade::on(request), unauthenticated.map(|Extension(unauthenticated)| unauthenticated));
    tokio::spawn(async move {
        let Ok(socket) = upgraded.await.map(TokioIo::new).map(WebSocket::new) else { return };
        match admitted {
            // A task of its own, since this one would keep the room that the handshake needed.
            Ok(origin) => drop(gateway.sockets.spawn(socket::serve(
                gateway.clone(),
                socket,
                unauthenticated,
                site,
                origin,
            ))),
            Err(refusal) => socket::turn_away(socket, unauthenticated, refusal).await,
        }
    });
    Ok(response)
}
