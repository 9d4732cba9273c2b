//! Times in milliseconds, as the tables store them.

use jiff::Timestamp;

pub const MINUTE_MS: u64 = 60 * 1_000;
pub const HOUR_MS: u64 = 60 * MINUTE_MS;
pub const DAY_MS: u64 = 24 * HOUR_MS;

pub fn rfc_3339(at_ms: u64) -> String {
    format!("{:.3}", Timestamp::from_millisecond(at_ms as i64).unwrap_or(Timestamp::MAX))
}
