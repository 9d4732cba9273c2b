//! The three gRPC services. They convert requests to the core's types, and find each one's room.

mod call_stream;
mod opening;
mod oversight;
mod page_links;
mod page_list;
mod pairing;
mod request;
mod rooms;

use std::sync::Arc;

use tabwire_platform::settings::Settings;
use tabwire_proto::room::{
    oversight_server::OversightServer, page_links_server::PageLinksServer, rooms_server::RoomsServer,
};
use tonic::service::Routes;

use self::{oversight::OversightApi, page_links::PageLinksApi, rooms::RoomsApi};
use crate::registry::Registry;

pub fn routes(registry: &Arc<Registry>, settings: &Settings) -> Routes {
    Routes::new(RoomsServer::new(RoomsApi::new(registry.clone(), settings.max_calls_per_minute)))
        .add_service(PageLinksServer::new(PageLinksApi(registry.clone())))
        .add_service(OversightServer::new(OversightApi(registry.clone())))
}
