//! `/mcp` and `/g/mcp`: `endpoint` authenticates and reads a request, and `messages` hands it to rmcp.

mod endpoint;
mod error;
mod messages;

pub use self::endpoint::routes;
