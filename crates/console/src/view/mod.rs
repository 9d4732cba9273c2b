//! What the sections' pages are made of.

mod frame;
mod parts;
mod text;

pub use self::{
    frame::{Confirmation, failure_page, page},
    parts::{copyable, empty, field, named, outsider_tag, panel, unseen},
    text::{counted, grouped, moment, utc},
};
