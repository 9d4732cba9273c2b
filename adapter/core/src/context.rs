//! The state that calls depend on, and the frames and deadlines that draw on several of its parts.

use tabwire_proto::link::{Hello, Role, page_frame::Kind};
use tabwire_rules::{Millis, may_propose};

use crate::{
    account::Account,
    link::Link,
    outbox::Outbox,
    page::Page,
    published::PublishedState,
    room::{Proposal, Room, RoomSession},
};

/// All of a tab but its calls. Each part keeps its own invariants.
#[derive(Default)]
pub struct Context {
    pub now: Millis,
    pub link: Link,
    pub account: Account,
    pub page: Page,
    pub published: PublishedState,
    pub room: Room,
    pub outbox: Outbox,
}

impl Context {
    pub fn send(&mut self, frame: Kind) {
        self.link.send(frame, &mut self.outbox);
    }

    pub fn send_hello(&mut self) {
        let hello = Hello {
            resume: self.room.credentials.clone(),
            visit: Some(self.link.visit.clone()),
            policy: Some(self.room.page_policy().clone()),
            place: Some(self.page.report_location(self.room.hold().is_some())),
            tools: Some(self.page.report_tools()),
            consent: Some(self.room.consent(self.now)),
            state: Some(self.published.frame(self.now)),
            page_token: self.account.token().unwrap_or_default().into(),
            ages: Some(self.page.ages(self.now)),
            ..Default::default()
        };
        self.link.send_hello(hello, &mut self.outbox, self.now);
    }

    /// A change waits until the account is verified, because it may show another account's data.
    pub fn send_page_changes(&mut self) {
        let is_hidden = self.room.refusal().is_some();
        if self.is_due(self.state_due_at()) && (is_hidden || self.account.verify(&mut self.outbox)) {
            let state = self.published.report(is_hidden, self.now);
            self.send(Kind::State(state));
        }
        if self.is_due(self.location_due_at()) && self.account.verify(&mut self.outbox) {
            let location = self.page.report_location(self.room.hold().is_some());
            self.page.delay_next_location(self.now);
            self.send(Kind::Place(location));
        }
        if self.page.has_unsent_tools() && self.link.is_linked() && self.account.verify(&mut self.outbox) {
            let tools = self.page.report_tools();
            self.send(Kind::Tools(tools));
        }
    }

    /// The proposals that wait for the operator.
    pub fn pending_proposals(&self) -> impl Iterator<Item = &Proposal> {
        self.room.proposals.all().iter().filter(|proposal| {
            let is_allowed = proposal.shown.user.as_ref().is_some_and(|user| {
                may_propose(self.room.policy(), user) && self.room.people.role(&user.id) != Role::Unspecified
            });
            is_allowed && proposal.is_open(&self.page, self.now)
        })
    }

    pub fn is_due(&self, deadline: Option<Millis>) -> bool {
        deadline.is_some_and(|deadline| self.now >= deadline)
    }

    pub fn next_deadline(&self) -> Option<Millis> {
        let deadlines = [
            self.link.next_deadline(),
            self.outbox.next_deadline(),
            self.room.people.next_deadline(),
            self.room.session().map(RoomSession::ends_at),
            self.pending_proposals().map(|proposal| proposal.expires_at).min(),
            self.state_due_at(),
            self.location_due_at(),
        ];
        deadlines.into_iter().flatten().min()
    }

    fn state_due_at(&self) -> Option<Millis> {
        self.published.due_at(self.room.refusal().is_some(), &self.account, self.now)
    }

    fn location_due_at(&self) -> Option<Millis> {
        if !self.link.is_linked() || self.account.awaits_answer() {
            return None;
        }
        self.page.location_due_at(self.room.hold().is_some())
    }
}
