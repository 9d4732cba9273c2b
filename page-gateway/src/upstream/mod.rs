//! One socket's link to its room, which it finds again when the room moves or its owner dies.
//! It is a substream of the gateway's one stream to that replica.

mod page_stream;

use std::{collections::HashMap, future::pending, mem, sync::Arc, time::Duration};

use tabwire_ids::{CallId, ReplicaId};
use tabwire_platform::{
    grpc::{Mux, Substream},
    retry,
    trace::Span,
};
use tabwire_proto::{
    auth::PageUser,
    link::{Answer, Hello, PageFrame, RelayFrame, Relink, page_frame, relay_frame},
    room::{FromPage, ToPage, from_page, to_page},
};
use tabwire_tenancy::TenantContext;
use tokio::time::{Instant, sleep_until};

pub use self::page_stream::{PageStream, connect};
use crate::close::Close;

const RETRY_DELAY: Duration = Duration::from_millis(37);
const MAX_TRACED_CALLS: usize = 512;

/// Who the page is, as each replica is told with its Hello.
pub struct PageInfo {
    pub context: TenantContext,
    pub origin: String,
    /// Whom the page token of its first Hello named.
    pub user: Option<PageUser>,
}

enum State {
    /// The page owes a Hello, and its other frames have nowhere to go.
    AwaitingHello,
    /// The Hello is offered to a replica at this time.
    Ready(Box<Hello>, Instant),
    /// A replica has the Hello, which is kept in case another must be asked.
    Offered(Box<Hello>, Substream<PageStream>),
    Welcomed(Substream<PageStream>),
}

/// Dropping it tells the room that the socket has closed.
pub struct RoomLink {
    rooms: Arc<Mux<PageStream>>,
    state: State,
    /// The replica that the last redirect named.
    owner: Option<ReplicaId>,
    /// The highest that this room has had on this socket.
    epoch: u64,
    traced_calls: HashMap<CallId, Span>,
}

impl RoomLink {
    pub fn new(rooms: Arc<Mux<PageStream>>) -> Self {
        Self { rooms, state: State::AwaitingHello, owner: None, epoch: 0, traced_calls: HashMap::new() }
    }

    pub fn awaits_hello(&self) -> bool {
        matches!(self.state, State::AwaitingHello)
    }

    pub fn is_welcomed(&self) -> bool {
        matches!(self.state, State::Welcomed(_))
    }

    /// Only while it awaits one.
    pub fn set_hello(&mut self, hello: Box<Hello>) {
        self.state = State::Ready(hello, Instant::now());
    }

    pub fn forward(&mut self, frame: PageFrame) {
        if let Some(page_frame::Kind::Answer(answer)) = &frame.kind {
            self.end_trace(answer);
        }
        if let State::Welcomed(substream) = &self.state {
            send(substream, from_page::Kind::Frame(frame));
        }
    }

    /// The next frame for the page, or why its socket must close. Safe to cancel.
    pub async fn next(&mut self, page: &PageInfo) -> Result<RelayFrame, Close> {
        loop {
            let message = match &mut self.state {
                State::AwaitingHello => pending().await,
                State::Ready(_, at) => {
                    if *at > Instant::now() {
                        sleep_until(*at).await;
                    }
                    self.offer_hello(page);
                    continue;
                }
                State::Offered(_, substream) | State::Welcomed(substream) => substream.receive().await,
            };
            self.owner = match message {
                Some(ToPage { kind: Some(to_page::Kind::Frame(frame)), epoch, traceparent, .. }) => {
                    if self.accept(&frame, epoch, &traceparent) {
                        return Ok(frame);
                    }
                    None
                }
                Some(ToPage { kind: Some(to_page::Kind::Close(close)), .. }) => return Err(close),
                Some(ToPage { kind: Some(to_page::Kind::Redirect(redirect)), .. }) => {
                    ReplicaId::parse(&redirect.replica)
                }
                Some(ToPage { kind: None, .. }) => continue,
                None => None,
            };
            self.close_substream();
            if self.awaits_hello() {
                metrics::counter!("tabwire_page_relinks_total").increment(1);
                return Ok(RelayFrame { kind: Some(relay_frame::Kind::Relink(Relink {})) });
            }
        }
    }

    fn offer_hello(&mut self, page: &PageInfo) {
        let owner = self.owner.as_ref().and_then(|owner| self.rooms.to(owner));
        self.state = match (self.take_state(), owner.or_else(|| self.rooms.next())) {
            (State::Ready(hello, _), Some(peer_stream)) => {
                let opened = from_page::Opened {
                    tenant: page.context.name().into(),
                    origin: page.origin.clone(),
                    hello: Some(Hello::clone(&hello)),
                    reachable: self.rooms.peer_streams().iter().map(|other| other.replica.clone()).collect(),
                    user: page.user.clone(),
                    address: page.context.address.to_string(),
                };
                let substream = peer_stream.open_substream();
                send(&substream, from_page::Kind::Opened(opened));
                State::Offered(hello, substream)
            }
            (State::Ready(hello, _), None) => State::Ready(hello, retry_time()),
            (other, _) => other,
        };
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
            Some(relay_frame::Kind::Welcome(_)) => {
                self.state = match self.take_state() {
                    State::Offered(_, substream) => State::Welcomed(substream),
                    other => other,
                };
            }
            Some(relay_frame::Kind::Call(call))
                if !traceparent.is_empty()
                    && self.traced_calls.len() < MAX_TRACED_CALLS
                    && let Some(id) = CallId::parse(&call.id) =>
            {
                self.traced_calls.insert(id, Span::child("page link", traceparent));
            }
            _ => {}
        }
        true
    }

    /// The tab exports nothing itself, so its span is made here from the time that it reports.
    fn end_trace(&mut self, answer: &Answer) {
        if let Some(span) = self.traced_calls.remove(answer.call_id.as_str())
            && let Some(handler_ms) = answer.handler_ms
        {
            span.record_child("tab handler", Duration::from_millis(handler_ms.into()));
        }
    }

    /// A Hello that was not welcomed is offered again, at once if the owner is known.
    fn close_substream(&mut self) {
        if let State::Offered(_, substream) | State::Welcomed(substream) = &self.state {
            send(substream, from_page::Kind::Closed(from_page::Closed {}));
        }
        if let State::Offered(hello, _) = self.take_state() {
            self.state =
                State::Ready(hello, if self.owner.is_some() { Instant::now() } else { retry_time() });
        }
        self.traced_calls.clear();
    }

    fn take_state(&mut self) -> State {
        mem::replace(&mut self.state, State::AwaitingHello)
    }
}

impl Drop for RoomLink {
    fn drop(&mut self) {
        self.close_substream();
    }
}

fn send(substream: &Substream<PageStream>, kind: from_page::Kind) {
    substream.peer_stream.send(FromPage { link_id: substream.id, kind: Some(kind) });
}

/// A time and not a pause, because the wait for it is cancelled by each frame from the page.
fn retry_time() -> Instant {
    Instant::now() + retry::backoff(RETRY_DELAY, RETRY_DELAY).next().unwrap_or(RETRY_DELAY)
}
