//! The life of one tab's WebSocket.

use std::{pin::pin, sync::Arc, time::Duration};

use axum::http::StatusCode;
use futures::future::OptionFuture;
use hyper::upgrade::Upgraded;
use hyper_util::rt::TokioIo;
use prost::Message as _;
use tabwire_platform::http::UnauthenticatedConnection;
use tabwire_proto::{
    link::{CloseCode, Hello, Ping, RelayFrame, RenewToken, page_frame, relay_frame},
    room::{from_page::Opened, to_page::Close},
};
use tabwire_tenancy::TenantContext;
use tokio::{
    sync::OwnedSemaphorePermit,
    time::{Instant, interval_at, sleep, timeout},
};

use crate::{
    MAX_FRAMES_PER_MINUTE, PageGateway,
    admission::Refusal,
    frame,
    token::Token,
    uplink::Uplink,
    web_socket::{self, End, Message},
};

type WebSocket = web_socket::WebSocket<TokioIo<Upgraded>>;

/// How long the page has for its Hello, and the room service for its Welcome.
const GREETING: Duration = Duration::from_secs(10);
const HEARTBEAT: Duration = Duration::from_secs(15);
const SILENCE: Duration = Duration::from_secs(30);
const SEND_TIMEOUT: Duration = Duration::from_secs(10);
const CLOSE_TIMEOUT: Duration = Duration::from_secs(1);
const NORMAL_CLOSURE: u16 = 1_000;

struct Socket {
    gateway: Arc<PageGateway>,
    site: TenantContext,
    id: u64,
    /// Until its first Hello.
    unauthenticated: Option<UnauthenticatedConnection>,
    /// From its first Hello.
    place: Option<OwnedSemaphorePermit>,
    token: Option<Token>,
    web_socket: WebSocket,
    uplink: Uplink,
    heard_at: Instant,
    /// When the greeting that is under way, if any, began.
    greeting_since: Instant,
    /// Each call earns one answer that does not count against the rate.
    unanswered_calls: u32,
}

/// What is to be done next. It is kept small, since each tab's task has room for it for as long as the tab is open.
enum Step {
    Greet(Box<Hello>),
    Send(Vec<u8>),
    Wait,
}

pub fn serve(
    gateway: Arc<PageGateway>,
    web_socket: WebSocket,
    unauthenticated: Option<UnauthenticatedConnection>,
    site: TenantContext,
    origin: String,
) -> impl Future<Output = ()> {
    let page =
        Opened { tenant: site.name().into(), origin, address: site.address.to_string(), ..Opened::default() };
    let (uplink, now) = (Uplink::new(gateway.rooms.clone(), page), Instant::now());
    let socket = Socket {
        gateway,
        site,
        id: rand::random(),
        unauthenticated,
        place: None,
        token: None,
        web_socket,
        uplink,
        heard_at: now,
        greeting_since: now,
        unanswered_calls: 0,
    };
    live(Box::new(socket))
}

async fn live(mut socket: Box<Socket>) {
    let open_sockets = metrics::gauge!("tabwire_page_sockets");
    open_sockets.increment(1);
    let Err(close) = socket.run().await;
    open_sockets.decrement(1);
    metrics::counter!("tabwire_page_closes_total", "code" => close.code().as_str_name()).increment(1);

    let unauthenticated = socket.unauthenticated.take();
    Box::pin(say_goodbye(socket.leave_its_room(), unauthenticated, close)).await;
}

pub async fn turn_away(
    web_socket: WebSocket,
    unauthenticated: Option<UnauthenticatedConnection>,
    (status, mut why): Refusal,
) {
    let code = if status == StatusCode::FORBIDDEN { CloseCode::Refused } else { CloseCode::Unavailable };
    // The page puts it after a colon.
    if let Some(first) = why.get_mut(..1) {
        first.make_ascii_lowercase();
    }
    say_goodbye(web_socket, unauthenticated, close(code, why.trim_end())).await;
}

async fn say_goodbye(
    web_socket: WebSocket,
    unauthenticated: Option<UnauthenticatedConnection>,
    close: Close,
) {
    let code = if close.code() == CloseCode::Unspecified { NORMAL_CLOSURE } else { close.code as u16 };
    tokio::select! {
        biased;
        _ = timeout(CLOSE_TIMEOUT, web_socket.close(code, &close.reason)) => {}
        Some(()) = evicted(&unauthenticated) => {}
    }
}

fn evicted(unauthenticated: &Option<UnauthenticatedConnection>) -> OptionFuture<impl Future<Output = ()>> {
    unauthenticated.as_ref().map(UnauthenticatedConnection::evicted).into()
}

pub fn close(code: CloseCode, reason: impl Into<String>) -> Close {
    Close { code: code.into(), reason: reason.into() }
}

impl Socket {
    fn leave_its_room(self) -> WebSocket {
        self.web_socket
    }

    async fn run(&mut self) -> Result<std::convert::Infallible, Close> {
        let mut draining = self.gateway.draining.subscribe();
        let mut moved_on = pin!(async {
            let period = draining.wait_for(Option::is_some).await.ok().and_then(|period| *period);
            sleep(period.unwrap_or_default().mul_f64(rand::random())).await;
        });
        let mut heartbeat = interval_at(Instant::now() + HEARTBEAT, HEARTBEAT);
        let mut alarm = pin!(sleep(GREETING));
        loop {
            let step = tokio::select! {
                message = self.web_socket.receive() => self.receive(message.map_err(explain)?)?,
                frame = self.uplink.next() => self.prepare(frame?),
                _ = heartbeat.tick() => self.prepare(RelayFrame { kind: Some(relay_frame::Kind::Ping(Ping {})) }),
                Some(due) = OptionFuture::from(self.token.as_mut().map(|token| Box::pin(token.due()))) => {
                    due?;
                    self.prepare(RelayFrame { kind: Some(relay_frame::Kind::RenewToken(RenewToken {})) })
                }
                () = &mut alarm => {
                    alarm.as_mut().reset(self.next_check()?);
                    Step::Wait
                }
                () = &mut moved_on => return Err(close(CloseCode::Unavailable, "the relay is restarting")),
                Some(()) = evicted(&self.unauthenticated) => {
                    return Err(close(CloseCode::Unavailable, "too many sockets have not said Hello yet"));
                }
            };
            self.token.as_ref().map_or(Ok(()), Token::check)?;
            match step {
                Step::Greet(hello) => self.greet(hello).await?,
                Step::Send(message) => self.send(message).await?,
                Step::Wait => {}
            }
            if !self.uplink.is_welcomed() {
                alarm.as_mut().reset(self.greeting_since + GREETING);
            }
        }
    }

    /// Fails if the page or the room service has kept the other waiting too long.
    fn next_check(&self) -> Result<Instant, Close> {
        if self.uplink.wants_hello() {
            Err(close(CloseCode::Silent, "no Hello frame within 10 s"))
        } else if !self.uplink.is_welcomed() {
            Err(close(CloseCode::Unavailable, "no room service answered within 10 s"))
        } else if self.heard_at.elapsed() >= SILENCE {
            Err(close(CloseCode::Silent, "the page has been silent for 30 s"))
        } else {
            Ok(self.heard_at + SILENCE)
        }
    }

    fn receive(&mut self, message: Message) -> Result<Step, Close> {
        // The browser answers pings even for a frozen page, so they prove nothing.
        let Message::Binary(bytes) = message else { return self.count_frame().map(|()| Step::Wait) };
        let frame = frame::read(bytes).map_err(|why| close(CloseCode::BadFrame, why))?;
        self.heard_at = Instant::now();
        match (&frame.kind, self.unanswered_calls.checked_sub(1)) {
            (Some(page_frame::Kind::Answer(_)), Some(rest)) => self.unanswered_calls = rest,
            _ => self.count_frame()?,
        }
        match frame.kind {
            Some(page_frame::Kind::Hello(hello)) if self.uplink.wants_hello() => {
                return Ok(Step::Greet(Box::new(hello)));
            }
            Some(page_frame::Kind::Hello(_)) => {
                return Err(close(CloseCode::BadFrame, "a second Hello frame"));
            }
            Some(page_frame::Kind::PageToken(renewed)) => self.renew(renewed.token),
            Some(page_frame::Kind::Pong(_)) | None => {}
            Some(_) => self.uplink.forward(frame),
        }
        Ok(Step::Wait)
    }

    /// The token goes no further than this. A socket keeps the user that its first Hello named.
    async fn greet(&mut self, mut hello: Box<Hello>) -> Result<(), Close> {
        let token = std::mem::take(&mut hello.page_token);
        if self.place.is_none() {
            self.place = Some(self.gateway.take_place()?);
            self.unauthenticated.take().inspect(UnauthenticatedConnection::authenticate);
            if !token.is_empty() {
                let user = Box::pin(self.gateway.page_user(&self.site, &self.uplink.page.origin, token));
                self.token = Some(Token::new(self.uplink.page.user.insert(user.await?)));
            }
        }
        self.uplink.greet(hello);
        Ok(())
    }

    fn renew(&mut self, renewed: String) {
        let Some(token) = &mut self.token else { return };
        let (gateway, site, origin) =
            (self.gateway.clone(), self.site.clone(), self.uplink.page.origin.clone());
        token.renew(Box::pin(async move { gateway.page_user(&site, &origin, renewed).await }));
    }

    fn count_frame(&self) -> Result<(), Close> {
        let over = |_| {
            close(CloseCode::OverLimit, format!("over the limit of {MAX_FRAMES_PER_MINUTE} frames a minute"))
        };
        self.gateway.frame_rate.check(|| self.id).map_err(over)
    }

    fn prepare(&mut self, mut frame: RelayFrame) -> Step {
        match &mut frame.kind {
            Some(relay_frame::Kind::Welcome(welcome)) => {
                let origin = self.gateway.public_url.as_ref().unwrap_or(&self.site.origin);
                welcome.base_url = [origin.as_str(), &self.site.path("")].concat();
            }
            Some(relay_frame::Kind::PairingCode(pairing)) if let Some(public) = &self.gateway.public_url => {
                pairing.url = format!("{}{}?code={}", public.as_str(), self.site.path("/pair"), pairing.code);
            }
            Some(relay_frame::Kind::Call(_)) => {
                self.unanswered_calls = self.unanswered_calls.saturating_add(1)
            }
            Some(relay_frame::Kind::Relink(_)) => self.greeting_since = Instant::now(),
            _ => {}
        }
        Step::Send(frame.encode_to_vec())
    }

    async fn send(&mut self, message: Vec<u8>) -> Result<(), Close> {
        match timeout(SEND_TIMEOUT, self.web_socket.send(message)).await {
            Ok(Ok(())) => Ok(()),
            Ok(Err(_)) => Err(close(CloseCode::Unspecified, "")),
            Err(_) => Err(close(CloseCode::Silent, "the page has stopped reading")),
        }
    }
}

fn explain(end: End) -> Close {
    match end {
        End::Closed => close(CloseCode::Unspecified, ""),
        End::Text => close(CloseCode::BadFrame, "frames are binary protobuf, not text"),
        End::TooBig => close(CloseCode::BadFrame, "a frame is over the limit of 2 MiB"),
        End::Malformed => close(CloseCode::BadFrame, "a frame breaks the WebSocket protocol"),
    }
}
