//! The writes that have started, so that none starts twice.

use prost::Message;
use tabwire_proto::link::{Answer, Call, Idempotency, Reason, Refusal};
use tabwire_rules::Millis;

/// Enough for 2,000 keyed writes a minute.
const MAX_ENTRIES: usize = 20_000;
const MAX_CACHED_BYTES: usize = 4 << 20;
/// Covers a repeat that was delayed in transit.
const KEPT_PAST_DEADLINE_MS: Millis = 60_000;
const KEY_LIFETIME_MS: Millis = 600_000;

/// Saved across reloads, so the tags must stay.
#[derive(Clone, PartialEq, Message)]
pub struct JournalEntry {
    #[prost(string, tag = "1")]
    call_id: String,
    #[prost(message, optional, tag = "2")]
    idempotency: Option<Idempotency>,
    #[prost(uint64, tag = "3")]
    expires_at: Millis,
}

/// In order of start. Results are a cache: they are never saved, and the oldest are evicted.
#[derive(Default)]
pub struct Journal {
    writes: Vec<(JournalEntry, Option<Box<Answer>>)>,
    cached_bytes: usize,
}

impl Journal {
    pub fn entries(&self) -> Vec<JournalEntry> {
        self.writes.iter().map(|(entry, _)| entry.clone()).collect()
    }

    pub fn restore(entries: Vec<JournalEntry>) -> Self {
        Self { writes: entries.into_iter().map(|entry| (entry, None)).collect(), cached_bytes: 0 }
    }

    /// Keys belong to a page id.
    pub fn forget_keys(&mut self) {
        self.writes.iter_mut().for_each(|(entry, _)| entry.idempotency = None);
    }

    /// The answer to a call that has started before under this id.
    pub fn by_id(&self, call: &Call) -> Option<Answer> {
        let (_, result) = self.writes.iter().rfind(|(entry, _)| entry.call_id == call.id)?;
        Some(repeat(call, result.as_deref()))
    }

    /// The answer to a call whose `idempotencyKey` has been used.
    pub fn by_key(&self, call: &Call, now: Millis) -> Option<Answer> {
        let wanted = call.idempotency.as_ref()?;
        let (used, result) = self.writes.iter().find_map(|(entry, result)| {
            let used = entry.idempotency.as_ref()?;
            if used.key == wanted.key && now < entry.expires_at { Some((used, result)) } else { None }
        })?;
        Some(if used.request == wanted.request {
            Answer { record: 0, ..repeat(call, result.as_deref()) }
        } else {
            Answer::refused(call.id.clone(), Reason::KeyReused)
        })
    }

    /// Notes a write that is about to start. A full journal refuses it, and forgets nothing.
    pub fn begin(&mut self, call: &Call, deadline: Millis, now: Millis) -> Result<(), Refusal> {
        for (_, result) in self.writes.extract_if(.., |(entry, _)| now >= entry.expires_at) {
            self.cached_bytes -= result.map_or(0, |answer| answer.encoded_len());
        }
        if self.writes.len() >= MAX_ENTRIES {
            return Err(Refusal::at_limit(Reason::JournalFull, MAX_ENTRIES));
        }
        let key_expires_at = if call.idempotency.is_some() { now + KEY_LIFETIME_MS } else { 0 };
        let expires_at = key_expires_at.max(deadline + KEPT_PAST_DEADLINE_MS);
        self.writes.push((
            JournalEntry { call_id: call.id.clone(), idempotency: call.idempotency.clone(), expires_at },
            None,
        ));
        Ok(())
    }

    /// For a write that turned out not to start.
    pub fn forget(&mut self, call_id: &str) {
        self.writes.retain(|(entry, result)| entry.call_id != call_id || result.is_some());
    }

    /// Caches the answer for a repeat.
    pub fn end(&mut self, answer: &Answer) {
        if let Some((_, result)) = self.writes.iter_mut().rfind(|(entry, _)| entry.call_id == answer.call_id)
        {
            self.cached_bytes += answer.encoded_len();
            self.cached_bytes -= result.replace(Box::new(answer.clone())).map_or(0, |old| old.encoded_len());
        }
        let mut oldest_first = self.writes.iter_mut().filter_map(|(_, result)| result.take());
        while self.cached_bytes > MAX_CACHED_BYTES
            && let Some(evicted) = oldest_first.next()
        {
            self.cached_bytes -= evicted.encoded_len();
        }
    }
}

fn repeat(call: &Call, result: Option<&Answer>) -> Answer {
    match result {
        Some(answer) => Answer { call_id: call.id.clone(), handler_ms: None, ..answer.clone() },
        None => Answer::refused(call.id.clone(), Reason::ResultLost),
    }
}

#[cfg(test)]
mod tests {
    use tabwire_proto::link::{Output, answer::Outcome};
    use tabwire_rules::outcome_name;

    use super::*;

    fn call(number: usize) -> Call {
        Call { id: format!("call{number}"), ..Call::default() }
    }

    fn write(journal: &mut Journal, call: &Call, result_bytes: usize) {
        journal.begin(call, 45_000, 0).unwrap();
        let output = Output { text: "x".repeat(result_bytes), ..Output::default() };
        journal.end(&Answer {
            call_id: call.id.clone(),
            outcome: Some(Outcome::Output(output)),
            ..Answer::default()
        });
    }

    #[test]
    fn a_full_journal_refuses_until_entries_expire() {
        let entry = |number| JournalEntry { call_id: call(number).id, idempotency: None, expires_at: 9 };
        let mut journal = Journal::restore((0..MAX_ENTRIES).map(entry).collect());
        assert_eq!(journal.begin(&call(MAX_ENTRIES), 0, 8).unwrap_err().reason(), Reason::JournalFull);
        assert!(journal.by_id(&call(0)).is_some());
        assert_eq!(journal.begin(&call(MAX_ENTRIES), 0, 9), Ok(()));
    }

    #[test]
    fn old_results_are_evicted_and_their_ids_stay() {
        let mut journal = Journal::default();
        (0..50).for_each(|number| write(&mut journal, &call(number), 100_000));
        assert_eq!(outcome_name(&journal.by_id(&call(0)).unwrap()), "outcome_unknown");
        assert_eq!(outcome_name(&journal.by_id(&call(49)).unwrap()), "ok");
    }

    #[test]
    fn a_key_lasts_ten_minutes_and_for_one_request() {
        let keyed = |number, request: u8| Call {
            idempotency: Some(Idempotency { key: vec![1], request: vec![request] }),
            ..call(number)
        };
        let mut journal = Journal::default();
        write(&mut journal, &keyed(0, 1), 1);
        assert_eq!(outcome_name(&journal.by_key(&keyed(1, 1), 599_999).unwrap()), "ok");
        assert_eq!(outcome_name(&journal.by_key(&keyed(1, 2), 599_999).unwrap()), "invalid_arguments");
        assert_eq!(journal.by_key(&keyed(1, 1), 600_000), None);
    }
}
