//! What the sections' pages are made of.

mod attachment;
mod parts;
mod text;

pub use self::{
    attachment::attachment,
    parts::{copyable, empty, field, guest_tag, named, panel, visually_hidden},
    text::{counted, grouped, moment, utc},
};
