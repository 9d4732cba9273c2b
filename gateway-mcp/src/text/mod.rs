//! All the text that a client reads.

pub mod label;
pub mod listing;
pub mod notes;
pub mod pages;
pub mod render;
pub mod wording;
