//! Keeps local mode local.

use axum::{
    extract::Request,
    http::{StatusCode, header::HOST},
    middleware::Next,
    response::{IntoResponse, Response},
};

use crate::origin::Origin;

const PROXY_HEADERS: [&str; 7] = [
    "forwarded",
    "via",
    "x-forwarded-for",
    "x-forwarded-host",
    "x-forwarded-proto",
    "x-real-ip",
    "cf-connecting-ip",
];

/// Refuses a request that came through a proxy, or under a name that only points here for now (DNS rebinding).
pub async fn loopback_only(request: Request, next: Next) -> Response {
    let headers = request.headers();
    let host = headers.get(HOST).and_then(|host| host.to_str().ok()).unwrap_or_default();
    let refusal = if !format!("http://{host}").parse().is_ok_and(|origin: Origin| origin.is_loopback()) {
        "This relay is in local mode, and the Host header is not this machine. Use localhost or 127.0.0.1.\n"
    } else if PROXY_HEADERS.iter().any(|name| headers.contains_key(*name)) {
        "This relay is in local mode, and refuses proxied requests. Connect to it directly.\n"
    } else {
        return next.run(request).await;
    };
    (StatusCode::FORBIDDEN, refusal).into_response()
}
