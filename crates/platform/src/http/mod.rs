//! The HTTP server under every public route.

mod budget;
mod drained;
mod host_guard;
mod probes;
mod server;
mod unauthenticated;

pub use self::{
    host_guard::{Arrival, HostGuard},
    probes::with_probes,
    server::{Expendable, Server, Stopping, listen},
    unauthenticated::UnauthenticatedConnection,
};
