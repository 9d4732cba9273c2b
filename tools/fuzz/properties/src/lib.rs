//! Properties of the hand-written parsers. Each `check` takes any bytes, and panics if its property fails.

pub mod image;
pub mod origin;
pub mod web_socket;
