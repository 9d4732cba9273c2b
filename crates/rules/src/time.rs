//! Time, as the state machines take it.

/// Milliseconds since 1970.
pub type Millis = u64;

pub fn earliest(deadlines: &[Option<Millis>]) -> Option<Millis> {
    deadlines.iter().filter_map(|deadline| *deadline).min()
}
