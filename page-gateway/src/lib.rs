//! The page gateway: holds the tabs' WebSockets, checks origin, size and rate, and forwards frames.
//! It knows nothing of MCP or roles.
//!
//! `gateway` takes the handshake, once `admission` allows it. `socket` then runs the connection: it speaks
//! to the tab through `web_socket`, and to the tab's room through `upstream`.

mod admission;
mod close;
mod gateway;
mod socket;
mod upstream;
// Public only so that it can be fuzzed.
#[doc(hidden)]
pub mod web_socket;

pub use crate::gateway::PageGateway;
