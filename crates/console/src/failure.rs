//! Why a request failed, in a sentence for the administrator.

use axum::{
    Extension,
    http::StatusCode,
    response::{IntoResponse, Response},
};
use tabwire_web::Problem;
use tonic::{Code, Status};

pub type Result<T = Response> = std::result::Result<T, Failure>;

#[derive(Clone, Debug)]
pub struct Failure {
    pub status: StatusCode,
    pub message: String,
}

impl Failure {
    pub fn invalid(message: impl Into<String>) -> Self {
        Self { status: StatusCode::BAD_REQUEST, message: message.into() }
    }

    pub fn not_found(message: impl Into<String>) -> Self {
        Self { status: StatusCode::NOT_FOUND, message: message.into() }
    }

    pub fn conflict(message: impl Into<String>) -> Self {
        Self { status: StatusCode::CONFLICT, message: message.into() }
    }
}

/// Only these codes come with a sentence for a person. Any other message may reveal internal details.
impl From<Status> for Failure {
    fn from(status: Status) -> Self {
        match status.code() {
            Code::InvalidArgument => Self::invalid(status.message()),
            Code::NotFound => Self::not_found(status.message()),
            Code::AlreadyExists | Code::FailedPrecondition => Self::conflict(status.message()),
            code => {
                tracing::warn!("a request of the console failed: {code:?}: {}", status.message());
                let Problem { status, advice, .. } = Problem::unavailable();
                Self { status, message: advice }
            }
        }
    }
}

/// The middleware in `access` renders the page, because it knows the tenant and the administrator.
impl IntoResponse for Failure {
    fn into_response(self) -> Response {
        (self.status, Extension(self)).into_response()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_sentence_for_a_person_is_shown() {
        assert_eq!(Failure::from(Status::not_found("No such token.")).message, "No such token.");
        let hidden = Failure::from(Status::internal("postgres://db.internal refused"));
        assert_eq!(hidden.status, StatusCode::SERVICE_UNAVAILABLE);
        assert!(!hidden.message.contains("postgres"));
    }
}
