//! Answers that are ready and not yet sent.

use tabwire_proto::link::Answer;
use tabwire_rules::Millis;

/// A page that is slow to name its account must not cost a caller their result.
const MAX_WAIT_MS: Millis = 1_000;

/// A result follows the changes of the page, and those wait for a check of the account. While the page
/// is leaving, every answer waits for `Leave`.
#[derive(Default)]
pub struct UnsentAnswers {
    answers: Vec<Answer>,
    due_at: Option<Millis>,
    pub is_leaving: bool,
}

impl UnsentAnswers {
    pub fn push(&mut self, answer: Answer, now: Millis) {
        self.answers.push(answer);
        self.due_at.get_or_insert(now + MAX_WAIT_MS);
    }

    /// When they go out even without the page's changes. `None` if there are none, or they wait for `Leave`.
    pub fn due_at(&self) -> Option<Millis> {
        if self.is_leaving { None } else { self.due_at }
    }

    pub fn take(&mut self) -> Vec<Answer> {
        std::mem::take(self).answers
    }
}
