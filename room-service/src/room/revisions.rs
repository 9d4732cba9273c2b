//! How far the database lags behind the room.

use tabwire_rules::Millis;

const RETRY_MS: Millis = 500;
const LAZY_MS: Millis = 2_000;

/// Counts the changes to what is stored.
pub type Revision = u64;

#[derive(Default)]
pub struct Revisions {
    latest: Revision,
    committing: Option<Revision>,
    committed: Revision,
    retry_at: Option<Millis>,
    lazy_at: Option<Millis>,
}

impl Revisions {
    /// Notes a change, and returns the revision that holds it.
    pub fn touch(&mut self) -> Revision {
        (self.latest, self.lazy_at) = (self.latest + 1, None);
        self.latest
    }

    /// Notes a change that may come often, and that only other replicas' listings need.
    pub fn touch_soon(&mut self, now: Millis) {
        self.lazy_at.get_or_insert(now + LAZY_MS);
    }

    /// True if a commit of the latest revision should start now.
    pub fn begin_commit(&mut self, now: Millis) -> bool {
        if self.lazy_at.is_some_and(|at| now >= at) {
            self.touch();
        }
        let due = !self.is_clean() && !self.is_committing() && self.retry_at.is_none_or(|at| now >= at);
        if due {
            (self.committing, self.retry_at) = (Some(self.latest), None);
        }
        due
    }

    pub fn end_commit(&mut self, succeeded: bool, now: Millis) {
        match self.committing.take() {
            Some(revision) if succeeded => self.committed = revision,
            _ => self.retry_at = Some(now + RETRY_MS),
        }
    }

    pub fn committed(&self) -> Revision {
        self.committed
    }

    pub fn is_clean(&self) -> bool {
        self.committed == self.latest
    }

    pub fn is_committing(&self) -> bool {
        self.committing.is_some()
    }

    pub fn next_deadline(&self) -> Option<Millis> {
        self.retry_at.or(self.lazy_at)
    }
}
