//! How much the gateway takes on: requests at once, calls a minute, and guesses at secrets.

mod capacity;
mod guesses;
mod quota;

pub use self::{
    capacity::{Capacity, Permit},
    guesses::GuessLimit,
    quota::{Charge, QuotaKind, Quotas},
};
