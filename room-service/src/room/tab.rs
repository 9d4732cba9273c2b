//! What the room does when its tab links, speaks or goes.

use tabwire_platform::hex_digest;
use tabwire_proto::link::{CloseCode, Hello, Place, ToolList, page_frame};
use tabwire_rules::{Millis, cut};

use super::{Effect, Opener, Room, catalog::Catalog, plain_text};

/// More than a tab has open calls.
const MAX_PARTING_ANSWERS: usize = 512;
const MAX_TITLE_CHARS: usize = 200;
const LATE_TOOLS_MS: Millis = 3_000;

impl Room {
    /// Whether a page that says `hello` is this room's own. With another user signed in, it is not.
    pub fn resumes(&self, opener: &Opener, hello: &Hello) -> bool {
        let (Some(resume), Some(visit)) = (&hello.resume, &hello.visit) else { return false };
        !self.link.is_gone()
            && (&opener.origin, &opener.user_id) == (&self.origin, &self.user_id)
            && hex_digest(&resume.secret) == self.secret_digest
            && (*visit == self.visit || visit.number > self.visit.number)
    }

    /// The page has a new link, which replaces any other.
    pub fn link(&mut self, hello: Hello) {
        self.lose_link(false);
        self.link.greet();
        let visit = hello.visit.unwrap_or_default();
        if self.untold_secret.is_none() && visit.number > self.visit.number {
            (self.visited_at, self.tools_due_at) = (self.now, self.now + LATE_TOOLS_MS);
        }
        self.visit = visit;
        self.visit.id.retain(|character| character.is_ascii_alphanumeric());
        cut(&mut self.visit.id, 64);
        self.link_revision = self.revisions.touch();
        self.asked_policy = hello.policy.unwrap_or_default();
        self.apply_policy();
        self.set_place(hello.place.unwrap_or_default());
        self.set_tools(hello.tools.unwrap_or_default());
        self.changes.set_ages(hello.ages, self.now);
        self.take_consent(hello.consent.unwrap_or_default());
        self.set_state(hello.state.unwrap_or_default());
    }

    /// The link is gone, and the page did not say why.
    pub fn unlink(&mut self) {
        self.lose_link(false);
    }

    pub fn receive(&mut self, frame: page_frame::Kind) {
        use page_frame::Kind;
        match frame {
            Kind::Place(place) => self.set_place(place),
            Kind::Tools(tools) => self.set_tools(tools),
            Kind::Consent(consent) => self.take_consent(consent),
            Kind::Deny(deny) => self.deny(&deny.request_id),
            Kind::RotateCode(_) => self.rotate_code(),
            Kind::State(state) => self.set_state(state),
            Kind::Confirmed(confirmed) => self.operator_allowed(&confirmed.call_id),
            Kind::Answer(answer) => self.take_answer(answer),
            Kind::Leave(leave) => {
                leave
                    .answers
                    .into_iter()
                    .take(MAX_PARTING_ANSWERS)
                    .for_each(|answer| self.take_answer(answer));
                self.effects.push(Effect::HangUp(CloseCode::Unspecified, "the page left"));
                self.lose_link(true);
                if leave.for_good {
                    self.end();
                }
            }
            // The page gateway deals with these.
            Kind::Hello(_) | Kind::Pong(_) | Kind::PageToken(_) => {}
        }
    }

    fn set_place(&mut self, place: Place) {
        self.title = plain_text(&place.title, MAX_TITLE_CHARS);
        if place.number != self.changes.place {
            (self.changes.place, self.changes.moved_at, self.access_changed) = (place.number, self.now, true);
        }
        self.revisions.touch_soon(self.now);
    }

    fn set_tools(&mut self, tools: ToolList) {
        let (catalog, warnings) = Catalog::new(tools, self.limits.first_class_tools);
        if catalog.tools() != self.catalog.tools() {
            self.changes.tools_changed_at = self.now;
            self.tool_lists_changed();
        }
        (self.catalog, self.unsent_warnings) = (catalog, warnings);
        self.revisions.touch_soon(self.now);
        self.access_changed = true;
    }

    pub(super) fn lose_link(&mut self, announced: bool) {
        if self.link.sleep(self.now, announced) {
            self.pairing.withdraw_code();
            self.recall_sent_calls();
            self.revisions.touch();
        }
    }
}
