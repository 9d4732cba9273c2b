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
    pub sentence: String,
}

impl Failure {
    pub fn invalid(sentence: impl Into<String>) -> Self {
        Self { status: StatusCode::BAD_REQUEST, sentence: sentence.into() }
    }

    pub fn not_found(sentence: impl Into<String>) -> Self {
        Self { status: StatusCode::NOT_FOUND, sentence: sentence.into() }
    }

    pub fn conflict(sentence: impl Into<String>) -> Self {
        Self { status: StatusCode::CONFLICT, sentence: sentence.into() }
    }
}

/// Only these codes come with a sentence for a person. Any other message may describe the relay's insides.
impl From<Status> for Failure {
    fn from(status: Status) -> Self {
        match status.code() {
            Code::InvalidArgument => Self::invalid(status.message()),
            Code::NotFound => Self::not_found(status.message()),
            Code::AlreadyExists | Code::FailedPrecondition => Self::conflict(status.message()),
            code => {
                tracing::warn!("a request of the console failed: {code:?}: {}", status.message());
                let Problem { status, advice } = Problem::unavailable();
                Self { status, sentence: advice }
            }
        }
    }
}

/// [`admit`](crate::admin::admit) makes the page, because it knows whose console this is.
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
        assert_eq!(Failure::from(Status::not_found("No such token.")).sentence, "No such token.");
        let hidden = Failure::from(Status::internal("postgres://db.internal refused"));
        assert_eq!(hidden.status, StatusCode::SERVICE_UNAVAILABLE);
        assert!(!hidden.sentence.contains("postgres"));
    }
}
