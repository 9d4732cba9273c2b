//! The adapter's core: the tab's end of the page link, as a state machine without I/O.
//!
//! It does not trust the relay. It keeps its own record of what the operator granted, checks each
//! call again, holds the write lock, and answers a repeated write from its journal.
//!
//! Its owner works in rounds: [`Tab::advance`] to the present, any events, then
//! [`Tab::take_effects`]. It starts a round by [`Tab::next_deadline`] at the latest.

mod account;
mod activity;
mod calls;
mod invites;
mod journal;
mod link;
mod note;
mod page;
mod people;
mod proposals;
pub mod snapshot;
mod state;
mod time_box;
mod visit;
#[cfg(target_arch = "wasm32")]
mod wasm;

use prost::Message as _;
use tabwire_proto::link::{
    Answer, Ceiling, CloseCode, Consent, Deny, Hello, Leave, PageFrame, PairingCode, Policy, Pong,
    RelayFrame, Resume, Role, RotateCode, TimeBox, Visit, Welcome, page_frame, relay_frame,
};
use tabwire_rules::{Millis, narrow_policy};

use crate::{
    account::Account, activity::Activity, calls::Call, journal::Journal, link::Link, page::Page,
    people::People, proposals::Proposals, state::Published,
};
pub use crate::{account::Hold, note::Note};

/// Half of what a frame may have.
const MAX_PARTING_BYTES: usize = 1 << 20;
const NOTICE_MS: Millis = 10_000;
/// A longer link makes a QR code that is too fine to scan.
const MAX_URL_LENGTH: usize = 200;

/// Names one run of a handler.
pub type Ticket = u32;

#[derive(Debug, PartialEq)]
pub enum Effect {
    /// As [`Effect::AskAccount`]. Then open a socket, and call [`Tab::opened`], [`Tab::closed`] or [`Tab::cannot_link`].
    Dial,
    /// Ask the page who is signed in, then call [`Tab::set_account`] or [`Tab::cannot_link`]. Drop any earlier answer.
    AskAccount,
    /// Close the socket, and report nothing more of it.
    HangUp,
    Send(Vec<u8>),
    /// Run a handler, then call [`Tab::settled`] or [`Tab::did_not_run`].
    Run {
        ticket: Ticket,
        tool: String,
        arguments: String,
        /// It has waited, so it must not run if the page has moved or the tool has changed since this round.
        is_bound: bool,
    },
    /// Only ever a read.
    Abort(Ticket),
    /// For the page's author.
    Warn(String),
    Note(Box<Note>),
}

/// How much of the [`Tab::snapshot`] a frame can have changed, so that its owner need not take one for each.
#[cfg_attr(target_arch = "wasm32", wasm_bindgen::prelude::wasm_bindgen)]
#[derive(Clone, Copy)]
pub enum Change {
    Nothing,
    /// The activity and the prompts.
    Calls,
    Anything,
}

#[derive(Default)]
pub struct Tab {
    now: Millis,
    /// The page's own policy.
    asked: Policy,
    ceiling: Ceiling,
    /// What holds: `asked`, under the tenant's ceiling and within the session.
    policy: Policy,
    account: Account,
    page: Page,

    link: Link,
    room: Option<Resume>,
    visit: Visit,
    /// The relay's URL and limits, from its last welcome.
    terms: Welcome,
    /// The pairing code and when it expires.
    code: Option<(PairingCode, Millis)>,
    people: People,
    time_box: Option<TimeBox>,
    /// Of the session's link, which the widget shows again after a reload.
    session_secret: String,
    /// The number of the session record that new calls go into.
    record: u32,
    proposals: Proposals,
    published: Published,
    /// In order of arrival.
    calls: Vec<Call>,
    /// The writes that still run, and have lost the lock. Oldest first.
    late_writes: Vec<Call>,
    last_ticket: Ticket,
    journal: Journal,
    activity: Activity,
    /// The text and when it clears.
    notice: Option<(String, Millis)>,
    /// The answers that wait to go with the page's leaving.
    parting: Option<Vec<Answer>>,
    effects: Vec<Effect>,
}

impl Tab {
    /// Call [`Tab::wake`] next.
    pub fn new(policy: Policy) -> Self {
        Self { asked: policy.clone(), policy, ..Self::default() }
    }

    /// The socket is open.
    pub fn opened(&mut self) {
        if !self.link.has_socket() {
            return;
        }
        (self.page.told_place, self.page.has_untold_tools) = (self.place_frame(), false);
        let hello = Hello {
            resume: self.room.clone(),
            visit: Some(self.visit.clone()),
            policy: Some(self.asked.clone()),
            place: Some(self.page.told_place.clone()),
            tools: Some(self.page.tools.clone()),
            consent: Some(self.consent()),
            state: Some(self.state_frame()),
            page_token: self.account.token.clone(),
            ages: Some(self.page.ages(self.now)),
        };
        self.transmit(page_frame::Kind::Hello(hello.clone()));
        self.link.greet(hello, self.now);
    }

    /// The socket has closed, or could not be opened.
    pub fn closed(&mut self, code: u16, reason: &str) {
        // Before the welcome it becomes the link's error instead.
        if code == CloseCode::OverLimit as u16 && self.link.is_linked() {
            self.effects.push(Effect::Warn(link::describe_close(code, reason)));
        }
        self.link.lose(code, reason, self.now);
        self.forget_link();
        if self.link.is_closed() {
            self.end_room();
        }
    }

    /// No socket opened, or the page cannot say who is signed in. The tab dials again later.
    pub fn cannot_link(&mut self, error: String) {
        if self.link.has_socket() {
            self.refuse_unstarted(false);
            self.effects.push(Effect::HangUp);
            self.closed(0, "");
            self.link.error = Some(error);
        }
    }

    /// Something has changed that may let a dial succeed. False if none was waiting.
    pub fn dial_now(&mut self) -> bool {
        self.link.hurry(self.now)
    }

    pub fn receive(&mut self, bytes: &[u8]) -> Change {
        use relay_frame::Kind;
        // After a stall, the socket is given up in the very round that brings its next frame.
        if !self.link.has_greeted() {
            return Change::Anything;
        }
        self.link.heard(self.now);
        let Ok(frame) = RelayFrame::decode(bytes) else {
            self.effects.push(Effect::Warn("The relay sent a frame that cannot be read.".into()));
            return Change::Nothing;
        };
        let change = match frame.kind {
            Some(Kind::Ping(_)) => Change::Nothing,
            Some(Kind::Call(_) | Kind::Cancel(_)) => Change::Calls,
            _ => Change::Anything,
        };
        match frame.kind {
            Some(Kind::Ping(_)) => self.transmit(page_frame::Kind::Pong(Pong {})),
            Some(Kind::Welcome(welcome)) => self.take_welcome(welcome),
            Some(Kind::Relink(_)) => {
                self.forget_link();
                self.opened();
            }
            Some(Kind::RenewToken(_)) => {
                self.account.owes_token = true;
                self.effects.push(Effect::AskAccount);
            }
            _ if !self.link.is_linked() => {}
            // A ceiling only ever tightens what the page asked for, so it needs no trust.
            Some(Kind::Ceiling(ceiling)) => {
                self.ceiling = ceiling;
                let demoted = self.apply_policy();
                self.publish_consent(demoted);
            }
            Some(Kind::Proposals(list)) => self.follow_proposals(list.proposals),
            Some(Kind::PairingCode(code)) => self.take_code(code),
            Some(Kind::Roster(roster)) => {
                self.follow_time_box(&roster);
                let (consent_changed, denied) = self.people.follow(roster, &self.policy, self.now);
                denied
                    .into_iter()
                    .for_each(|request_id| self.send(page_frame::Kind::Deny(Deny { request_id })));
                self.publish_consent(consent_changed);
            }
            Some(Kind::Call(call)) => self.take_call(call),
            Some(Kind::Cancel(cancel)) => self.cancel(&cancel),
            Some(Kind::Warning(warning)) => self.effects.push(Effect::Warn(warning.text)),
            None => {}
        }
        change
    }

    pub fn approve(&mut self, request_id: &str, role: Role) -> bool {
        let Some(given) = self.people.approve(request_id, role, &self.policy) else { return false };
        if given < role {
            self.notify("Every driver's seat is taken, or they may not drive. They joined as an observer.");
        }
        self.publish_consent(true)
    }

    pub fn deny(&mut self, request_id: &str) -> bool {
        let denied = self.people.deny(request_id);
        if denied {
            self.send(page_frame::Kind::Deny(Deny { request_id: request_id.into() }));
            self.publish_consent(false);
        }
        denied
    }

    pub fn set_role(&mut self, user_id: &str, role: Role) -> bool {
        let Some(given) = self.people.set_role(user_id, role, &self.policy) else { return false };
        if given < role {
            self.notify("Every driver's seat is taken, or they may not drive.");
        }
        self.publish_consent(given == role)
    }

    /// `None` is everyone.
    pub fn revoke(&mut self, user_id: Option<&str>, close_invite: bool) -> bool {
        let revoked = self.people.revoke(user_id, close_invite);
        self.publish_consent(revoked)
    }

    pub fn pause(&mut self, paused: bool) -> bool {
        let changed = std::mem::replace(&mut self.people.paused, paused) != paused;
        self.publish_consent(changed)
    }

    pub fn rotate_code(&mut self) -> bool {
        self.code = None;
        self.send(page_frame::Kind::RotateCode(RotateCode {}));
        self.link.is_linked()
    }

    /// Ends the room.
    pub fn close(&mut self) {
        self.people.revoke(None, true);
        self.leave(true);
        self.link.close();
        self.end_room();
    }

    /// Moves the tab's clock on, and does all that fell due.
    pub fn advance(&mut self, now: Millis) {
        self.now = now;
        self.code.take_if(|(_, expires_at)| now >= *expires_at);
        self.notice.take_if(|(_, clears_at)| now >= *clears_at);
        while let Some(request_id) = self.people.overdue(now) {
            self.deny(&request_id);
        }
        if self.time_box.as_ref().is_some_and(|running| now >= time_box::ends_at(running)) {
            self.end_session();
        }
        if self.people.invites.next_deadline().is_some_and(|at| now >= at) {
            self.publish_consent(false);
        }
        self.expire_calls();
        if self.link.is_silent(now) {
            self.effects.push(Effect::HangUp);
            self.closed(0, "");
        }
    }

    pub fn next_deadline(&self) -> Option<Millis> {
        let code = self.code.iter().map(|(_, expires_at)| *expires_at);
        let texts = code.chain(self.notice.iter().map(|(_, clears_at)| *clears_at));
        let calls = self.calls.iter().filter_map(|call| call.next_deadline(self.now));
        let proposals = self.pending_proposals().map(|proposal| proposal.expires_at);
        let others = [
            self.link.next_deadline(),
            self.people.next_deadline(),
            self.time_box.as_ref().map(time_box::ends_at),
            self.state_due_at(),
            self.place_due_at(),
        ];
        texts.chain(calls).chain(proposals).chain(others.into_iter().flatten()).min()
    }

    /// Draws the consequences of this round's events.
    pub fn take_effects(&mut self) -> Vec<Effect> {
        if self.link.begin_dial(self.now) {
            self.effects.push(Effect::Dial);
            self.account.await_answer();
        }
        self.send_state();
        self.send_place();
        self.send_tools();
        self.move_calls();
        std::mem::take(&mut self.effects)
    }

    fn take_welcome(&mut self, welcome: Welcome) {
        let Some(told) = self.link.welcome() else { return };
        if self.room.as_ref().is_none_or(|room| room.page_id != welcome.page_id) {
            self.room = Some(Resume { page_id: welcome.page_id.clone(), secret: welcome.secret.clone() });
            self.forget_room();
            self.journal.forget_keys();
            self.record = 1;
        }
        self.terms = welcome;
        // It ends up in links and in a command line.
        if !is_plain_url(&self.terms.base_url) {
            self.terms.base_url.clear();
        }
        self.note_record();
        if told.state.unwrap_or_default().version != self.published.sent.version {
            self.send(page_frame::Kind::State(self.state_frame()));
        }
        // Whatever changed while the page waited for its welcome.
        self.publish_consent(
            told.consent.map(|told| Consent { now_ms: self.now, ..told }) != Some(self.consent()),
        );
    }

    /// Returns whether a driver had to become an observer.
    fn apply_policy(&mut self) -> bool {
        self.policy = narrow_policy(&self.asked, &self.ceiling, self.time_box.as_ref());
        let demoted = self.people.reseat(&self.policy);
        if demoted {
            self.notify("There are fewer drivers' seats now, so the last to join only observe.");
        }
        demoted
    }

    fn take_code(&mut self, mut code: PairingCode) {
        if !is_plain_url(&code.url) {
            code.url.clear();
        }
        let expires_at = self.now + Millis::from(code.ttl_ms);
        self.code = Some((code, expires_at));
    }

    fn consent(&self) -> Consent {
        Consent {
            grants: self.people.grants.clone(),
            paused: self.people.refusal().is_some(),
            held: self.people.hold.is_some(),
            invites: self.people.invites.0.clone(),
            time_box: self.time_box.clone(),
            verdicts: self.proposals.verdicts(),
            now_ms: self.now,
        }
    }

    /// No new room follows, whose record would put the session's aside.
    fn end_room(&mut self) {
        if self.time_box.take().is_some() {
            self.begin_record();
        }
        self.forget_room();
    }

    /// A new room has nobody in it, and no session.
    fn forget_room(&mut self) {
        self.people = People::restore(self.people.paused, Vec::new(), Vec::new());
        (self.time_box, self.proposals) = (None, Proposals::default());
        self.apply_policy();
    }

    /// Returns `changed`.
    fn publish_consent(&mut self, changed: bool) -> bool {
        let swept = self.sweep_invites() | (self.people.is_empty() && self.people.hold.take().is_some());
        // The answers go first: only the tab knows which of the calls that it has did not start.
        self.recheck_calls();
        if changed || swept {
            self.send(page_frame::Kind::Consent(self.consent()));
        }
        changed
    }

    fn leave(&mut self, for_good: bool) {
        self.refuse_unstarted(for_good);
        let answers = self.parting.take().unwrap_or_default();
        self.send(page_frame::Kind::Leave(Leave { for_good, answers }));
        self.effects.push(Effect::HangUp);
        self.forget_link();
    }

    fn send_answer(&mut self, answer: Answer) {
        match &mut self.parting {
            Some(parting)
                if parting.iter().chain([&answer]).map(Answer::encoded_len).sum::<usize>()
                    <= MAX_PARTING_BYTES =>
            {
                parting.push(answer)
            }
            _ => self.send(page_frame::Kind::Answer(answer)),
        }
    }

    fn forget_link(&mut self) {
        self.code = None;
        self.drop_calls_of_lost_link();
    }

    fn notify(&mut self, text: &str) {
        self.notice = Some((text.into(), self.now + NOTICE_MS));
    }

    fn send(&mut self, frame: page_frame::Kind) {
        if self.link.is_linked() {
            self.transmit(frame);
        }
    }

    fn transmit(&mut self, frame: page_frame::Kind) {
        self.effects.push(Effect::Send(PageFrame { kind: Some(frame) }.encode_to_vec()));
    }
}

/// A page may put it in a link, where another scheme could run script.
fn is_plain_url(url: &str) -> bool {
    (url.starts_with("https://") || url.starts_with("http://"))
        && url.len() <= MAX_URL_LENGTH
        && url.bytes().all(|byte| byte.is_ascii_alphanumeric() || b":/._-[]?=#".contains(&byte))
}
