//! Time, as the state machines take it.

/// Milliseconds since 1970.
pub type Millis = u64;
