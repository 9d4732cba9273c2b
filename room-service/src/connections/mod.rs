//! The ways from a room back to the gateways.

mod socket;
mod substream;

pub use self::{
    socket::{MAX_SILENCE, PageStream, Socket},
    substream::{ReplyTo, Substream},
};
