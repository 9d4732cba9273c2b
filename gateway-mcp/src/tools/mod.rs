//! The tools that a client sees, and one call of any of them from its arguments to its result.

pub(crate) mod arguments;
mod catalog;
pub(crate) mod confirm;
pub(crate) mod first_class;
pub mod integers;
mod invocation;
mod page_call;
mod progress;
mod relay_tools;
mod runner;

pub use self::catalog::{FIXED, REVISIONS, server_info};
pub(crate) use self::{catalog::fixed_for, runner::call};
