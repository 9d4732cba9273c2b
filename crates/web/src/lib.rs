//! What the relay's own web pages share: the look, the headers, forms, and knowing who is signed in.
//! Pages are written with maud, which escapes every value.

pub mod cookies;
pub mod flash;
mod form;
mod page;
mod problem;
mod protect;
mod visitor;

pub use self::{
    form::{form_key, idempotency_key, shown_to},
    page::{Style, card, copyable},
    problem::Problem,
    protect::protect,
    visitor::{sign_in_path, sign_in_redirect, sign_out_form, signed_in, visitor},
};
