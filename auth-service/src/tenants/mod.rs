//! Tenants: their settings, their state, and the feed that tells the other services of both.

pub mod check;
mod feed;
mod table;

pub use self::{
    feed::Feed,
    table::{StoredTenant, Tenants, guests_issuer, parse_id, sealed_settings, sealing_context},
};
