//! Health on the serving port. A cloud's load balancer probes there, with the replica's address as `Host`.

use std::net::IpAddr;

use axum::{
    Router,
    extract::{Request, State},
    http::{Method, header::HOST, uri::Authority},
    middleware::{self, Next},
    response::IntoResponse as _,
};

use crate::operations::{READY_PATH, Readiness, report};

/// Answers ahead of `routes` and their check of `Host`. All that it reveals is whether the replica is ready.
pub fn with_probes(routes: Router, readiness: Readiness) -> Router {
    let answer = async |State(readiness): State<Readiness>, request: Request, next: Next| {
        if is_probe(&request) { report(&readiness).into_response() } else { next.run(request).await }
    };
    routes.layer(middleware::from_fn_with_state(readiness, answer))
}

/// Unless they are told otherwise, load balancers ask for `/`.
fn is_probe(request: &Request) -> bool {
    let address = || {
        let host = Authority::try_from(request.headers().get(HOST)?.as_bytes()).ok()?;
        host.host().trim_matches(['[', ']']).parse::<IpAddr>().ok()
    };
    matches!(*request.method(), Method::GET | Method::HEAD)
        && match request.uri().path() {
            "/" => address().is_some(),
            path => path == READY_PATH,
        }
}
