//! The MCP methods, which rmcp hands over, and the notifications that a client listens for.

mod handler;
mod notifications;
pub mod resources;

pub use self::{handler::Handler, notifications::Notifier};
