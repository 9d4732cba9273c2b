//! How far the database lags behind the room.

use tabwire_rules::Millis;

const LAZY_COMMIT_MS: Millis = 2_000;

/// Counts the changes to what is stored. Revision 0 is what the room started with.
pub type Revision = u64;

/// `committed <= committing <= latest`, and at most one commit runs.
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
    pub fn bump(&mut self) -> Revision {
        self.latest += 1;
        self.lazy_at = None;
        self.latest
    }

    /// Notes a change that may come often, and that only other replicas' listings need.
    pub fn bump_lazily(&mut self, now: Millis) {
        self.lazy_at.get_or_insert(now + LAZY_COMMIT_MS);
    }

    /// True if a commit of the latest revision should start now.
    pub fn begin_commit(&mut self, now: Millis) -> bool {
        if self.lazy_at.is_some_and(|at| now >= at) {
            self.bump();
        }
        let due = !self.is_clean() && !self.is_committing() && self.retry_at.is_none_or(|at| now >= at);
        if due {
            self.committing = Some(self.latest);
            self.retry_at = None;
        }
        due
    }

    pub fn commit_succeeded(&mut self) {
        self.committed = self.committing.take().unwrap_or(self.committed);
    }

    pub fn commit_failed(&mut self, retry_at: Millis) {
        self.committing = None;
        self.retry_at = Some(retry_at);
    }

    pub fn latest(&self) -> Revision {
        self.latest
    }

    pub fn is_stored(&self, revision: Revision) -> bool {
        revision <= self.committed
    }

    pub fn is_clean(&self) -> bool {
        self.committed == self.latest
    }

    pub fn is_committing(&self) -> bool {
        self.committing.is_some()
    }

    pub fn deadline(&self) -> Option<Millis> {
        self.retry_at.or(self.lazy_at)
    }
}
