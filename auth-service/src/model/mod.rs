//! Who people are. Nothing here does I/O.

mod identity;
mod member;
pub mod names;

pub use self::{
    identity::Identity,
    member::{Member, Source},
};
