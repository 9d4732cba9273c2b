//! Knowledge that goes stale unless it is confirmed.

use std::time::Duration;

use parking_lot::Mutex;
use tokio::time::Instant;

pub struct ValidUntil {
    lifetime: Duration,
    confirmed_at: Mutex<Instant>,
}

impl ValidUntil {
    /// Confirmed just now.
    pub fn new(lifetime: Duration) -> Self {
        Self { lifetime, confirmed_at: Mutex::new(Instant::now()) }
    }

    pub fn confirm(&self, at: Instant) {
        *self.confirmed_at.lock() = at;
    }

    pub fn is_valid(&self) -> bool {
        self.confirmed_at.lock().elapsed() < self.lifetime
    }
}
