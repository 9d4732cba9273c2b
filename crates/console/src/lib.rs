//! The console: web pages for a tenant's administrators. It is a gRPC client, and stores nothing.

mod access;
mod adapter;
mod admin;
mod audit;
mod draft;
mod failure;
mod layout;
mod listing;
mod members;
mod notice;
mod origins;
mod overview;
mod pages;
mod people;
mod report;
mod section;
mod tokens;
mod view;

use std::sync::Arc;

use axum::{
    Router, middleware,
    routing::{get, post},
};
use tabwire_platform::grpc::{Channel, Peers};
use tabwire_tenancy::Directory;

pub use crate::adapter::Adapter;
use crate::{admin::Services, failure::Failure};

pub fn routes(
    directory: &Arc<Directory>,
    auth: Channel,
    audit: Channel,
    rooms: Peers,
    adapter: Adapter,
) -> Router {
    let services = Services { auth, audit, rooms, adapter };
    // Where a route takes both methods, GET asks for confirmation and POST acts.
    let routes = Router::new()
        .route("/console", get(overview::show))
        .route("/console/", get(overview::show))
        .route(overview::DOWNLOAD, get(overview::download))
        .route("/console/pages", get(pages::list))
        .route("/console/pages/end", get(pages::confirm_end).post(pages::end))
        .route("/console/origins", get(origins::list).post(origins::add))
        .route("/console/origins/remove", get(origins::confirm_removal).post(origins::remove))
        .route("/console/members", get(members::index).post(members::add))
        .route("/console/members/role", post(members::set_role))
        .route("/console/members/edit", get(members::edit::show).post(members::edit::save))
        .route("/console/members/removed", get(members::removed::list).post(members::removed::restore))
        .route("/console/members/remove", get(members::confirm_removal).post(members::remove))
        .route("/console/tokens", get(tokens::list).post(tokens::create))
        .route("/console/tokens/revoke", get(tokens::confirm_revocation).post(tokens::revoke))
        .route("/console/audit", get(audit::show))
        .route("/console/audit/export", get(audit::export))
        .route("/console/audit/checkpoint", post(audit::checkpoint))
        .route("/console/audit/verify", post(audit::verify))
        .route("/console/{*unknown}", get(async || Failure::not_found("The console has no such page.")))
        .route_layer(middleware::from_fn_with_state(services, access::require_admin));
    directory.serve(tabwire_web::protect(routes))
}
