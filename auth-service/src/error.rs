//! Why something was not done: a refusal with a sentence for the person, or the database's failure.

use std::fmt::Display;

use tabwire_platform::grpc::unavailable;
use tonic::Status;

#[derive(Debug)]
pub struct Error(pub Status);

pub type Result<T, E = Error> = std::result::Result<T, E>;

impl Error {
    pub fn invalid(message: impl Into<String>) -> Self {
        Self(Status::invalid_argument(message))
    }

    pub fn not_found(message: impl Into<String>) -> Self {
        Self(Status::not_found(message))
    }

    pub fn already_exists(message: impl Into<String>) -> Self {
        Self(Status::already_exists(message))
    }

    pub fn precondition(message: impl Into<String>) -> Self {
        Self(Status::failed_precondition(message))
    }

    pub fn over_limit(message: impl Into<String>) -> Self {
        Self(Status::resource_exhausted(message))
    }

    /// Says where in a file or a list the error is.
    pub fn at(self, location: impl Display) -> Self {
        Self(Status::new(self.0.code(), format!("{location}: {}", self.0.message())))
    }
}

impl From<sqlx::Error> for Error {
    fn from(error: sqlx::Error) -> Self {
        Self(unavailable(error))
    }
}

impl From<anyhow::Error> for Error {
    fn from(error: anyhow::Error) -> Self {
        Self(unavailable(error))
    }
}

impl From<Error> for Status {
    fn from(Error(status): Error) -> Self {
        status
    }
}

impl From<Error> for anyhow::Error {
    fn from(Error(status): Error) -> Self {
        Self::msg(status.message().to_owned())
    }
}
