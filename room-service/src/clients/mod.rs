//! The side that the MCP gateways reach.

pub mod api;
pub mod call_stream;
pub mod substreams;
