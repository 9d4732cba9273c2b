//! A tab's socket, as the room service reaches it through a page gateway.

use std::{sync::Arc, time::Duration};

use tabwire_platform::grpc::Outbox;
use tabwire_proto::{
    link::CloseCode,
    room::{Redirect, ToPage, to_page},
};

use crate::{replica::recency::Recency, store::Epoch};

/// Shorter than a gateway's patience. So a replica that was frozen for long enough to be given up
/// trusts none of its links when it wakes, whatever it then reads from them.
pub const MAX_SILENCE: Duration = Duration::from_secs(3);

/// The stream that carries all of one gateway's sockets.
pub struct PageStream {
    pub outbox: Outbox<ToPage>,
    pub heard: Recency,
}

#[derive(Clone)]
pub struct Socket {
    pub page_stream: Arc<PageStream>,
    pub link_id: u64,
}

impl Socket {
    pub fn send(&self, epoch: Epoch, kind: to_page::Kind, traceparent: String) {
        self.page_stream.outbox.send(ToPage { link_id: self.link_id, epoch, kind: Some(kind), traceparent });
    }

    pub fn close(&self, epoch: Epoch, code: CloseCode, reason: &str) {
        self.send(
            epoch,
            to_page::Kind::Close(to_page::Close { code: code.into(), reason: reason.into() }),
            String::new(),
        );
    }

    /// The socket stays open, and its gateway links it again.
    pub fn redirect(&self, redirect: Redirect) {
        self.send(0, to_page::Kind::Redirect(redirect), String::new());
    }

    pub fn is(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.page_stream, &other.page_stream) && self.link_id == other.link_id
    }
}
