//! Who sent a request: a person by their token, or an agent by one that a tab made.

mod agents;
mod authenticator;
mod identity;
pub mod secrets;
mod sessions;
mod tokens;

pub use self::{
    authenticator::{AuthError, Authenticator},
    identity::{CallerKind, EndpointKind, Identity},
    sessions::{SESSION_ID, Session},
    tokens::TokenError,
};
