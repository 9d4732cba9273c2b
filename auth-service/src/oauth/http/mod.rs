//! The HTTP endpoints.

mod authorize;
mod callback;
mod identify;
mod login;
mod logout;
mod metadata;
mod next;
mod pages;
mod pending;
mod register;
mod request;
mod session;
mod sign_in;
mod token;

use std::{net::IpAddr, sync::Arc};

use axum::{
    Json, Router,
    extract::{DefaultBodyLimit, Request, State},
    http::{Method, StatusCode, header},
    middleware::{self, Next},
    response::{IntoResponse as _, Response},
    routing::{get, post},
};
use serde_json::json;
use tabwire_ids::TenantId;
use tabwire_platform::{rate::PerMinute, settings::Settings};
use tabwire_tenancy::{Directory, TenantContext};
use tabwire_web::Problem;
use tower_http::cors::{AllowHeaders, Any, CorsLayer};

use super::server::OAuthServer;

const MAX_BODY_BYTES: usize = 16 << 10;

/// By tenant and address, since these routes need no authentication.
type RateLimit = Arc<PerMinute<(TenantId, IpAddr)>>;
/// Takes the limit and the seconds to wait, and gives the kind of body that a route's callers can read.
type Refuse = fn(u32, u32) -> Response;

pub fn routes(server: OAuthServer, settings: &Settings, directory: &Arc<Directory>) -> Router {
    let server = Arc::new(server);
    let rate: RateLimit = Arc::new(PerMinute::new(settings.max_sign_ins_per_address));
    let limit = |refuse: Refuse| middleware::from_fn_with_state((rate.clone(), refuse), limit_rate);
    // These routes use no cookie, so a client that runs in any web page may call them.
    let cors = CorsLayer::new()
        .allow_origin(Any)
        .allow_methods([Method::GET, Method::POST])
        .allow_headers(AllowHeaders::mirror_request());

    let for_browsers = Router::new()
        .route("/oauth/authorize", get(authorize::show).post(authorize::submit))
        .route("/oauth/sign-in", get(sign_in::show).post(sign_in::submit))
        .route("/oauth/callback", get(callback::callback))
        .route(login::ROUTE, get(login::answer))
        .route("/oauth/sign-out", post(sign_in::sign_out))
        .route_layer(limit(refuse_browser))
        .with_state(server.clone());
    let for_clients = Router::new()
        .route("/oauth/register", post(register::register))
        .route("/oauth/token", post(token::exchange))
        .route("/oauth/revoke", post(token::revoke))
        .route("/oauth/backchannel-logout", post(logout::log_out))
        .route_layer((cors.clone(), limit(refuse_client), DefaultBodyLimit::max(MAX_BODY_BYTES)))
        .with_state(server);
    let endpoints = directory.serve(tabwire_web::protect(for_browsers).merge(for_clients));
    let metadata = metadata::routes(settings.advertise_client_metadata).route_layer(cors);
    endpoints.merge(directory.resolve(metadata))
}

async fn limit_rate(
    State((rate, refuse)): State<(RateLimit, Refuse)>,
    context: TenantContext,
    request: Request,
    next: Next,
) -> Response {
    let Err(over) = rate.check(|| (TenantId::new(context.name()), context.address)) else {
        return next.run(request).await;
    };
    let seconds = over.retry_after_ms.div_ceil(1_000).max(1);
    ([(header::RETRY_AFTER, seconds.to_string())], refuse(over.limit, seconds)).into_response()
}

fn refuse_browser(limit: u32, seconds: u32) -> Response {
    let advice =
        format!("The limit is {limit} sign-in requests a minute from one address. Try again in {seconds} s.");
    Problem::new(StatusCode::TOO_MANY_REQUESTS, advice).into_response()
}

/// At any other body, a client that came to refresh would give up its tokens.
fn refuse_client(limit: u32, seconds: u32) -> Response {
    let advice = format!(
        "The limit is {limit} sign-in requests a minute from one address (MAX_SIGN_INS_PER_ADDRESS). Try again in {seconds} s."
    );
    let body = Json(json!({"error": "temporarily_unavailable", "error_description": advice}));
    (StatusCode::TOO_MANY_REQUESTS, body).into_response()
}
