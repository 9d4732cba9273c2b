//! A session: a period with a narrower policy, at whose end every invited person is removed.

use tabwire_proto::link::{Roster, TimeBox};
use tabwire_rules::{MAX_SESSION_MS, Millis};

/// A smaller difference from the relay's clock is only the time that a frame took to arrive.
const MAX_DRIFT_MS: Millis = 2_000;

/// The relay's clock decides when it ends. The tab's clock does only while the relay is out of reach.
pub struct RoomSession {
    pub terms: TimeBox,
    /// The secret of its invite, which the widget shows again after a reload.
    pub secret: String,
}

impl RoomSession {
    pub fn ends_at(&self) -> Millis {
        self.terms.started_at_ms + Millis::from(self.terms.length_ms)
    }

    /// False if it would last too long.
    pub fn extend(&mut self, more_ms: u32) -> bool {
        let length_ms = self.terms.length_ms.saturating_add(more_ms);
        if length_ms > MAX_SESSION_MS {
            return false;
        }
        self.terms.length_ms = length_ms;
        true
    }

    /// Adopts the relay's clock. Returns whether the relay has ended the session.
    pub fn sync(&mut self, roster: &Roster, now: Millis) -> bool {
        if self.terms.id != roster.time_box_id {
            return self.terms.acknowledged;
        }
        let started_at_ms = now.saturating_sub(roster.time_box_age_ms.into());
        if started_at_ms.abs_diff(self.terms.started_at_ms) > MAX_DRIFT_MS {
            self.terms.started_at_ms = started_at_ms;
        }
        self.terms.acknowledged = true;
        false
    }
}
