//! How services reach each other: in one process, or over TCP with mutual TLS.

mod addressee;
pub mod certificate;
mod credentials;
mod mux;
mod outbox;
mod peers;
pub mod tcp;

use std::pin::Pin;

use axum::http::{Request, Response};
use futures::Stream;
use tonic::{Status, body::Body, service::Routes};
use tower::{ServiceExt, util::BoxCloneSyncService};

pub use self::{
    addressee::answering_as,
    credentials::Credentials,
    mux::{Lane, Mux, StreamMethod, Wire},
    outbox::{Outbox, Outgoing},
    peers::{Peer, Peers, lengthy},
};

/// The transport under a generated client. The client cannot tell where the service runs.
pub type Link = BoxCloneSyncService<Request<Body>, Response<Body>, Status>;

pub type ReplyStream<T> = Pin<Box<dyn Stream<Item = Result<T, Status>> + Send>>;

/// A link to services in this process. Messages are still encoded, as they would be on a socket.
pub fn in_process(routes: Routes) -> Link {
    Link::new(ServiceExt::<Request<Body>>::map_err(routes.prepare(), |never| match never {}))
}

/// Logs a failure and turns it into a status that tells the caller to try again.
pub fn unavailable(error: impl std::fmt::Display) -> Status {
    tracing::error!("{error:#}");
    Status::unavailable(format!("{error:#}"))
}
