//! Times, as people type and read them.

use anyhow::{Context as _, Result};
use jiff::{Span, SpanRelativeTo, Timestamp, civil::DateTime, tz::TimeZone};
use tabwire_platform::clock::now_ms;

pub fn show(ms: u64) -> String {
    Timestamp::from_millisecond(ms as i64).map_or_else(|_| ms.to_string(), |time| format!("{time:.3}"))
}

pub fn length_ms(typed: &str) -> Result<u64> {
    let length = typed
        .trim()
        .to_lowercase()
        .parse()
        .and_then(|span: Span| span.to_duration(SpanRelativeTo::days_are_24_hours()));
    length
        .ok()
        .and_then(|length| length.as_millis().try_into().ok())
        .context("write a length of time like 45m, 12h or 90d")
}

/// A time without an offset is in UTC, as the log's are.
pub fn moment_ms(typed: &str) -> Result<u64> {
    let in_utc = |_| typed.trim().parse::<DateTime>().and_then(|time| TimeZone::UTC.to_timestamp(time));
    match typed.trim().parse::<Timestamp>().or_else(in_utc) {
        // 0 would mean no limit.
        Ok(time) => Ok(time.as_millisecond().max(1) as u64),
        Err(_) => {
            let ago = length_ms(typed)
                .ok()
                .context("write a time like 2026-01-31 or 2026-01-31T14:00, or how long ago, like 2h")?;
            Ok(now_ms().saturating_sub(ago).max(1))
        }
    }
}
