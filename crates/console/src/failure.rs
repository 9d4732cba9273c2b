//! Why a request failed, in a sentence for the administrator.

use axum::{
    Extension,
    http::StatusCode,
    response::{IntoResponse, Response},
};
use serde::{Deserialize, Serialize};
use tabwire_web::Problem;
use tonic::{Code, Status};

/// A service's message may quote what was typed, and must fit in a cookie.
const MAX_MESSAGE_BYTES: usize = 600;

pub type Result<T = Response> = std::result::Result<T, Failure>;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Failure {
    status: u16,
    pub message: String,
}

impl Failure {
    fn new(status: StatusCode, message: &str) -> Self {
        Self {
            status: status.as_u16(),
            message: message[..message.floor_char_boundary(MAX_MESSAGE_BYTES)].into(),
        }
    }

    pub fn invalid(message: &str) -> Self {
        Self::new(StatusCode::BAD_REQUEST, message)
    }

    pub fn not_found(message: &str) -> Self {
        Self::new(StatusCode::NOT_FOUND, message)
    }

    pub fn conflict(message: &str) -> Self {
        Self::new(StatusCode::CONFLICT, message)
    }

    pub fn status(&self) -> StatusCode {
        StatusCode::from_u16(self.status).unwrap_or(StatusCode::BAD_REQUEST)
    }

    /// For ending something. If it was there when they were asked to confirm, and is gone now, they have their wish.
    pub fn unless_gone_since(self, confirmed: bool) -> Result<()> {
        if confirmed && self.status() == StatusCode::NOT_FOUND { Ok(()) } else { Err(self) }
    }
}

impl From<Problem> for Failure {
    fn from(problem: Problem) -> Self {
        Self::new(problem.status, &problem.advice)
    }
}

/// Only these codes come with a sentence for a person. Any other message may reveal internal details.
impl From<Status> for Failure {
    fn from(status: Status) -> Self {
        let message = as_sentence(status.message());
        match status.code() {
            Code::InvalidArgument => Self::invalid(&message),
            Code::NotFound => Self::not_found(&message),
            Code::AlreadyExists | Code::FailedPrecondition => Self::conflict(&message),
            code => {
                tracing::warn!("a request of the console failed: {code:?}: {}", status.message());
                Problem::unavailable().into()
            }
        }
    }
}

/// The services write for a terminal, without a capital or a full stop.
fn as_sentence(message: &str) -> String {
    let mut sentence = format!("{}.", message.trim_end_matches('.'));
    if let Some(first) = sentence.get_mut(..1) {
        first.make_ascii_uppercase();
    }
    sentence
}

/// The middleware in `access` renders the page, because it knows the tenant and the administrator.
impl IntoResponse for Failure {
    fn into_response(self) -> Response {
        (self.status(), Extension(self)).into_response()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_sentence_for_a_person_is_shown() {
        assert_eq!(Failure::from(Status::not_found("no such token")).message, "No such token.");
        let hidden = Failure::from(Status::internal("postgres://db.internal refused"));
        assert_eq!(hidden.status(), StatusCode::SERVICE_UNAVAILABLE);
        assert!(!hidden.message.contains("postgres"));
    }
}
