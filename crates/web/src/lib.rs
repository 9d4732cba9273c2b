//! What the relay's own web pages share: the look, the headers, and knowing who is signed in.
//! Pages are written with maud, which escapes every value.

pub mod cookies;
mod page;
mod visitor;

pub use self::{
    page::{Problem, Style, card, copyable, protect},
    visitor::{sign_out_form, signed_in, visitor},
};
