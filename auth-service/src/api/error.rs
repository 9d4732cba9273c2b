//! Every failure of the API is JSON, with a code for programs and a message that names the cause.

use axum::{
    Json,
    body::to_bytes,
    http::{HeaderValue, StatusCode, header},
    response::{IntoResponse, Response},
};
use serde_json::json;
use tabwire_web::Problem;
use tonic::{Code, Status};

use crate::error::Error;

const MAX_TEXT_BYTES: usize = 16 << 10;

pub struct ApiError {
    status: StatusCode,
    message: String,
    retry_after_seconds: Option<u32>,
}

impl ApiError {
    pub fn new(status: StatusCode, message: impl Into<String>) -> Self {
        Self { status, message: message.into(), retry_after_seconds: None }
    }

    pub fn invalid(message: impl Into<String>) -> Self {
        Self::new(StatusCode::BAD_REQUEST, message)
    }

    pub fn retry_after(self, seconds: u32) -> Self {
        Self { retry_after_seconds: Some(seconds), ..self }
    }

    fn code(&self) -> &'static str {
        match self.status {
            StatusCode::UNAUTHORIZED => "invalid_key",
            StatusCode::FORBIDDEN => "tenant_suspended",
            StatusCode::NOT_FOUND => "not_found",
            StatusCode::METHOD_NOT_ALLOWED => "method_not_allowed",
            StatusCode::CONFLICT => "conflict",
            StatusCode::TOO_MANY_REQUESTS => "rate_limited",
            status if status.is_client_error() => "invalid_request",
            _ => "unavailable",
        }
    }
}

impl IntoResponse for ApiError {
    fn into_response(self) -> Response {
        let body = Json(json!({"error": self.code(), "message": self.message}));
        let challenge =
            (self.status == StatusCode::UNAUTHORIZED).then_some([(header::WWW_AUTHENTICATE, "Bearer")]);
        let retry = self.retry_after_seconds.map(|seconds| [(header::RETRY_AFTER, seconds.to_string())]);
        (self.status, challenge, retry, body).into_response()
    }
}

/// Only these codes come with a sentence for the caller.
impl From<Status> for ApiError {
    fn from(status: Status) -> Self {
        match status.code() {
            Code::InvalidArgument => Self::invalid(status.message()),
            Code::NotFound => Self::new(StatusCode::NOT_FOUND, status.message()),
            Code::AlreadyExists | Code::FailedPrecondition => {
                Self::new(StatusCode::CONFLICT, status.message())
            }
            _ => Self::new(StatusCode::SERVICE_UNAVAILABLE, Problem::unavailable().advice),
        }
    }
}

impl From<Error> for ApiError {
    fn from(Error(status): Error) -> Self {
        status.into()
    }
}

/// Rewrites what the router and its extractors refuse in plain text. No answer may be cached.
pub async fn as_json(mut response: Response) -> Response {
    let status = response.status();
    let is_json = response.headers().get(header::CONTENT_TYPE).is_some_and(|kind| kind == "application/json");
    if !status.is_success() && !is_json {
        let text = to_bytes(response.into_body(), MAX_TEXT_BYTES).await.unwrap_or_default();
        let message = match status {
            StatusCode::METHOD_NOT_ALLOWED => "This route does not take this method.".into(),
            _ => String::from_utf8_lossy(&text),
        };
        response = ApiError::new(status, message.trim()).into_response();
    }
    response.headers_mut().insert(header::CACHE_CONTROL, HeaderValue::from_static("no-store"));
    response
}
