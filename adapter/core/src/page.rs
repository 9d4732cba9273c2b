//! The page's location and tools, and what the relay knows of them.

use tabwire_proto::link::{Ages, Binding, Place, Reason, ToolList};
use tabwire_rules::{Millis, bind, check_binding, limit_tools};

use crate::outbox::{Effect, Outbox};

/// A page can move or change its title at any rate, and the relay limits frames.
const LOCATION_INTERVAL_MS: Millis = 250;
/// How long after a load, a move, a result or a change of its tools a page may still register more.
const SETTLES_WITHIN_MS: Millis = 2_000;

/// How much of the location the relay is told. A title often names who is signed in.
#[derive(Clone, Copy)]
pub enum Shown {
    Origin,
    Url,
    UrlAndTitle,
}

/// What a `report_` method returns counts as sent.
#[derive(Default)]
pub struct Page {
    location: Place,
    moved_at: Millis,
    sent_location: Place,
    /// The earliest time at which the next location may be sent.
    next_location_at: Millis,
    tools: ToolList,
    tools_changed_at: Millis,
    has_unsent_tools: bool,
    settles_at: Millis,
    /// When the tab last came to the front.
    pub front_at: Option<Millis>,
}

impl Page {
    pub fn tools(&self) -> &ToolList {
        &self.tools
    }

    pub fn url(&self) -> &str {
        &self.location.url
    }

    /// How often the page has moved, across reloads too.
    pub fn moves(&self) -> u32 {
        self.location.number
    }

    pub fn restore(&mut self, moves: u32, front_at: Option<Millis>, now: Millis) {
        self.location.number = moves;
        self.front_at = self.front_at.max(front_at);
        self.tools_changed_at = now;
    }

    pub fn set_location(&mut self, url: String, title: String) {
        self.location.url = url;
        self.location.title = title;
    }

    pub fn count_move(&mut self, now: Millis) {
        self.location.number = self.location.number.wrapping_add(1);
        self.moved_at = now;
        self.expect_tools(now);
    }

    pub fn set_tools(&mut self, mut tools: ToolList, outbox: &mut Outbox, now: Millis) {
        let warnings = limit_tools(&mut tools);
        if tools == self.tools {
            return;
        }
        for warning in warnings {
            outbox.push(Effect::Warn(warning));
        }
        self.tools = tools;
        self.tools_changed_at = now;
        self.has_unsent_tools = true;
        self.expect_tools(now);
    }

    /// The page has done something after which it may register tools.
    pub fn expect_tools(&mut self, now: Millis) {
        self.settles_at = now + SETTLES_WITHIN_MS;
    }

    pub fn expects_tools(&self, now: Millis) -> bool {
        now < self.settles_at
    }

    pub fn bind(&self, tool: &str) -> Option<Binding> {
        bind(&self.tools, self.moves(), tool)
    }

    pub fn check(&self, binding: Option<Binding>, tool: &str) -> Result<(), Reason> {
        check_binding(binding, &self.tools, self.moves(), tool)
    }

    pub fn ages(&self, now: Millis) -> Ages {
        let age = |at: Millis| now.saturating_sub(at).try_into().unwrap_or(u32::MAX);
        Ages {
            place_ms: age(self.moved_at),
            tools_ms: age(self.tools_changed_at),
            front_ms: self.front_at.map(age),
        }
    }

    pub fn has_unsent_tools(&self) -> bool {
        self.has_unsent_tools
    }

    pub fn report_tools(&mut self) -> ToolList {
        self.has_unsent_tools = false;
        self.tools.clone()
    }

    pub fn report_location(&mut self, shown: Shown) -> Place {
        let (url, title) = self.url_and_title(shown);
        self.sent_location = Place { url: url.into(), title: title.into(), number: self.moves() };
        self.sent_location.clone()
    }

    pub fn delay_next_location(&mut self, now: Millis) {
        self.next_location_at = now + LOCATION_INTERVAL_MS;
    }

    /// When to send the location, if it has changed.
    pub fn location_due_at(&self, shown: Shown) -> Option<Millis> {
        let Place { url, title, number } = &self.sent_location;
        let is_sent = self.url_and_title(shown) == (url, title) && self.moves() == *number;
        if is_sent { None } else { Some(self.next_location_at) }
    }

    fn url_and_title(&self, shown: Shown) -> (&str, &str) {
        match shown {
            Shown::Origin => (origin_of(self.url()), ""),
            Shown::Url => (self.url(), ""),
            Shown::UrlAndTitle => (self.url(), &self.location.title),
        }
    }
}

/// What comes before the third slash.
pub fn origin_of(url: &str) -> &str {
    let path = url.bytes().enumerate().filter(|&(_, byte)| byte == b'/').nth(2);
    path.and_then(|(start, _)| url.get(..start)).unwrap_or(url)
}
