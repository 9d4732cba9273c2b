//! The doctor's own page: one tool that echoes, on a real page link, with no browser.

use std::convert::Infallible;

use anyhow::{Context as _, Result, bail, ensure};
use futures::{SinkExt as _, StreamExt as _};
use prost::Message as _;
use reqwest::{Client, StatusCode, Upgraded};
use tabwire_proto::link::{
    Answer, Consent, Grant, Hello, Leave, Output, PageFrame, Place, Pong, RelayFrame, Role, Tool, ToolList,
    User, answer::Outcome, page_frame::Kind as Outgoing, relay_frame::Kind as Incoming,
};
use tokio_tungstenite::{
    WebSocketStream,
    tungstenite::{Message, handshake::client::generate_key, protocol},
};

/// A write, so that a call to it also passes through the database and the audit log.
pub const TOOL: &str = "echo";

pub struct Page(WebSocketStream<Upgraded>);

pub struct Identity {
    pub origin: String,
    /// Empty where the tenant needs none.
    pub page_token: String,
}

impl Page {
    pub async fn connect(client: &Client, url: &str, origin: &str) -> Result<Self> {
        let request = client
            .get(url)
            .header("connection", "upgrade")
            .header("upgrade", "websocket")
            .header("sec-websocket-version", "13")
            .header("sec-websocket-key", generate_key());
        let response = request.header("origin", origin).send().await?;
        let status = response.status();
        ensure!(
            status == StatusCode::SWITCHING_PROTOCOLS,
            "{url} answered {status} to a WebSocket from {origin}"
        );
        Ok(Self(
            WebSocketStream::from_raw_socket(response.upgrade().await?, protocol::Role::Client, None).await,
        ))
    }

    /// Opens a room, and returns its page id and its pairing code.
    pub async fn open_room(&mut self, Identity { origin, page_token }: Identity) -> Result<(String, String)> {
        let tool =
            Tool { name: TOOL.into(), description: "Returns its arguments.".into(), ..Tool::default() };
        self.send(Outgoing::Hello(Hello {
            place: Some(Place { url: format!("{origin}/"), title: "tabwire doctor".into(), number: 0 }),
            tools: Some(ToolList { tools: vec![tool], ..ToolList::default() }),
            page_token,
            ..Hello::default()
        }))
        .await?;
        let mut page_id = String::new();
        loop {
            match self.receive().await? {
                Incoming::Welcome(welcome) => page_id = welcome.page_id,
                Incoming::PairingCode(pairing) => return Ok((page_id, pairing.code)),
                _ => {}
            }
        }
    }

    /// Lets in that one user, and answers their calls, until the link breaks.
    pub async fn serve(&mut self, user_id: &str) -> Result<Infallible> {
        loop {
            match self.receive().await? {
                Incoming::Roster(roster) => {
                    let is_theirs =
                        |user: &Option<User>| user.as_ref().is_some_and(|user| user.id == user_id);
                    if let Some(request) =
                        roster.requests.into_iter().find(|request| is_theirs(&request.user))
                    {
                        let grant = Grant {
                            user_id: user_id.into(),
                            role: Role::Driver.into(),
                            request_id: request.id,
                            ..Grant::default()
                        };
                        self.send(Outgoing::Consent(Consent { grants: vec![grant], ..Consent::default() }))
                            .await?;
                    }
                }
                Incoming::Call(call) => {
                    let outcome = Some(Outcome::Output(Output { text: call.arguments, ..Output::default() }));
                    self.send(Outgoing::Answer(Answer { call_id: call.id, outcome, ..Answer::default() }))
                        .await?;
                }
                Incoming::Relink(_) => bail!("the room moved to another replica meanwhile; try again"),
                _ => {}
            }
        }
    }

    /// Ends the room.
    pub async fn leave(mut self) {
        if self.send(Outgoing::Leave(Leave { for_good: true, ..Leave::default() })).await.is_ok() {
            self.0.close(None).await.ok();
            while let Some(Ok(_)) = self.0.next().await {}
        }
    }

    async fn send(&mut self, kind: Outgoing) -> Result<()> {
        Ok(self.0.send(Message::binary(PageFrame { kind: Some(kind) }.encode_to_vec())).await?)
    }

    async fn receive(&mut self) -> Result<Incoming> {
        loop {
            match self.0.next().await.context("the page's socket closed")?? {
                Message::Binary(bytes) => match RelayFrame::decode(bytes)?.kind {
                    Some(Incoming::Ping(_)) => self.send(Outgoing::Pong(Pong {})).await?,
                    Some(kind) => return Ok(kind),
                    None => {}
                },
                Message::Close(Some(close)) => bail!("the relay closed the page's socket: {close}"),
                _ => {}
            }
        }
    }
}
