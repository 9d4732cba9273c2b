//! One socket's link to its room, which it finds again when the room moves or its owner dies.

use std::{collections::HashMap, future::pending, sync::Arc, time::Duration};

use tabwire_platform::{
    grpc::{Mux, Substream},
    trace::Span,
};
use tabwire_proto::{
    link::{Answer, Hello, PageFrame, RelayFrame, Relink, page_frame, relay_frame},
    room::{FromPage, ToPage, from_page, to_page},
};
use tokio::time::{Instant, sleep_until};

use crate::page_stream::PageStream;

const RETRY_DELAY: Duration = Duration::from_millis(50);
const MAX_TRACED_CALLS: usize = 512;

pub struct Uplink {
    rooms: Arc<Mux<PageStream>>,
    /// Who the page is, as each replica is told with its Hello.
    pub page: from_page::Opened,
    substream: Option<Substream<PageStream>>,
    /// Kept until the page is welcomed, so that it can be offered to another replica.
    hello: Option<Box<Hello>>,
    /// Where and when to offer it next. An empty name is any replica.
    next_try: (String, Instant),
    /// The highest that this room has had on this socket.
    epoch: u64,
    traced_calls: HashMap<String, Span>,
}

impl Uplink {
    pub fn new(rooms: Arc<Mux<PageStream>>, page: from_page::Opened) -> Self {
        let next_try = (String::new(), Instant::now());
        Self { rooms, page, substream: None, hello: None, next_try, epoch: 0, traced_calls: HashMap::new() }
    }

    /// Whether the page owes a Hello, and its other frames have nowhere to go.
    pub fn wants_hello(&self) -> bool {
        self.substream.is_none() && self.hello.is_none()
    }

    pub fn is_welcomed(&self) -> bool {
        self.substream.is_some() && self.hello.is_none()
    }

    pub fn greet(&mut self, hello: Box<Hello>) {
        (self.hello, self.next_try.1) = (Some(hello), Instant::now());
    }

    pub fn forward(&mut self, frame: PageFrame) {
        if let Some(page_frame::Kind::Answer(answer)) = &frame.kind {
            self.end_trace(answer);
        }
        if self.is_welcomed() {
            self.send(from_page::Kind::Frame(frame));
        }
    }

    /// The next frame for the page, or why its socket must close. Safe to cancel.
    pub async fn next(&mut self) -> Result<RelayFrame, to_page::Close> {
        loop {
            let Some(substream) = &mut self.substream else {
                self.offer_hello().await;
                continue;
            };
            let owner = match substream.receive().await {
                Some(ToPage { kind: Some(to_page::Kind::Frame(frame)), epoch, traceparent, .. }) => {
                    if self.accept(&frame, epoch, &traceparent) {
                        return Ok(frame);
                    }
                    String::new()
                }
                Some(ToPage { kind: Some(to_page::Kind::Close(close)), .. }) => return Err(close),
                Some(ToPage { kind: Some(to_page::Kind::Redirect(redirect)), .. }) => redirect.replica,
                Some(ToPage { kind: None, .. }) => continue,
                None => String::new(),
            };
            self.leave_lane();
            let delay = if owner.is_empty() { RETRY_DELAY } else { Duration::ZERO };
            self.next_try = (owner, Instant::now() + delay);
            if self.wants_hello() {
                metrics::counter!("tabwire_page_relinks_total").increment(1);
                return Ok(RelayFrame { kind: Some(relay_frame::Kind::Relink(Relink {})) });
            }
        }
    }

    async fn offer_hello(&mut self) {
        let Some(hello) = &self.hello else { return pending().await };
        let (owner, at) = &self.next_try;
        if *at > Instant::now() {
            sleep_until(*at).await;
        }
        self.substream = self
            .rooms
            .to(owner)
            .or_else(|| self.rooms.next())
            .map(|peer_stream| peer_stream.open_substream());
        self.next_try.1 = Instant::now() + RETRY_DELAY;
        self.send(from_page::Kind::Opened(from_page::Opened {
            hello: Some(Hello::clone(hello)),
            reachable: self
                .rooms
                .peer_streams()
                .iter()
                .map(|peer_stream| peer_stream.replica.clone())
                .collect(),
            ..self.page.clone()
        }));
    }

    /// False for a frame from an owner that has been succeeded.
    fn accept(&mut self, frame: &RelayFrame, epoch: u64, traceparent: &str) -> bool {
        let is_new_room =
            matches!(&frame.kind, Some(relay_frame::Kind::Welcome(welcome)) if !welcome.secret.is_empty());
        if epoch < self.epoch && !is_new_room {
            return false;
        }
        self.epoch = epoch;
        match &frame.kind {
            Some(relay_frame::Kind::Welcome(_)) => self.hello = None,
            Some(relay_frame::Kind::Call(call))
                if !traceparent.is_empty() && self.traced_calls.len() < MAX_TRACED_CALLS =>
            {
                self.traced_calls.insert(call.id.clone(), Span::child("page link", traceparent));
            }
            _ => {}
        }
        true
    }

    /// The tab exports nothing itself, so its span is made here from the time that it reports.
    fn end_trace(&mut self, answer: &Answer) {
        if let (Some(span), Some(handler_ms)) = (self.traced_calls.remove(&answer.call_id), answer.handler_ms)
        {
            span.record_child("tab handler", Duration::from_millis(handler_ms.into()));
        }
    }

    fn leave_lane(&mut self) {
        self.send(from_page::Kind::Closed(from_page::Closed {}));
        self.substream = None;
        self.traced_calls.clear();
    }

    fn send(&self, kind: from_page::Kind) {
        if let Some(substream) = &self.substream {
            substream.peer_stream.send(FromPage { link_id: substream.id, kind: Some(kind) });
        }
    }
}

impl Drop for Uplink {
    fn drop(&mut self) {
        self.leave_lane();
    }
}
