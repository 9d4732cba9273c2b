//! The MCP gateway: speaks MCP, admits each request, and labels what pages wrote.
//! It decides no role, knows nothing of queues or WebSockets, and keeps nothing that another replica needs.
//!
//! A call goes through `http`, `admit`, `mcp`, `call` and `rooms`, and its answer through `text`.

mod admit;
mod call;
mod http;
mod join;
mod mcp;
mod notices;
mod rooms;
mod text;

use std::sync::Arc;

use axum::Router;
use tabwire_platform::{
    grpc::{Channel, Peers},
    origin::AllowedOrigins,
    presence::Presence,
    rate::SharedRate,
    settings::Settings,
};
use tabwire_tenancy::Directory;

use crate::{
    admit::{
        agents::Agents,
        quota::Quotas,
        session::Sessions,
        tokens::{Failures, Tokens},
    },
    http::{capacity::Capacity, endpoint},
    join::{invite_page, pair_page},
    notices::{OpenStreams, list_changes, signals::Signals},
    rooms::{Rooms, watches::Watches},
};
pub use crate::{
    call::integers,
    mcp::{resources, tools},
    text::render::{error as tool_error, refused as tool_refusal},
};

struct Gateway {
    allowed_origins: AllowedOrigins,
    auth: Channel,
    tokens: Tokens,
    sessions: Arc<Sessions>,
    capacity: Arc<Capacity>,
    quotas: Quotas,
    rooms: Arc<Rooms>,
    agents: Agents,
    signals: Arc<Signals>,
    watches: Arc<Watches>,
    streams: OpenStreams,
    first_class_tools: bool,
}

/// Returns each tenant's `/mcp`, `/g/mcp`, `/pair` and `/i`, once the auth service and a room service can be reached.
pub async fn start(
    settings: &Settings,
    directory: &Arc<Directory>,
    auth: Channel,
    rooms: Peers,
    presence: Arc<dyn Presence>,
) -> Router {
    let rates = SharedRate::start(presence.clone(), "rates");
    let failures = Failures { rates: rates.clone(), per_address: settings.max_sign_ins_per_address };
    let (rooms, signals) = (Arc::new(Rooms::connect(rooms).await), Signals::start(presence));
    if settings.first_class_tools {
        list_changes::follow_rooms(signals.clone());
    }
    let gateway = Arc::new(Gateway {
        allowed_origins: settings.mcp_allowed_origins.clone(),
        sessions: Sessions::follow(auth.clone(), directory.keys_revision()).await,
        tokens: Tokens {
            auth: auth.clone(),
            directory: directory.clone(),
            failures: failures.clone(),
            verified: Default::default(),
        },
        auth,
        capacity: Capacity::new(settings.max_requests_at_once.get() as usize),
        quotas: Quotas::new(rates, settings.max_requests_per_user),
        agents: Agents::new(rooms.clone(), failures),
        watches: Watches::new(rooms.clone()),
        rooms,
        signals,
        streams: OpenStreams::default(),
        first_class_tools: settings.first_class_tools,
    });
    directory.serve(
        endpoint::routes(gateway.clone())
            .merge(pair_page::routes(gateway.clone()))
            .merge(invite_page::routes(gateway)),
    )
}
