//! The audit log: searching, exporting and verifying it.

mod criteria;
mod evidence;
mod records;
mod search;
mod service;
mod subjects;

pub use self::{
    evidence::{checkpoint, export, verify},
    search::show,
};
