//! A search of the log, as it was typed.

use jiff::{civil::DateTime, tz::TimeZone};
use serde::Deserialize;
use tabwire_proto::audit::Filter;

use crate::failure::{Failure, Result};

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Criteria {
    /// An id, or all or part of a name or an email.
    pub user: String,
    pub page: String,
    pub tool: String,
    pub since: String,
    pub until: String,
    /// The number of the last record on the page before, or 0.
    pub before: u64,
}

impl Criteria {
    /// What a link needs to repeat the search.
    pub fn parameters(&self) -> [(&str, &str); 5] {
        let Self { user, page, tool, since, until, .. } = self;
        [("user", user), ("page", page), ("tool", tool), ("since", since), ("until", until)]
    }

    pub fn narrows(&self) -> bool {
        self.parameters().iter().any(|(_, value)| !value.is_empty())
    }

    /// `people` are the ids of those whom `user` was found to mean.
    pub fn filter(&self, people: Vec<String>) -> Result<Filter> {
        let since_ms = parse_utc(&self.since)?;
        let until_ms = parse_utc(&self.until)?;
        if until_ms != 0 && until_ms <= since_ms {
            return Err(Failure::invalid("The second time must be later than the first."));
        }
        let [user_id, page_id, tool] =
            [&self.user, &self.page, &self.tool].map(|text| text.trim().to_owned());
        Ok(Filter { user_id, page_id, tool, since_ms, until_ms, other_user_ids: people })
    }
}

/// In a filter, 0 means that no time was given.
fn parse_utc(text: &str) -> Result<u64> {
    if text.is_empty() {
        return Ok(0);
    }
    let at = text.parse::<DateTime>().and_then(|civil| TimeZone::UTC.to_timestamp(civil));
    let at = at.map_err(|_| Failure::invalid("Write a time like 2026-01-31T09:00, in UTC."))?;
    Ok(at.as_millisecond().max(1).unsigned_abs())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn between(since: &str, until: &str) -> Option<(u64, u64)> {
        let criteria = Criteria { since: since.into(), until: until.into(), ..Criteria::default() };
        criteria.filter(Vec::new()).ok().map(|filter| (filter.since_ms, filter.until_ms))
    }

    #[test]
    fn times_are_read_as_utc() {
        assert_eq!(between("", ""), Some((0, 0)));
        assert_eq!(between("1970-01-01T00:01", "1970-01-02"), Some((60_000, 86_400_000)));
    }

    #[test]
    fn an_end_before_1970_matches_nothing_rather_than_everything() {
        assert_eq!(between("", "1969-01-01T00:00"), Some((0, 1)));
    }

    #[test]
    fn times_that_make_no_sense_are_refused() {
        for (since, until) in [("yesterday", ""), ("", "2026-02-30T00:00"), ("2026-02-02", "2026-02-01")] {
            assert_eq!(between(since, until), None, "{since} {until}");
        }
    }
}
