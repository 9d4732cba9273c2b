//! What the endpoints for clients answer, in the form of RFC 6749.

use axum::{
    Json,
    http::{StatusCode, header},
    response::{IntoResponse, Response},
};
use serde_json::{Value, json};
use tabwire_web::Problem;

use crate::error::Error;

pub struct OAuthError {
    pub code: &'static str,
    pub description: String,
}

pub fn refuse<T>(code: &'static str, description: impl Into<String>) -> Result<T, OAuthError> {
    Err(OAuthError { code, description: description.into() })
}

/// JSON that holds a secret.
pub fn uncached(status: StatusCode, body: Value) -> Response {
    (status, [(header::CACHE_CONTROL, "no-store")], Json(body)).into_response()
}

impl OAuthError {
    fn status(&self) -> StatusCode {
        match self.code {
            "invalid_client" => StatusCode::UNAUTHORIZED,
            "temporarily_unavailable" => StatusCode::SERVICE_UNAVAILABLE,
            _ => StatusCode::BAD_REQUEST,
        }
    }
}

impl IntoResponse for OAuthError {
    fn into_response(self) -> Response {
        metrics::counter!("tabwire_oauth_refused_total", "error" => self.code).increment(1);
        let body =
            uncached(self.status(), json!({"error": self.code, "error_description": self.description}));
        if self.status() == StatusCode::UNAUTHORIZED {
            return ([(header::WWW_AUTHENTICATE, "Basic realm=\"tabwire\"")], body).into_response();
        }
        body
    }
}

impl<E: Into<Error>> From<E> for OAuthError {
    fn from(error: E) -> Self {
        // The conversion logs the cause, which an unauthenticated caller must not see.
        drop(error.into());
        Self { code: "temporarily_unavailable", description: Problem::unavailable().advice }
    }
}

impl From<OAuthError> for Problem {
    fn from(error: OAuthError) -> Self {
        let status = if error.status().is_server_error() { error.status() } else { StatusCode::BAD_REQUEST };
        Self::new(status, error.description)
    }
}

impl From<Error> for Problem {
    fn from(Error(status): Error) -> Self {
        match status.code() {
            tonic::Code::ResourceExhausted => {
                Self::new(StatusCode::TOO_MANY_REQUESTS, format!("You cannot join: {}.", status.message()))
            }
            _ => Self::unavailable(),
        }
    }
}
