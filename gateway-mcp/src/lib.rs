//! The MCP gateway: speaks MCP, admits each request, and labels what pages wrote.
//! It knows nothing of roles, queues or WebSockets, and keeps nothing that another replica needs.

mod arguments;
mod calls;
mod cancellations;
mod endpoint;
mod handler;
mod render;
mod rooms;
mod session;
mod tokens;
pub mod tools;
mod wording;

use std::sync::Arc;

use axum::Router;
use tabwire_platform::{
    grpc::{Link, Peers},
    origin::AllowedOrigins,
    presence::Presence,
    rate::PerMinute,
    settings::Settings,
};

pub use crate::render::error as tool_error;
use crate::{cancellations::Cancellations, rooms::Rooms, session::Sessions, tokens::Tokens};

struct Gateway {
    allowed_origins: AllowedOrigins,
    tokens: Arc<Tokens>,
    sessions: Sessions,
    cancellations: Arc<Cancellations>,
    /// By tenant and user.
    request_rate: PerMinute<[String; 2]>,
    rooms: Rooms,
}

/// Returns the `/mcp` route once the auth service and a room service can be reached.
pub async fn start(settings: &Settings, auth: Link, rooms: Peers, presence: Arc<dyn Presence>) -> Router {
    endpoint::routes(Arc::new(Gateway {
        allowed_origins: settings.mcp_allowed_origins.clone(),
        sessions: Sessions::load(&auth).await,
        tokens: Tokens::start(auth).await,
        cancellations: Cancellations::start(presence),
        request_rate: PerMinute::new(settings.max_requests_per_user),
        rooms: Rooms::connect(rooms).await,
    }))
}
