//! The two web pages at which a person asks for a seat.

mod invite;
mod pair;
mod seat;

use std::sync::Arc;

use axum::{Router, routing::get};

use crate::services::Services;

pub fn routes(services: Arc<Services>) -> Router {
    let routes = Router::new()
        .route("/pair", get(pair::show).post(pair::submit))
        .route(invite::ROUTE, get(invite::show).post(invite::submit));
    tabwire_web::protect(routes.with_state(services))
}
