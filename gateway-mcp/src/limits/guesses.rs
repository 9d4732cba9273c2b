//! Each unknown token or invite costs a query, so an address may send only so many a minute.

use std::sync::Arc;

use tabwire_platform::rate::{OverLimit, SharedRate};
use tabwire_tenancy::TenantContext;

#[derive(Clone)]
pub struct GuessLimit {
    rates: Arc<SharedRate>,
    /// Keeps each kind of secret's count apart.
    key_prefix: &'static str,
    per_address: u32,
}

impl GuessLimit {
    pub fn new(rates: Arc<SharedRate>, key_prefix: &'static str, per_address: u32) -> Self {
        Self { rates, key_prefix, per_address }
    }

    pub fn check(&self, context: &TenantContext) -> Result<(), OverLimit> {
        self.rates.peek(&self.key(context), self.per_address)
    }

    pub fn count_miss(&self, context: &TenantContext) {
        self.rates.check(&self.key(context), self.per_address).ok();
    }

    fn key(&self, context: &TenantContext) -> String {
        format!("{} {} {}", self.key_prefix, context.name(), context.address)
    }
}
