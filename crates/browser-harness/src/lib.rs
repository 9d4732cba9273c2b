//! Drives a page and its Tabwire widget in Chromium, with real clicks. It knows nothing of the relay but a URL.
//!
//! [`Browser`] starts Chromium, and [`Tab`] takes it over to load a page and act as the person at it.

mod browser;
mod devtools;
mod events;
mod process;
mod storage_state;
mod tab;

pub use crate::{
    browser::{Browser, Screen, find_chromium},
    events::{AdapterFiles, Console},
    process::Process,
    storage_state::StorageState,
    tab::{Adapter, Tab},
};
