//! JSON text as clients and pages write it, made fit for a strict parser.

pub mod integers;
mod message;
pub mod surrogates;

pub use self::message::{mend_message, parse};
