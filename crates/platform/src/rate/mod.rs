//! Rate limits.

mod allowances;
mod local;
mod shared;

pub use self::{allowances::OverLimit, local::PerMinute, shared::SharedRate};
