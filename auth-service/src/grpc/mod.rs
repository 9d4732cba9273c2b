//! The gRPC services of auth.proto. They convert between messages and domain types.

mod auth;
mod keys;
mod members;
mod tenants;
mod tokens;

pub use self::auth::AuthApi;
