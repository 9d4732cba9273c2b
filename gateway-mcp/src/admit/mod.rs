//! Who is asking, and whether they may ask so much.

pub mod admission;
pub mod agents;
pub mod open_call;
pub mod quota;
pub mod session;
pub mod tokens;
