//! The tenant's members, and which of them are administrators.

pub mod edit;
mod list;
mod parts;
pub mod removed;
mod service;

pub use self::{
    list::{add, confirm_removal, index, remove, set_role},
    parts::label,
};
