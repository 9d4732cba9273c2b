//! Whether the tab is there.

use tabwire_proto::room::PageState;
use tabwire_rules::Millis;

/// How long calls wait for a lost link, which covers a reload.
const GRACE_MS: Millis = 3_000;
const SLEEP_MS: Millis = 600_000;
const LISTED_WHEN_GONE_MS: Millis = 600_000;

#[derive(Clone, Copy)]
pub enum Link {
    Awake,
    Asleep {
        since: Millis,
        /// The page said that it was leaving, so it is not just the network.
        announced: bool,
        /// The page has linked again, and waits for its welcome.
        greeting: bool,
    },
    Gone {
        since: Millis,
    },
}

impl Link {
    pub fn restore(asleep_since: Option<Millis>, gone_since: Option<Millis>, now: Millis) -> Self {
        match gone_since {
            Some(since) => Self::Gone { since },
            None => Self::Asleep { since: asleep_since.unwrap_or(now), announced: false, greeting: false },
        }
    }

    pub fn greet(&mut self) {
        if let Self::Asleep { greeting, .. } = self {
            *greeting = true;
        }
    }

    pub fn wake(&mut self) {
        *self = Self::Awake;
    }

    /// False if there was no link to lose.
    pub fn sleep(&mut self, now: Millis, announced: bool) -> bool {
        let since = match *self {
            Self::Awake => now,
            Self::Asleep { since, greeting: true, .. } => since,
            Self::Asleep { .. } | Self::Gone { .. } => return false,
        };
        *self = Self::Asleep { since, announced, greeting: false };
        true
    }

    pub fn end(&mut self, now: Millis) {
        let since = self.asleep_since().map_or(now, |since| now.min(since + SLEEP_MS));
        *self = Self::Gone { since };
    }

    pub fn state(self) -> PageState {
        match self {
            Self::Awake => PageState::Awake,
            Self::Asleep { .. } => PageState::Asleep,
            Self::Gone { .. } => PageState::Gone,
        }
    }

    pub fn is_awake(self) -> bool {
        matches!(self, Self::Awake)
    }

    pub fn is_greeting(self) -> bool {
        matches!(self, Self::Asleep { greeting: true, .. })
    }

    pub fn is_gone(self) -> bool {
        self.gone_since().is_some()
    }

    pub fn was_announced(self) -> bool {
        matches!(self, Self::Asleep { announced: true, .. })
    }

    /// Whether a call should wait for the page.
    pub fn is_expected_back(self, now: Millis) -> bool {
        self.is_greeting() || self.asleep_since().is_some_and(|since| now < since + GRACE_MS)
    }

    pub fn has_overslept(self, now: Millis) -> bool {
        self.asleep_since().is_some_and(|since| now >= since + SLEEP_MS)
    }

    pub fn is_forgotten(self, now: Millis) -> bool {
        self.gone_since().is_some_and(|since| now >= since + LISTED_WHEN_GONE_MS)
    }

    pub fn asleep_since(self) -> Option<Millis> {
        if let Self::Asleep { since, greeting: false, .. } = self { Some(since) } else { None }
    }

    pub fn gone_since(self) -> Option<Millis> {
        if let Self::Gone { since } = self { Some(since) } else { None }
    }

    pub fn next_deadline(self, now: Millis) -> Option<Millis> {
        let wait = if self.is_expected_back(now) { GRACE_MS } else { SLEEP_MS };
        let asleep = self.asleep_since().map(|since| since + wait);
        asleep.or(self.gone_since().map(|since| since + LISTED_WHEN_GONE_MS))
    }
}
