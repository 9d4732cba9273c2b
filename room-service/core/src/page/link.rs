//! Whether the tab is connected.

use tabwire_proto::{link::Reason, room::PageState};
use tabwire_rules::Millis;

use crate::revisions::Revision;

/// How long calls wait for a lost link, which covers a reload.
const GRACE_MS: Millis = 3_000;
const MAX_SLEEP_MS: Millis = 600_000;
const LISTED_WHEN_GONE_MS: Millis = 600_000;

#[derive(Clone, Copy)]
pub enum Link {
    Awake,
    Asleep {
        since: Millis,
        /// The page said that it was leaving, so this is not a network fault.
        announced: bool,
    },
    /// The page has said hello. It is welcomed once `revision` is stored, which proves that the room has no
    /// newer owner.
    Connecting {
        asleep_since: Millis,
        revision: Revision,
    },
    Gone {
        since: Millis,
    },
}

impl Link {
    /// A room that was awake under its last owner has just lost its link.
    pub fn restore(asleep_since: Option<Millis>, gone_since: Option<Millis>, now: Millis) -> Self {
        match gone_since {
            Some(since) => Self::Gone { since },
            None => Self::Asleep { since: asleep_since.unwrap_or(now), announced: false },
        }
    }

    pub fn connect(&mut self, revision: Revision) {
        if let Self::Asleep { since, .. } = *self {
            *self = Self::Connecting { asleep_since: since, revision };
        }
    }

    /// False if there was no link to lose.
    pub fn sleep(&mut self, now: Millis, announced: bool) -> bool {
        let since = match *self {
            Self::Awake => now,
            Self::Connecting { asleep_since, .. } => asleep_since,
            Self::Asleep { .. } | Self::Gone { .. } => return false,
        };
        *self = Self::Asleep { since, announced };
        true
    }

    pub fn end(&mut self, now: Millis) {
        let since = self.asleep_since().map_or(now, |since| now.min(since + MAX_SLEEP_MS));
        *self = Self::Gone { since };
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

    /// Why the page cannot be reached. `None` if it is awake or worth waiting for.
    pub fn unreachable(self, now: Millis) -> Option<Reason> {
        match self {
            Self::Gone { .. } => Some(Reason::PageGone),
            Self::Asleep { since, .. } if now >= since + GRACE_MS => Some(Reason::PageAsleep),
            _ => None,
        }
    }

    pub fn has_slept_too_long(self, now: Millis) -> bool {
        self.asleep_since().is_some_and(|since| now >= since + MAX_SLEEP_MS)
    }

    pub fn is_no_longer_listed(self, now: Millis) -> bool {
        self.gone_since().is_some_and(|since| now >= since + LISTED_WHEN_GONE_MS)
    }

    pub fn asleep_since(self) -> Option<Millis> {
        if let Self::Asleep { since, .. } = self { Some(since) } else { None }
    }

    pub fn gone_since(self) -> Option<Millis> {
        if let Self::Gone { since } = self { Some(since) } else { None }
    }

    pub fn deadline(self, now: Millis) -> Option<Millis> {
        match self {
            Self::Asleep { since, .. } if now < since + GRACE_MS => Some(since + GRACE_MS),
            Self::Asleep { since, .. } => Some(since + MAX_SLEEP_MS),
            Self::Gone { since } => Some(since + LISTED_WHEN_GONE_MS),
            Self::Awake | Self::Connecting { .. } => None,
        }
    }
}
