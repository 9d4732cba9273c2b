//! Tenants: their settings, their state, and the feed that tells the other services of both.

pub mod api_keys;
pub mod check;
mod feed;
mod sign_in;
mod table;

pub use self::{
    feed::Feed,
    sign_in::{APP_ISSUER, guests_issuer, issuer, page_token_keys},
    table::{StoredTenant, Tenants, parse_id, sealed_settings, sealing_context},
};
