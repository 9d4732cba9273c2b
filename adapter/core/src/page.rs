//! Where the page is and what it offers, and when each last changed.

use tabwire_proto::link::{Ages, Binding, Place, Reason, ToolList, page_frame};
use tabwire_rules::{Millis, bind, check_binding, limit_tools};

use crate::{Effect, Tab};

/// A page can move or change its title without end, and the relay limits frames.
const PLACE_GAP_MS: Millis = 250;

#[derive(Default)]
pub struct Page {
    pub place: Place,
    pub tools: ToolList,
    moved_at: Millis,
    pub tools_changed_at: Millis,
    pub has_untold_tools: bool,
    /// What the relay was last told, and when it may be told again.
    pub told_place: Place,
    next_place_at: Millis,
}

impl Page {
    pub fn bind(&self, tool: &str) -> Option<Binding> {
        bind(&self.tools, self.place.number, tool)
    }

    pub fn check(&self, binding: Option<Binding>, tool: &str) -> Result<(), Reason> {
        check_binding(binding, &self.tools, self.place.number, tool)
    }

    pub fn ages(&self, now: Millis) -> Ages {
        let age = |at: Millis| now.saturating_sub(at).try_into().unwrap_or(u32::MAX);
        Ages { place_ms: age(self.moved_at), tools_ms: age(self.tools_changed_at) }
    }
}

impl Tab {
    pub fn set_place(&mut self, url: String, title: String) {
        (self.page.place.url, self.page.place.title) = (url, title);
    }

    /// The page shows something else now, so nothing that waits may run.
    pub fn moved(&mut self) {
        (self.page.place.number, self.page.moved_at) = (self.page.place.number.wrapping_add(1), self.now);
    }

    pub fn set_tools(&mut self, mut tools: ToolList) {
        let warnings = limit_tools(&mut tools);
        if tools != self.page.tools {
            self.effects.extend(warnings.into_iter().map(Effect::Warn));
            (self.page.tools, self.page.tools_changed_at) = (tools, self.now);
            self.page.has_untold_tools = true;
        }
    }

    pub(crate) fn send_tools(&mut self) {
        if self.page.has_untold_tools && self.link.is_linked() && self.account.is_checked(&mut self.effects) {
            self.page.has_untold_tools = false;
            self.send(page_frame::Kind::Tools(self.page.tools.clone()));
        }
    }

    /// A title often names who is signed in, so a room that is held has none.
    pub(crate) fn place_frame(&self) -> Place {
        let title = if self.people.hold.is_some() { "" } else { &self.page.place.title };
        Place { url: self.page.place.url.clone(), title: title.into(), number: self.page.place.number }
    }

    /// When the relay should next be told, if it has not been.
    pub(crate) fn place_due_at(&self) -> Option<Millis> {
        let is_news = self.link.is_linked() && self.place_frame() != self.page.told_place;
        (is_news && !self.account.awaits_answer()).then_some(self.page.next_place_at)
    }

    pub(crate) fn send_place(&mut self) {
        if self.place_due_at().is_some_and(|at| self.now >= at) && self.account.is_checked(&mut self.effects)
        {
            (self.page.told_place, self.page.next_place_at) = (self.place_frame(), self.now + PLACE_GAP_MS);
            self.send(page_frame::Kind::Place(self.page.told_place.clone()));
        }
    }
}
