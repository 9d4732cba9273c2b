//! The state that the page publishes for its clients to read.

use tabwire_proto::link::State;
use tabwire_rules::Millis;

use crate::account::Account;

const INTERVAL_MS: Millis = 500;

/// At most two values a second are sent, and the latest always is. A room that is paused or held hides
/// the value at once. A value of one account never reaches the room of another.
#[derive(Default)]
pub struct PublishedState {
    /// JSON text of an object, or empty.
    value: String,
    published_at: Millis,
    /// The value was published during a check of the account, so it may belong to the next account.
    is_unattributed: bool,
    pub sent: State,
    /// The earliest time at which the next value may be sent.
    next_at: Millis,
}

impl PublishedState {
    pub fn set(&mut self, value: String, is_hidden: bool, account: &Account, now: Millis) {
        if value != self.value {
            self.value = value;
            self.published_at = now;
            // A hidden value is not sent, so it does not trigger a check that is due.
            self.is_unattributed = account.awaits_answer() || account.is_check_due() && !is_hidden;
        }
    }

    /// From now on the value counts as that of the room's account.
    pub fn attribute(&mut self) {
        self.is_unattributed = false;
    }

    /// Drops what was published for the room's account.
    pub fn withdraw(&mut self) {
        if !self.is_unattributed {
            self.value.clear();
        }
        self.sent.value.clear();
    }

    /// The last value that was sent, with its present age.
    pub fn frame(&self, now: Millis) -> State {
        State { age_ms: now.saturating_sub(self.published_at).try_into().unwrap_or(0), ..self.sent.clone() }
    }

    /// When to send the value, if it has changed.
    pub fn due_at(&self, is_hidden: bool, account: &Account, now: Millis) -> Option<Millis> {
        if is_hidden && !self.sent.value.is_empty() {
            Some(now)
        } else if !is_hidden && self.value != self.sent.value && !account.awaits_answer() {
            Some(self.next_at)
        } else {
            None
        }
    }

    /// Returns the next version, which now counts as sent.
    pub fn report(&mut self, is_hidden: bool, now: Millis) -> State {
        self.next_at = now + INTERVAL_MS;
        self.sent.version += 1;
        self.sent.value = if is_hidden { String::new() } else { self.value.clone() };
        self.frame(now)
    }
}
