//! A tool call, from its arguments to its result.

pub mod arguments;
pub mod confirm;
pub mod integers;
pub mod progress;
pub mod tool_call;
