//! Whether the tab is connected.

use tabwire_proto::{
    link::{Absence, Reason, Refusal},
    room::PageState,
};
use tabwire_rules::Millis;

use crate::{revisions::Revision, snapshot};

/// How long calls wait for a lost link, which covers a reload.
pub const GRACE_MS: Millis = 3_000;
const MAX_SLEEP_MS: Millis = 600_000;
/// For a tab that has people and may still be open: 8 hours, and time to reconnect after them.
pub const MAX_LONG_SLEEP_MS: Millis = (8 * 60 + 5) * 60_000;
const LISTED_WHEN_GONE_MS: Millis = 600_000;

#[derive(Clone, Copy)]
pub enum Link {
    Awake,
    Asleep {
        since: Millis,
        /// Why the page left. `None` if it did not say that it was leaving, as after a network fault.
        departure: Option<Absence>,
    },
    /// The page has said hello. It is welcomed once `revision` is stored, which proves that the room has no
    /// newer owner.
    Connecting {
        asleep_since: Millis,
        revision: Revision,
    },
    Gone {
        since: Millis,
        departure: Option<Absence>,
    },
}

fn max_sleep_ms(departure: Option<Absence>, has_people: bool) -> Millis {
    let may_be_open = matches!(departure, None | Some(Absence::Frozen));
    if has_people && may_be_open { MAX_LONG_SLEEP_MS } else { MAX_SLEEP_MS }
}

impl Link {
    /// A room that was awake under its last owner has just lost its link.
    pub fn restore(stored: &snapshot::Page, now: Millis) -> Self {
        let departure = stored.departure;
        match (stored.gone_since, stored.asleep_since) {
            (Some(since), _) => Self::Gone { since, departure },
            (None, Some(since)) => Self::Asleep { since, departure },
            (None, None) => Self::Asleep { since: now, departure: None },
        }
    }

    pub fn connect(&mut self, revision: Revision) {
        if let Self::Asleep { since, .. } = *self {
            *self = Self::Connecting { asleep_since: since, revision };
        }
    }

    /// False if there was no link to lose.
    pub fn sleep(&mut self, now: Millis, departure: Option<Absence>) -> bool {
        let since = match *self {
            Self::Awake => now,
            Self::Connecting { asleep_since, .. } => asleep_since,
            Self::Asleep { .. } | Self::Gone { .. } => return false,
        };
        *self = Self::Asleep { since, departure };
        true
    }

    pub fn end(&mut self, since: Millis) {
        *self = Self::Gone { since, departure: self.departure() };
    }

    pub fn state(self) -> PageState {
        match self {
            Self::Awake => PageState::Awake,
            Self::Asleep { .. } | Self::Connecting { .. } => PageState::Asleep,
            Self::Gone { .. } => PageState::Gone,
        }
    }

    pub fn is_awake(self) -> bool {
        matches!(self, Self::Awake)
    }

    pub fn is_gone(self) -> bool {
        matches!(self, Self::Gone { .. })
    }

    pub fn departure(self) -> Option<Absence> {
        if let Self::Asleep { departure, .. } | Self::Gone { departure, .. } = self {
            departure
        } else {
            None
        }
    }

    pub fn absence(self) -> Absence {
        self.departure().unwrap_or_default()
    }

    /// What someone is told who needs the page while it is not awake.
    pub fn refusal(self) -> Refusal {
        let reason = if self.is_gone() { Reason::PageGone } else { Reason::PageAsleep };
        Refusal { absence: self.absence().into(), ..reason.into() }
    }

    /// Whether it is neither awake nor worth waiting for.
    pub fn is_unreachable(self, now: Millis) -> bool {
        self.is_gone() || self.asleep_since().is_some_and(|since| now >= since + GRACE_MS)
    }

    /// When the room ends, unless its tab is back by then.
    pub fn sleep_ends_at(self, has_people: bool) -> Option<Millis> {
        self.asleep_since().map(|since| since + max_sleep_ms(self.departure(), has_people))
    }

    pub fn is_no_longer_listed(self, now: Millis) -> bool {
        self.gone_since().is_some_and(|since| now >= since + LISTED_WHEN_GONE_MS)
    }

    pub fn asleep_since(self) -> Option<Millis> {
        if let Self::Asleep { since, .. } = self { Some(since) } else { None }
    }

    pub fn gone_since(self) -> Option<Millis> {
        if let Self::Gone { since, .. } = self { Some(since) } else { None }
    }

    pub fn deadline(self, has_people: bool, now: Millis) -> Option<Millis> {
        match self {
            Self::Asleep { since, .. } if now < since + GRACE_MS => Some(since + GRACE_MS),
            Self::Asleep { .. } => self.sleep_ends_at(has_people),
            Self::Gone { since, .. } => Some(since + LISTED_WHEN_GONE_MS),
            Self::Awake | Self::Connecting { .. } => None,
        }
    }
}
