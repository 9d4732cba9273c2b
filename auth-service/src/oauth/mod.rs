//! The OAuth 2.1 server that MCP clients expect, once for each tenant, and the sign-in behind it.

mod authorization;
mod clients;
mod error;
mod grants;
mod http;
mod recheck;
mod server;

pub use self::{http::routes, server::OAuthServer};
