//! One tab's socket, from its Hello to its close frame.

mod connection;
mod frame;
mod token;

pub use self::connection::{Shared, send_close, serve};
