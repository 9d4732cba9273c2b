//! The two web pages at which a person asks for a seat. Each form is answered with a redirect, so Back and a reload
//! only ever show how things stand.

mod invite;
mod note;
mod pair;
mod seat;
mod visit;
mod words;

use std::sync::Arc;

use axum::{Router, routing::get};

use self::visit::{INVITE_ROUTE, PAIR_ROUTE};
use crate::services::Services;

pub fn routes(services: Arc<Services>) -> Router {
    let routes = Router::new()
        .route(PAIR_ROUTE, get(pair::show).post(pair::submit))
        .route(INVITE_ROUTE, get(invite::show).post(invite::submit));
    tabwire_web::protect(routes.with_state(services))
}
