//! An MCP connection to the local relay, or to a hosted one.

use std::error::Error;

use anyhow::{Context as _, Result, anyhow};
use rmcp::{
    ClientHandler, ClientLifecycleMode, ClientServiceExt as _, ErrorData, Peer, RoleClient, ServiceError,
    model::{
        CallToolRequestParams, CallToolResponse, CallToolResult, ClientConfig, Implementation,
        ProgressNotificationParam, ProtocolVersion, object,
    },
    service::{NotificationContext, RunningService},
    transport::{
        StreamableHttpClientTransport,
        streamable_http_client::{HttpStatusError, StreamableHttpClientTransportConfig, StreamableHttpError},
    },
};
use serde_json::{Value, json};
use tabwire_auth_service::read_token_file;
use tabwire_gateway_mcp::{MAX_BODY_BYTES, json::integers, tool_error, tool_refusal};
use tabwire_platform::{origin::Origin, settings::Settings};
use tokio::sync::mpsc;
use url::Url;

use super::listing::Listing;
use crate::home::Home;

const TOO_LARGE: &str = "invalid_arguments: The request is too large, so nothing ran. The relay takes 1 MiB, and a proxy before it may take less. Send smaller arguments.";

pub fn origin_of(url: &str) -> Result<Origin> {
    let origin = Url::parse(url).ok().and_then(|url| url.origin().ascii_serialization().parse().ok());
    origin.context("the relay's URL (--url or TABWIRE_URL) must be like https://relay.example.com/mcp")
}

/// For requests to the relay at `origin`.
pub fn http_client(settings: &Settings, origin: &Origin) -> Result<reqwest::ClientBuilder> {
    let read = |file| anyhow::Ok(reqwest::Certificate::from_pem_bundle(&std::fs::read(file)?)?);
    let authorities = settings.outbound_ca_file.as_ref().map(read).transpose();
    let authorities = authorities.context("cannot read TABWIRE_OUTBOUND_CA_FILE")?.unwrap_or_default();
    let client = reqwest::Client::builder().tls_certs_merge(authorities);
    Ok(if origin.is_loopback() { client.no_proxy() } else { client })
}

/// A tool's text, or its error's.
pub type Text = Result<String, String>;

/// The result itself, which is its first block.
pub fn text_of(result: &CallToolResult) -> Text {
    let text = texts(result).next().unwrap_or_default().to_owned();
    if result.is_error == Some(true) { Err(text) } else { Ok(text) }
}

/// What the relay adds after it, such as where the page is now.
pub fn notes_of(result: &CallToolResult) -> impl Iterator<Item = &str> {
    texts(result).skip(1)
}

fn texts(result: &CallToolResult) -> impl Iterator<Item = &str> {
    result.content.iter().filter_map(|block| Some(block.as_text()?.text.as_str()))
}

struct Client {
    info: ClientConfig,
    progress: Option<mpsc::Sender<ProgressNotificationParam>>,
}

impl ClientHandler for Client {
    fn get_info(&self) -> ClientConfig {
        self.info.clone()
    }

    async fn on_progress(&self, notification: ProgressNotificationParam, _: NotificationContext<RoleClient>) {
        if let Some(progress) = &self.progress {
            progress.try_send(notification).ok();
        }
    }
}

/// Dropping it disconnects, which cancels its calls.
pub struct Connection(RunningService<RoleClient, Client>);

impl Connection {
    pub async fn open(settings: &Settings, client: Implementation) -> Result<Self> {
        Self::with_progress(settings, ClientConfig::new(Default::default(), client), None).await
    }

    /// `progress` receives the progress notifications of its calls.
    pub async fn with_progress(
        settings: &Settings,
        info: ClientConfig,
        progress: Option<mpsc::Sender<ProgressNotificationParam>>,
    ) -> Result<Self> {
        let home = Home(&settings.home);
        let url = settings.url.clone().or_else(|| home.running_relay()).with_context(|| {
            format!(
                "no relay is running on {}. Start one with `tabwire dev`, or name one with --url",
                home.0.display()
            )
        })?;
        let origin = origin_of(&url)?;
        let token = match &settings.token {
            Some(token) => token.trim().to_owned(),
            None if origin.is_loopback() => read_token_file(&home.token_file())?,
            // The owner token never leaves this machine.
            None => anyhow::bail!("set TABWIRE_TOKEN to your token for {url}"),
        };

        let http = http_client(settings, &origin)?.build()?;
        let config = StreamableHttpClientTransportConfig::with_uri(url.as_str()).auth_header(token);
        let lifecycle =
            ClientLifecycleMode::Discover { preferred_versions: vec![ProtocolVersion::V_2026_07_28] };
        let transport = StreamableHttpClientTransport::with_client(http, config);
        let running = Client { info, progress }.serve_with_lifecycle(transport, lifecycle).await;
        running.map(Self).map_err(|error| {
            if error.is_authorization_required() {
                anyhow!("the relay at {url} does not accept the token. `tabwire token create` makes one")
            } else {
                anyhow!("cannot reach a relay at {url}: {}", anyhow::Error::new(error).root_cause())
            }
        })
    }

    pub fn peer(&self) -> &Peer<RoleClient> {
        self.0.peer()
    }

    /// Calls a tool, for a client that supports no elicitation.
    pub async fn tool(&self, name: &'static str, arguments: Value) -> Result<CallToolResult, ErrorData> {
        match self.call_once(CallToolRequestParams::new(name).with_arguments(object(arguments))).await? {
            CallToolResponse::Complete(result) => Ok(result),
            _ => Err(ErrorData::internal_error("the relay's answer is not a result", None)),
        }
    }

    /// The label and all of a page's tools, from as many answers as that takes.
    pub async fn list_tools(&self, page: Option<&str>) -> Result<Text> {
        let mut listing = Listing::default();
        let mut request = json!({"page": page});
        loop {
            let answer = match text_of(&self.tool("list_page_tools", request).await?) {
                Ok(answer) => answer,
                refused => return Ok(refused),
            };
            match listing.add(&answer)? {
                Some(cursor) => request = json!({"cursor": cursor}),
                None => return listing.finish().map(Ok),
            }
        }
    }

    /// A transport failure becomes a tool error, like the relay's own refusals.
    pub async fn call_once(&self, request: CallToolRequestParams) -> Result<CallToolResponse, ErrorData> {
        // Checked here, since a 0.1.0 relay would run the call with the placeholder of an oversized integer.
        if let Some(Err(refusal)) = request.arguments.as_ref().map(integers::check) {
            return Ok(tool_refusal(&refusal).into());
        }
        // The relay stops reading such a request, and the broken connection could hide its 413.
        if serde_json::to_vec(&request).is_ok_and(|json| json.len() > MAX_BODY_BYTES) {
            return Ok(tool_error(TOO_LARGE.into()).into());
        }
        match self.0.call_tool_once(request).await {
            Ok(result) => Ok(result),
            Err(ServiceError::McpError(error)) => Err(error),
            Err(ServiceError::TransportSend(failure)) => Ok(tool_error(explain(&*failure.error)).into()),
            Err(error) => Ok(tool_error(explain(&error)).into()),
        }
    }
}

fn explain(failure: &(dyn Error + 'static)) -> String {
    match failure.downcast_ref::<StreamableHttpError<reqwest::Error>>() {
        // A proxy's 503 may come after the call ran, and has no such header.
        Some(StreamableHttpError::HttpStatus(HttpStatusError {
            status: 503, retry_after: Some(_), ..
        })) => "unavailable: The relay is busy, and nothing ran. Try again.".into(),
        Some(StreamableHttpError::HttpStatus(HttpStatusError { status: 429, .. })) => {
            "rate_limited: Nothing ran. Try again in a moment.".into()
        }
        // rmcp gives this status only as text.
        Some(StreamableHttpError::UnexpectedServerResponse(text)) if text.starts_with("HTTP 413") => {
            TOO_LARGE.into()
        }
        Some(StreamableHttpError::AuthRequired(_)) => {
            "unavailable: The relay no longer accepts the token, and nothing ran.".into()
        }
        _ => format!(
            "outcome_unknown: The relay did not answer ({}). Check the page before you repeat a write.",
            failure.to_string().trim()
        ),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_refusal_by_the_relay_says_that_nothing_ran() {
        let code = |status, retry_after: Option<&str>| {
            let status = HttpStatusError::new(status, retry_after.map(String::from));
            explain(&StreamableHttpError::<reqwest::Error>::from(status))
                .split(':')
                .next()
                .unwrap()
                .to_owned()
        };
        assert_eq!([code(503, Some("1")), code(429, None)], ["unavailable", "rate_limited"]);
        assert_eq!([code(503, None), code(502, Some("1"))], ["outcome_unknown"; 2]);
    }
}
