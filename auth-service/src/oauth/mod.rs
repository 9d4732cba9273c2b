//! The OAuth 2.1 server that MCP clients expect, once for each tenant, and the sign-in behind it.

pub mod access_token;
mod authorize;
mod clients;
mod documents;
mod error;
mod grants;
mod logout;
mod metadata;
mod pending;
pub mod provider;
mod recheck;
mod register;
mod sign_in;
mod token;
mod visit;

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
use tabwire_platform::rate::PerMinute;
use tabwire_tenancy::{Directory, TenantContext};
use tabwire_web::Problem;
use tower_http::cors::{AllowHeaders, Any, CorsLayer};

use crate::{Core, fetch::Fetcher};

const MAX_BODY_BYTES: usize = 16 << 10;

struct Server {
    core: Arc<Core>,
    fetcher: Fetcher,
    /// By tenant and address, since anyone at all may call these routes.
    rate: PerMinute<(String, IpAddr)>,
}

type Shared = State<Arc<Server>>;
/// Puts advice into the body that a route's callers can read.
type Refuse = fn(String) -> Response;

pub fn routes(core: Arc<Core>, directory: &Arc<Directory>) -> anyhow::Result<Router> {
    let (fetcher, rate) =
        (Fetcher::new(&core.settings)?, PerMinute::new(core.settings.max_sign_ins_per_address));
    let server = Arc::new(Server { core, fetcher, rate });
    recheck::start(server.clone());
    let metadata = metadata::routes(server.core.settings.advertise_client_metadata);
    let limit = |refuse: Refuse| middleware::from_fn_with_state((server.clone(), refuse), limit_rate);
    // These routes use no cookie, so a client that runs in any web page may call them.
    let cors = CorsLayer::new()
        .allow_origin(Any)
        .allow_methods([Method::GET, Method::POST])
        .allow_headers(AllowHeaders::mirror_request());

    let for_browsers = Router::new()
        .route("/oauth/authorize", get(authorize::ask).post(authorize::decide))
        .route("/oauth/sign-in", get(sign_in::ask).post(sign_in::submit))
        .route("/oauth/callback", get(visit::callback))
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
    Ok(endpoints.merge(directory.resolve(metadata.route_layer(cors))))
}

async fn limit_rate(
    State((server, refuse)): State<(Arc<Server>, Refuse)>,
    site: TenantContext,
    request: Request,
    next: Next,
) -> Response {
    let Err(over) = server.rate.check(|| (site.name().to_owned(), site.address)) else {
        return next.run(request).await;
    };
    let seconds = over.retry_after_ms.div_ceil(1_000).max(1);
    let advice = format!(
        "The limit is {} sign-in requests a minute from one address (MAX_SIGN_INS_PER_ADDRESS). Try again in {seconds} s.",
        over.limit
    );
    ([(header::RETRY_AFTER, seconds.to_string())], refuse(advice)).into_response()
}

fn refuse_browser(advice: String) -> Response {
    Problem::new(StatusCode::TOO_MANY_REQUESTS, advice).into_response()
}

/// At any other body, a client that came to refresh would give up its tokens.
fn refuse_client(advice: String) -> Response {
    let body = Json(json!({"error": "temporarily_unavailable", "error_description": advice}));
    (StatusCode::TOO_MANY_REQUESTS, body).into_response()
}

/// The one resource that a tenant's tokens are for.
fn resource(site: &TenantContext) -> String {
    site.url("/mcp")
}

/// A client that names no resource means this tenant's, since it asked this tenant's endpoint.
fn names_own_resource(site: &TenantContext, given: &str) -> bool {
    given.is_empty()
        || url::Url::parse(given).is_ok_and(|url| url.as_str().trim_end_matches('/') == resource(site))
}
