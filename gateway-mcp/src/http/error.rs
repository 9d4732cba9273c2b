//! The replies to requests that do not get as far as an MCP method.

use axum::{
    Json,
    http::{StatusCode, header},
    response::{IntoResponse, Response},
};
use rmcp::model::ErrorCode;
use serde_json::json;

use crate::auth::{AuthError, EndpointKind, TokenError};

pub struct HttpError {
    pub status: StatusCode,
    code: ErrorCode,
    message: String,
}

impl HttpError {
    pub fn new(status: StatusCode, message: impl Into<String>) -> Self {
        Self { status, code: ErrorCode::INVALID_REQUEST, message: message.into() }
    }

    pub fn not_json(error: serde_json::Error) -> Self {
        let message = format!("The request body is not JSON: {error}.");
        Self { status: StatusCode::BAD_REQUEST, code: ErrorCode::PARSE_ERROR, message }
    }

    pub fn from_auth(error: AuthError, endpoint: EndpointKind) -> Self {
        let (status, message) = match (error, endpoint) {
            (AuthError::NoToken, EndpointKind::People) => {
                (StatusCode::UNAUTHORIZED, "Sign in with OAuth, or send a token as `Authorization: Bearer`.")
            }
            (AuthError::NoToken, EndpointKind::Agents) => {
                (StatusCode::UNAUTHORIZED, "Send an agent token as `Authorization: Bearer`.")
            }
            (AuthError::Token(TokenError::Invalid), EndpointKind::People) => (
                StatusCode::UNAUTHORIZED,
                "The token is unknown, expired or revoked. Sign in again, or ask for a new one.",
            ),
            (AuthError::Token(TokenError::Invalid), EndpointKind::Agents) => (
                StatusCode::UNAUTHORIZED,
                "The agent token is unknown, expired or cancelled. Ask the person at the tab for a new one.",
            ),
            (AuthError::Token(TokenError::TooManyGuesses), _) => (
                StatusCode::TOO_MANY_REQUESTS,
                "This address has sent too many bad tokens (MAX_SIGN_INS_PER_ADDRESS).",
            ),
            (AuthError::Token(TokenError::Unavailable), _) => (
                StatusCode::SERVICE_UNAVAILABLE,
                "unavailable: The relay cannot check tokens just now. Try again.",
            ),
            (AuthError::UnknownSession, _) => {
                (StatusCode::NOT_FOUND, "The session is unknown or has expired. Initialize again.")
            }
        };
        Self::new(status, message)
    }
}

impl IntoResponse for HttpError {
    fn into_response(self) -> Response {
        let Self { status, code, message } = self;
        metrics::counter!("tabwire_mcp_refused_total", "status" => status.as_str().to_owned()).increment(1);
        let advice = match status {
            StatusCode::METHOD_NOT_ALLOWED => Some([(header::ALLOW, "GET, POST")]),
            StatusCode::SERVICE_UNAVAILABLE | StatusCode::TOO_MANY_REQUESTS => {
                Some([(header::RETRY_AFTER, "1")])
            }
            _ => None,
        };
        if status != StatusCode::BAD_REQUEST {
            // Not JSON-RPC: rmcp's client would take that for a stray reply, and wait on for its own.
            return (status, advice, message + "\n").into_response();
        }
        (status, Json(json!({"jsonrpc": "2.0", "id": null, "error": {"code": code, "message": message}})))
            .into_response()
    }
}
