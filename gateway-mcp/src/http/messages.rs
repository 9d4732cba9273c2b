//! Hands JSON-RPC messages to rmcp, and does for the 2025 revisions what rmcp cannot without sessions of its own.

use std::sync::{Arc, OnceLock};

use axum::{
    Json,
    body::{Body, Bytes, to_bytes},
    extract::Request,
    http::{HeaderName, HeaderValue, StatusCode, header, request::Parts},
    response::{IntoResponse as _, Response},
};
use futures::future::join_all;
use rmcp::{
    model::{ClientJsonRpcMessage, ClientNotification, ErrorCode},
    transport::{
        StreamableHttpServerConfig, StreamableHttpService,
        streamable_http_server::session::never::NeverSessionManager,
    },
};
use serde_json::{Value, json};
use tabwire_platform::http::Stopping;
use tokio_util::sync::CancellationToken;

use super::error::HttpError;
use crate::{
    auth::{Identity, SESSION_ID},
    exchange::{Exchange, cancellation_key},
    limits::Permit,
    mcp::Handler,
    services::Services,
    signals::Signals,
    sse::SseSender,
    tools::confirm,
};

const REVISION: HeaderName = HeaderName::from_static("mcp-protocol-version");
const BATCH_REVISION: &str = "2025-03-26";
const MAX_BATCH: usize = 32;

/// A POST that has been authenticated, without its body.
#[derive(Clone)]
pub struct Post {
    pub head: Parts,
    pub identity: Arc<Identity>,
    pub permit: Arc<Permit>,
    pub sse: SseSender,
}

pub struct Dispatcher {
    rmcp: StreamableHttpService<Handler, NeverSessionManager>,
    signals: Arc<Signals>,
}

impl Dispatcher {
    pub fn new(services: &Arc<Services>) -> Self {
        // Stateless, because rmcp's own sessions live in one process. Host is checked before this route.
        let config = StreamableHttpServerConfig::default()
            .with_legacy_session_mode(false)
            .with_json_response(true)
            .disable_allowed_hosts();
        let handler = Handler { services: services.clone() };
        let rmcp = StreamableHttpService::new(move || Ok(handler.clone()), Arc::default(), config);
        Self { rmcp, signals: services.signals.clone() }
    }

    pub async fn dispatch(&self, post: Post, body: Bytes) -> Result<Response, HttpError> {
        if body.trim_ascii_start().starts_with(b"[") {
            Box::pin(self.batch(post, &body)).await
        } else {
            self.message(post, body).await
        }
    }

    async fn message(&self, post: Post, body: Bytes) -> Result<Response, HttpError> {
        let Post { mut head, identity, permit, sse } = post;
        let exchange = Arc::new(Exchange {
            identity,
            sse,
            stopping: stopping(&head),
            permit,
            new_session_id: OnceLock::new(),
            cancelled: CancellationToken::new(),
        });
        head.extensions.insert(exchange.clone());
        let request = Request::from_parts(head, Body::from(body.clone()));
        let mut response = self.rmcp.handle(request).await.map(Body::new);

        if response.status() == StatusCode::ACCEPTED {
            // rmcp accepts a notification and tells nobody.
            self.forward_cancellation(&exchange.identity, &body).await;
        } else if response.status().is_client_error() {
            // rmcp refuses a client's answer to a question.
            let message = serde_json::from_slice(&body).map_err(HttpError::not_json)?;
            if confirm::forward_answer(&self.signals, &exchange.identity, &message).await {
                return Ok(StatusCode::ACCEPTED.into_response());
            }
        } else if exchange.cancelled.is_cancelled() {
            // A cancelled request gets no response, and an empty stream is how HTTP says so.
            return Ok([(header::CONTENT_TYPE, "text/event-stream")].into_response());
        } else if let Some(id) = exchange.new_session_id.get().and_then(|id| id.parse().ok()) {
            response.headers_mut().insert(SESSION_ID, id);
        }
        Ok(response)
    }

    async fn forward_cancellation(&self, identity: &Identity, body: &[u8]) {
        if let Some(session_id) = identity.session_id()
            && let Ok(ClientJsonRpcMessage::Notification(message)) = serde_json::from_slice(body)
            && let ClientNotification::CancelledNotification(cancelled) = message.notification
            && let Some(request) = cancelled.params.request_id
        {
            self.signals.send(&cancellation_key(session_id, &request), "").await;
        }
    }

    /// Several messages in one request, which only one old revision allows.
    async fn batch(&self, post: Post, body: &[u8]) -> Result<Response, HttpError> {
        let messages: Vec<Value> = serde_json::from_slice(body).map_err(HttpError::not_json)?;
        let of_session = post.identity.session().map(|session| session.revision.as_bytes());
        let revision = post.head.headers.get(REVISION).map(HeaderValue::as_bytes).or(of_session);
        if revision.is_some_and(|revision| revision != BATCH_REVISION.as_bytes())
            || !(1..=MAX_BATCH).contains(&messages.len())
        {
            let rule = format!(
                "Only revision {BATCH_REVISION} has batches, of 1 to {MAX_BATCH}. Send one message a request."
            );
            return Err(HttpError::new(StatusCode::BAD_REQUEST, rule));
        }
        let answers =
            join_all(messages.into_iter().map(|message| self.batch_item(post.clone(), message))).await;
        let answers: Vec<Value> = answers.into_iter().flatten().collect();
        Ok(if answers.is_empty() {
            StatusCode::ACCEPTED.into_response()
        } else {
            Json(answers).into_response()
        })
    }

    /// `None` for a message that has no answer.
    async fn batch_item(&self, post: Post, message: Value) -> Option<Value> {
        let response = self.message(post, message.to_string().into()).await.into_response();
        let body = to_bytes(response.into_body(), usize::MAX).await.ok()?;
        if body.is_empty() {
            return None;
        }
        Some(serde_json::from_slice(&body).unwrap_or_else(|_| {
            let error =
                json!({"code": ErrorCode::INVALID_REQUEST, "message": String::from_utf8_lossy(&body)});
            json!({"jsonrpc": "2.0", "id": message["id"], "error": error})
        }))
    }
}

pub fn stopping(head: &Parts) -> Stopping {
    head.extensions.get().cloned().unwrap_or_default()
}
