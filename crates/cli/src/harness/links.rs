//! Stands between the pages and the temporary relay, and passes their frames on.
//!
//! It takes out page tokens, which that relay has no key for. It also reads the pairing codes, which not every
//! widget shows.

use std::{net::Ipv4Addr, sync::Arc};

use anyhow::Result;
use futures::{SinkExt as _, StreamExt as _, TryStreamExt as _};
use parking_lot::Mutex;
use prost::Message as _;
use tabwire_proto::link::{PageFrame, RelayFrame, page_frame, relay_frame};
use tokio::net::{TcpListener, TcpStream};
use tokio_tungstenite::{
    accept_hdr_async, client_async,
    tungstenite::{
        Message,
        client::IntoClientRequest as _,
        handshake::server::{Callback, ErrorResponse, Request, Response},
        http::{
            HeaderMap, HeaderName,
            header::{ORIGIN, SEC_WEBSOCKET_PROTOCOL},
        },
    },
};
use url::Url;

pub struct Links {
    /// For a page to dial.
    pub url: String,
    seen: Arc<Mutex<Seen>>,
}

#[derive(Default)]
struct Seen {
    codes: Vec<String>,
    page_tokens: Vec<String>,
}

/// Copies the page's origin and subprotocol into the headers for the relay.
struct PassHeaders<'a>(&'a mut HeaderMap);

impl Links {
    /// `relay` is the relay's page URL.
    pub async fn start(relay: &str) -> Result<Self> {
        let relay = Url::parse(relay)?;
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?;
        let links = Self { url: format!("ws://{}/page", listener.local_addr()?), seen: Arc::default() };
        let seen = links.seen.clone();
        tokio::spawn(async move {
            while let Ok((page, _)) = listener.accept().await {
                // After a failure the page dials again.
                tokio::spawn(carry(page, relay.clone(), seen.clone()));
            }
        });
        Ok(links)
    }

    /// Oldest first.
    pub fn codes(&self) -> Vec<String> {
        self.seen.lock().codes.clone()
    }

    pub fn page_tokens(&self) -> Vec<String> {
        self.seen.lock().page_tokens.clone()
    }
}

async fn carry(page: TcpStream, relay: Url, seen: Arc<Mutex<Seen>>) -> Result<()> {
    let upstream = TcpStream::connect(&*relay.socket_addrs(|| None)?).await?;
    page.set_nodelay(true)?;
    upstream.set_nodelay(true)?;
    let mut request = relay.as_str().into_client_request()?;
    let (mut to_page, from_page) = accept_hdr_async(page, PassHeaders(request.headers_mut())).await?.split();
    let (mut to_relay, from_relay) = client_async(request, upstream).await?.0.split();
    let mut from_page =
        from_page.try_filter_map(|message| std::future::ready(Ok(seen.lock().without_token(message))));
    let mut from_relay = from_relay.inspect_ok(|message| seen.lock().note_code(message));
    tokio::select! {
        ended = to_relay.send_all(&mut from_page) => Ok(ended?),
        ended = to_page.send_all(&mut from_relay) => Ok(ended?),
    }
}

impl Seen {
    fn without_token(&mut self, message: Message) -> Option<Message> {
        let Message::Binary(bytes) = &message else { return Some(message) };
        match PageFrame::decode(bytes.clone()).unwrap_or_default().kind {
            Some(page_frame::Kind::Hello(mut hello)) if !hello.page_token.is_empty() => {
                self.page_tokens.push(std::mem::take(&mut hello.page_token));
                let frame = PageFrame { kind: Some(page_frame::Kind::Hello(hello)) };
                Some(Message::binary(frame.encode_to_vec()))
            }
            Some(page_frame::Kind::PageToken(renewal)) => {
                self.page_tokens.push(renewal.token);
                None
            }
            _ => Some(message),
        }
    }

    fn note_code(&mut self, message: &Message) {
        if let Message::Binary(bytes) = message
            && let Ok(RelayFrame { kind: Some(relay_frame::Kind::PairingCode(pairing)) }) =
                RelayFrame::decode(bytes.clone())
        {
            self.codes.push(pairing.code);
        }
    }
}

impl Callback for PassHeaders<'_> {
    fn on_request(self, request: &Request, mut response: Response) -> Result<Response, ErrorResponse> {
        let header = |name: HeaderName| request.headers().get(&name).map(|value| (name, value.clone()));
        self.0.extend(header(ORIGIN).into_iter().chain(header(SEC_WEBSOCKET_PROTOCOL)));
        response.headers_mut().extend(header(SEC_WEBSOCKET_PROTOCOL));
        Ok(response)
    }
}
