//! How services reach each other: in one process, or over TCP with mutual TLS.

mod addressee;
pub mod certificate;
mod channel;
mod credentials;
mod mux;
mod outbox;
mod peers;
pub mod tcp;

pub use self::{
    addressee::answering_as,
    channel::{Channel, ReplyStream, in_process, unavailable},
    credentials::Credentials,
    mux::{Mux, PeerStream, StreamMethod, Substream},
    outbox::{Outbox, Outgoing},
    peers::{Peer, Peers, lengthy},
};
