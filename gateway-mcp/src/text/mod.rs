//! All that a client reads.

pub mod imitation;
pub mod render;
pub mod wording;
