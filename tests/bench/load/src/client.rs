//! An MCP client of either era, over keep-alive HTTP.

use std::{
    collections::HashMap,
    sync::atomic::{AtomicU64, Ordering},
};

use anyhow::{Context as _, Result, bail, ensure};
use http_body_util::{BodyExt as _, Full};
use hyper::{
    HeaderMap, Method, Request, Response, StatusCode, Uri,
    body::Bytes,
    client::conn::http1::{SendRequest, handshake},
    header::HeaderValue,
};
use hyper_util::rt::TokioIo;
use parking_lot::Mutex;
use serde::Deserialize;
use serde_json::json;
use tokio::net::TcpStream;

const META: &str = r#","_meta":{"io.modelcontextprotocol/protocolVersion":"2026-07-28",
"io.modelcontextprotocol/clientInfo":{"name":"load","version":"1"},"io.modelcontextprotocol/clientCapabilities":{}}"#;
/// The errors with which a relay says that it is too busy.
const BUSY: [&str; 2] = ["page_busy:", "rate_limited:"];

static LAST_ID: AtomicU64 = AtomicU64::new(0);

#[derive(Deserialize)]
pub struct Account {
    mcp: String,
    pub page: String,
    token: String,
}

#[derive(Clone, Copy, Deserialize, PartialEq)]
pub enum Era {
    #[serde(rename = "2025-11-25")]
    Sessions,
    #[serde(rename = "2026-07-28")]
    Sessionless,
}

pub struct Client {
    pub account: Account,
    path: Uri,
    host: String,
    headers: HeaderMap,
    session: HeaderValue,
}

#[derive(Deserialize)]
struct Reply {
    id: u64,
    result: ToolResult,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct ToolResult {
    content: Vec<Text>,
    #[serde(default)]
    is_error: bool,
}

#[derive(Deserialize)]
struct Text {
    text: String,
}

/// The idle ones, by host.
#[derive(Default)]
pub struct Connections(Mutex<HashMap<String, Vec<SendRequest<Full<Bytes>>>>>);

impl Client {
    pub async fn initialize(account: Account, connections: &Connections) -> Result<Self> {
        let url: Uri = account.mcp.parse()?;
        let (path, host) = (url.path().parse()?, url.authority().context("no host")?.to_string());
        let mut headers = HeaderMap::new();
        headers.insert("host", host.parse()?);
        headers.insert("authorization", format!("Bearer {}", account.token).parse()?);
        headers.insert("accept", "application/json, text/event-stream".parse()?);
        headers.insert("content-type", "application/json".parse()?);
        let mut client = Self { account, path, host, headers, session: "".parse()? };

        let params = json!({"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "load", "version": "1"}});
        let hello = json!({"jsonrpc": "2.0", "id": 0, "method": "initialize", "params": params});
        let response = client.post(connections, client.headers.clone(), hello.to_string()).await?;
        client.session = response
            .headers()
            .get("mcp-session-id")
            .with_context(|| format!("no session: {response:?}"))?
            .clone();
        Ok(client)
    }

    /// The result's text, or `None` if the relay is too busy. `arguments` is JSON.
    pub async fn call(
        &self,
        connections: &Connections,
        era: Era,
        tool: &'static str,
        arguments: &str,
    ) -> Result<Option<String>> {
        let (id, mut headers) = (LAST_ID.fetch_add(1, Ordering::Relaxed) + 1, self.headers.clone());
        let meta = if era == Era::Sessions {
            headers.insert("mcp-protocol-version", HeaderValue::from_static("2025-11-25"));
            headers.insert("mcp-session-id", self.session.clone());
            ""
        } else {
            headers.insert("mcp-protocol-version", HeaderValue::from_static("2026-07-28"));
            headers.insert("mcp-method", HeaderValue::from_static("tools/call"));
            headers.insert("mcp-name", HeaderValue::from_static(tool));
            META
        };
        let body = format!(
            r#"{{"jsonrpc":"2.0","id":{id},"method":"tools/call","params":{{"name":"{tool}","arguments":{arguments}{meta}}}}}"#
        );
        let response = self.post(connections, headers, body).await?;
        if response.status() == StatusCode::SERVICE_UNAVAILABLE {
            return Ok(None);
        }
        // A slow answer comes as the one event of a stream.
        let start = response.body().iter().position(|&byte| byte == b'{').unwrap_or(0);
        let reply: Reply = serde_json::from_slice(&response.body()[start..])
            .with_context(|| format!("not a tool's result: {response:?}"))?;
        ensure!(reply.id == id, "request {id} got the reply to {}", reply.id);
        let ToolResult { content, is_error } = reply.result;
        let Text { text } = content.into_iter().next().context("a result has no content")?;
        match is_error {
            false => Ok(Some(text)),
            true if BUSY.iter().any(|code| text.starts_with(code)) => Ok(None),
            true => bail!("{tool} failed: {text}"),
        }
    }

    async fn post(
        &self,
        connections: &Connections,
        headers: HeaderMap,
        body: String,
    ) -> Result<Response<Bytes>> {
        let mut request = Request::new(Full::from(body));
        (*request.method_mut(), *request.uri_mut(), *request.headers_mut()) =
            (Method::POST, self.path.clone(), headers);
        let mut connection = connections.take(&self.host).await?;
        let (head, body) = connection.send_request(request).await?.into_parts();
        let body = body.collect().await?.to_bytes();
        connections.0.lock().entry(self.host.clone()).or_default().push(connection);
        Ok(Response::from_parts(head, body))
    }
}

impl Connections {
    async fn take(&self, host: &str) -> Result<SendRequest<Full<Bytes>>> {
        let idle = self.0.lock().get_mut(host).and_then(Vec::pop);
        if let Some(mut connection) = idle
            && connection.ready().await.is_ok()
        {
            return Ok(connection);
        }
        let (connection, driver) = handshake(TokioIo::new(dial(host).await?)).await?;
        tokio::spawn(driver);
        Ok(connection)
    }
}

pub async fn dial(host: &str) -> Result<TcpStream> {
    let socket = TcpStream::connect(host).await.with_context(|| format!("cannot reach {host}"))?;
    socket.set_nodelay(true)?;
    Ok(socket)
}
