//! The way back to an MCP gateway, for one call or one watch.

use tabwire_platform::{grpc::Outbox, trace::Span};
use tabwire_proto::{
    link::Answer,
    room::{CallReply, call_reply::Kind},
};
use tabwire_rules::outcome_name;

#[derive(Clone)]
pub struct Substream {
    pub stream: Outbox<CallReply>,
    pub id: u64,
}

impl Substream {
    /// False if its stream has ended.
    pub fn send(&self, kind: Kind) -> bool {
        self.send_with_origin(kind, "")
    }

    pub fn send_with_origin(&self, kind: Kind, origin: &str) -> bool {
        self.stream.send(CallReply { substream: self.id, kind: Some(kind), origin: origin.to_owned() })
    }
}

impl PartialEq for Substream {
    fn eq(&self, other: &Self) -> bool {
        self.id == other.id && self.stream.is(&other.stream)
    }
}

/// Where one call's reply goes.
pub struct ReplyTo {
    pub substream: Substream,
    pub span: Span,
}

impl ReplyTo {
    /// `origin` is the page's, if the caller may know it.
    pub fn answer(mut self, answer: Answer, origin: Option<&str>) {
        self.span.set("tabwire.outcome", outcome_name(&answer));
        self.substream.send_with_origin(Kind::Answer(answer), origin.unwrap_or_default());
    }
}
