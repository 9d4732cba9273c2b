//! A tenant's members and guests. A person is an identity, not a name: an id is never reused, and a removal holds
//! for the person's subject and email until an administrator restores them.

pub mod admin;
pub mod admission;
pub mod app_users;
pub mod declared;
pub mod guests;
pub mod members_file;
pub mod owner;
mod plan;
pub mod provider_change;
mod removals;
mod roster;
mod table;

pub use self::{
    roster::Entry,
    table::{find_people, get, list, list_declared, made_recently},
};
