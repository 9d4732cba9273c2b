//! The relay as an OpenID client of a tenant's identity provider. Providers bend the types of what they send, so
//! only what the relay uses is read, and nothing else can fail a sign-in.

mod claims;
mod client;
mod discovery;
mod json;
mod signature;

pub use self::{
    client::{Attempt, Callback, Client, Options, Refused, SignedIn},
    discovery::{SHARED_ISSUER_ADVICE, SharedIssuer, check, is_shared_issuer},
    json::{Claims, text},
};
