//! A temporary relay and its MCP clients. With a browser, they are what `tabwire check` and `tabwire lesson` run on.

mod client;
mod links;
mod relay;

pub use self::{
    client::{Listing, PageClient, Tool},
    links::Links,
    relay::TempRelay,
};
