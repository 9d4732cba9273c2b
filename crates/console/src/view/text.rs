//! Numbers and times, as people read them. Every time is in UTC.

use jiff::Timestamp;
use maud::{Markup, html};

/// With commas between the thousands.
pub fn grouped(number: u64) -> String {
    match number {
        0..1_000 => number.to_string(),
        _ => format!("{},{:03}", grouped(number / 1_000), number % 1_000),
    }
}

pub fn counted(number: u64, noun: &str) -> String {
    format!("{} {noun}{}", grouped(number), if number == 1 { "" } else { "s" })
}

/// `pattern` is as for `strftime`.
pub fn utc(at_ms: u64, pattern: &str) -> String {
    let at = i64::try_from(at_ms).ok().and_then(|ms| Timestamp::from_millisecond(ms).ok());
    at.unwrap_or(Timestamp::MAX).strftime(pattern).to_string()
}

pub fn moment(at_ms: u64) -> Markup {
    html! { time datetime=(utc(at_ms, "%FT%TZ")) { (utc(at_ms, "%F %R UTC")) } }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_are_grouped_and_counted() {
        assert_eq!([0, 999, 1_000, 12_005_060].map(grouped), ["0", "999", "1,000", "12,005,060"]);
        assert_eq!([counted(1, "call"), counted(0, "call")], ["1 call", "0 calls"]);
    }

    #[test]
    fn a_time_past_the_calendar_is_its_last_year() {
        assert_eq!([utc(90_000_000, "%F %R"), utc(u64::MAX, "%Y")], ["1970-01-02 01:00", "9999"]);
    }
}
