//! The page's location and tools, and what the relay knows of them.

use tabwire_proto::link::{Ages, Binding, Place, Reason, ToolList};
use tabwire_rules::{Millis, bind, check_binding, limit_tools};

use crate::outbox::{Effect, Outbox};

/// A page can move or change its title at any rate, and the relay limits frames.
const LOCATION_INTERVAL_MS: Millis = 250;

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
}

impl Page {
    pub fn tools(&self) -> &ToolList {
        &self.tools
    }

    /// How often the page has moved, across reloads too.
    pub fn moves(&self) -> u32 {
        self.location.number
    }

    pub fn restore(&mut self, moves: u32, now: Millis) {
        self.location.number = moves;
        self.tools_changed_at = now;
    }

    pub fn set_location(&mut self, url: String, title: String) {
        self.location.url = url;
        self.location.title = title;
    }

    pub fn count_move(&mut self, now: Millis) {
        self.location.number = self.location.number.wrapping_add(1);
        self.moved_at = now;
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
    }

    pub fn bind(&self, tool: &str) -> Option<Binding> {
        bind(&self.tools, self.moves(), tool)
    }

    pub fn check(&self, binding: Option<Binding>, tool: &str) -> Result<(), Reason> {
        check_binding(binding, &self.tools, self.moves(), tool)
    }

    pub fn ages(&self, now: Millis) -> Ages {
        let age = |at: Millis| now.saturating_sub(at).try_into().unwrap_or(u32::MAX);
        Ages { place_ms: age(self.moved_at), tools_ms: age(self.tools_changed_at), ..Default::default() }
    }

    pub fn has_unsent_tools(&self) -> bool {
        self.has_unsent_tools
    }

    pub fn report_tools(&mut self) -> ToolList {
        self.has_unsent_tools = false;
        self.tools.clone()
    }

    pub fn report_location(&mut self, is_held: bool) -> Place {
        self.sent_location = self.visible_location(is_held);
        self.sent_location.clone()
    }

    pub fn delay_next_location(&mut self, now: Millis) {
        self.next_location_at = now + LOCATION_INTERVAL_MS;
    }

    /// When to send the location, if it has changed.
    pub fn location_due_at(&self, is_held: bool) -> Option<Millis> {
        if self.visible_location(is_held) == self.sent_location { None } else { Some(self.next_location_at) }
    }

    /// A title often names who is signed in, so a held room shows none.
    fn visible_location(&self, is_held: bool) -> Place {
        let title = if is_held { "" } else { &self.location.title };
        Place { url: self.location.url.clone(), title: title.into(), number: self.moves() }
    }
}
