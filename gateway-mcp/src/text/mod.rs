//! All the text that a client reads.

pub mod label;
pub mod render;
pub mod wording;
