//! The state that the page publishes: at most two a second, and always the last.

use tabwire_proto::link::{State, page_frame};
use tabwire_rules::Millis;

use crate::Tab;

const GAP_MS: Millis = 500;

#[derive(Default)]
pub struct Published {
    /// JSON text of an object, or empty.
    value: String,
    published_at: Millis,
    /// It was published while the account was in doubt, and the page has yet to answer.
    may_be_another_accounts: bool,
    pub sent: State,
    /// When the next may go.
    due_at: Millis,
}

impl Published {
    /// The page has said again that the room's account is signed in.
    pub fn claim(&mut self) {
        self.may_be_another_accounts = false;
    }

    /// What was published for one account must not reach the next one's room.
    pub fn withdraw(&mut self) {
        if !self.may_be_another_accounts {
            self.value.clear();
        }
        self.sent.value.clear();
    }
}

impl Tab {
    pub fn publish_state(&mut self, value: String) {
        // A value that is hidden leads to no question about the account.
        let leads_to_a_question = self.account.is_due() && self.people.refusal().is_none();
        if value != self.published.value {
            (self.published.value, self.published.published_at) = (value, self.now);
            self.published.may_be_another_accounts = leads_to_a_question || self.account.awaits_answer();
        }
    }

    pub(crate) fn state_frame(&self) -> State {
        State {
            age_ms: self.now.saturating_sub(self.published.published_at).try_into().unwrap_or(0),
            ..self.published.sent.clone()
        }
    }

    /// When the relay should next be told, if it has not been.
    pub(crate) fn state_due_at(&self) -> Option<Millis> {
        let Published { value, sent, due_at, .. } = &self.published;
        if self.people.refusal().is_some() {
            (!sent.value.is_empty()).then_some(self.now)
        } else {
            (*value != sent.value && !self.account.awaits_answer()).then_some(*due_at)
        }
    }

    pub(crate) fn send_state(&mut self) {
        let is_hidden = self.people.refusal().is_some();
        let is_due = self.state_due_at().is_some_and(|at| self.now >= at);
        if is_due && (is_hidden || self.account.is_checked(&mut self.effects)) {
            let Published { value, sent, due_at, .. } = &mut self.published;
            (sent.version, *due_at) = (sent.version + 1, self.now + GAP_MS);
            sent.value = if is_hidden { String::new() } else { value.clone() };
            self.send(page_frame::Kind::State(self.state_frame()));
        }
    }
}
