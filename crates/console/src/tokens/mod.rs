//! Everything that stands for a member or a guest: bearer tokens, and the clients and browsers that signed in.

mod create;
mod list;
mod parts;
mod revoke;
mod service;

pub use self::{
    create::create,
    list::list,
    revoke::{confirm_revocation, revoke},
};
