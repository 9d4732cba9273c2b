//! A tab's socket, as the room service reaches it through a page gateway.

use std::{sync::Arc, time::Duration};

use tabwire_platform::grpc::Outbox;
use tabwire_proto::{
    link::{CloseCode, RelayFrame, relay_frame},
    room::{Redirect, ToPage, to_page},
};

use crate::{store::Epoch, valid_until::ValidUntil};

/// Shorter than a gateway's timeout. So a replica that was frozen for long enough to be given up
/// trusts none of its links when it wakes, whatever it then reads from them.
pub const MAX_SILENCE: Duration = Duration::from_secs(3);

/// The stream that carries all of one gateway's sockets.
pub struct PageStream {
    pub outbox: Outbox<ToPage>,
    pub liveness: ValidUntil,
}

#[derive(Clone)]
pub struct Socket {
    stream: Arc<PageStream>,
    link_id: u64,
}

impl Socket {
    pub fn new(stream: Arc<PageStream>, link_id: u64) -> Self {
        Self { stream, link_id }
    }

    pub fn is_live(&self) -> bool {
        self.stream.liveness.is_valid()
    }

    pub fn send_frame(&self, epoch: Epoch, frame: relay_frame::Kind, traceparent: String) {
        self.send(epoch, to_page::Kind::Frame(RelayFrame { kind: Some(frame) }), traceparent);
    }

    pub fn close(&self, epoch: Epoch, code: CloseCode, reason: &str) {
        let close = to_page::Close { code: code.into(), reason: reason.into() };
        self.send(epoch, to_page::Kind::Close(close), String::new());
    }

    /// The socket stays open, and its gateway links it again.
    pub fn redirect(&self, redirect: Redirect) {
        self.send(0, to_page::Kind::Redirect(redirect), String::new());
    }

    fn send(&self, epoch: Epoch, kind: to_page::Kind, traceparent: String) {
        self.stream.outbox.send(ToPage { link_id: self.link_id, epoch, kind: Some(kind), traceparent });
    }
}

impl PartialEq for Socket {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.stream, &other.stream) && self.link_id == other.link_id
    }
}
