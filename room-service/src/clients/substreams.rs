//! The ways back to the MCP gateways.

use tabwire_platform::{grpc::Outbox, trace::Span};
use tabwire_proto::{
    link::Answer,
    room::{CallReply, Redirect, call_reply::Kind},
};
use tabwire_rules::outcome_name;

#[derive(Clone)]
pub struct Substream {
    pub stream: Outbox<CallReply>,
    pub id: u64,
}

impl Substream {
    /// False if its stream has ended.
    pub fn send(&self, kind: Kind, origin: String) -> bool {
        self.stream.send(CallReply { substream: self.id, kind: Some(kind), origin })
    }
}

/// Where one call's reply goes.
pub struct ReplyTo {
    pub substream: Substream,
    pub span: Span,
}

impl ReplyTo {
    pub fn answer(mut self, answer: Answer, origin: String) {
        self.span.set("tabwire.outcome", outcome_name(&answer));
        self.substream.send(Kind::Answer(answer), origin);
    }

    /// False if nobody is left to send the call on.
    pub fn redirect(self, redirect: Redirect) -> bool {
        self.substream.send(Kind::Redirect(redirect), String::new())
    }
}

/// The gateways that watch one room's state. Each has one substream, however many wait on it there.
#[derive(Default)]
pub struct Watchers(Vec<Substream>);

impl Watchers {
    pub fn add(&mut self, substream: Substream) {
        self.0.push(substream);
    }

    pub fn remove(&mut self, substream: &Substream) {
        self.0.retain(|other| !(other.id == substream.id && other.stream.is(&substream.stream)));
    }

    pub fn tell(&mut self, news: impl Fn() -> Kind) {
        self.0.retain(|substream| substream.send(news(), String::new()));
    }
}
