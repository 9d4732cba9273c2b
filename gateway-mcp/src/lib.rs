//! The MCP gateway: speaks MCP, authenticates each request, and labels what pages wrote.
//! It decides no role, knows nothing of queues or WebSockets, and keeps nothing that another replica needs.
//!
//! A call goes down through `http`, `mcp`, `tools` and `room_client`, and no layer imports one above it.
//! On the way, `auth` says who is calling, `limits` whether they may call so much, and `text` words the
//! result. `pages` serves the two web pages at which a person joins a tab.

mod auth;
mod exchange;
mod http;
mod limits;
mod mcp;
mod pages;
mod room_client;
mod signals;
mod sse;
mod text;
pub mod tools;

use std::sync::Arc;

use axum::Router;
use tabwire_platform::{
    grpc::{Channel, Peers},
    presence::Presence,
    rate::SharedRate,
    settings::Settings,
};
use tabwire_tenancy::Directory;

use crate::{
    auth::Authenticator,
    limits::{GuessLimit, Quotas},
    mcp::{Handler, Notifier},
    room_client::{RoomClient, Watches},
    signals::Signals,
    tools::{FirstClassTools, ToolRunner},
};
pub use crate::{
    mcp::resources,
    text::render::{error as tool_error, refused as tool_refusal},
    tools::integers,
};

/// Returns each tenant's `/mcp`, `/g/mcp`, `/pair` and `/i`, once the auth service and a room service can be reached.
pub async fn start(
    settings: &Settings,
    directory: &Arc<Directory>,
    auth_service: Channel,
    room_services: Peers,
    presence: Arc<dyn Presence>,
) -> Router {
    let rates = SharedRate::start(presence.clone(), "rates");
    let token_guesses = GuessLimit::new(rates.clone(), "address", settings.max_sign_ins_per_address);
    let invite_guesses = GuessLimit::new(rates.clone(), "invites", settings.max_sign_ins_per_address);
    let quotas = Arc::new(Quotas::new(rates, settings.max_requests_per_user));

    let rooms = Arc::new(RoomClient::connect(room_services).await);
    let watches = Watches::new(rooms.clone());
    let signals = Signals::start(presence);
    let auth =
        Authenticator::start(directory.clone(), auth_service.clone(), rooms.clone(), token_guesses).await;

    let first_class = FirstClassTools::new(settings.first_class_tools, rooms.clone());
    let tools = ToolRunner::new(
        auth.clone(),
        quotas.clone(),
        rooms.clone(),
        watches.clone(),
        signals.clone(),
        first_class.clone(),
    );
    let notifier = Notifier::start(auth.clone(), watches, signals.clone(), first_class.clone());
    let handler =
        Handler::new(auth.clone(), quotas.clone(), rooms.clone(), tools, first_class, notifier.clone());

    let endpoints = http::routes(settings, auth, handler, notifier, signals);
    let pages = pages::routes(auth_service, rooms, quotas, invite_guesses);
    directory.serve(endpoints.merge(pages))
}
