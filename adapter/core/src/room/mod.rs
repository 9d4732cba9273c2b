//! The tab's own record of its room: what the operator has allowed, to whom, and under which policy.

mod people;
mod proposals;
mod session;

use tabwire_proto::link::{Ceiling, Consent, Invite, Policy, Reason, Resume, Role, Roster, TimeBox};
use tabwire_rules::{Millis, narrow_policy};

use self::people::{People, is_stale};
pub use self::{
    proposals::{Proposal, Proposals},
    session::RoomSession,
};
use crate::{account::Hold, note::Note, outbox::Outbox};

/// `policy` is always the page's policy, narrowed by the ceiling and the session, and the grants fit it.
///
/// It sends nothing. A method that returns `bool` says whether [`Room::consent`] has changed.
#[derive(Default)]
pub struct Room {
    /// The room's id and secret, from its first welcome. Without them, `Hello` asks for a new room.
    pub credentials: Option<Resume>,
    pub is_paused: bool,
    pub people: People,
    pub proposals: Proposals,
    /// The number of the session record that new calls go into.
    pub record: u32,
    page_policy: Policy,
    ceiling: Ceiling,
    session: Option<RoomSession>,
    policy: Policy,
    hold: Option<Hold>,
}

impl Room {
    /// Call it only before the room is entered or restored.
    pub fn configure(&mut self, change: impl FnOnce(&mut Policy)) {
        change(&mut self.page_policy);
        self.policy = self.page_policy.clone();
    }

    /// `secret` is that of the session's invite.
    pub fn restore(&mut self, consent: Consent, hold: Option<Hold>, secret: String, outbox: &mut Outbox) {
        self.is_paused = consent.paused;
        self.hold = hold;
        self.people = People::restore(consent.grants, consent.invites);
        self.session = consent.time_box.map(|terms| RoomSession { terms, secret });
        // The page may have narrowed its policy since.
        self.apply_policy(outbox);
    }

    /// Takes the room that the relay's welcome names. Returns whether it is a new one.
    pub fn enter(&mut self, credentials: Resume, outbox: &mut Outbox) -> bool {
        let is_new = self.page_id() != Some(&credentials.page_id);
        if is_new {
            self.credentials = Some(credentials);
            self.clear(outbox);
            self.record = 1;
        }
        self.note_record(outbox);
        is_new
    }

    pub fn end(&mut self, outbox: &mut Outbox) {
        // A session's record ends only when another begins, and there may be no next room.
        if self.session.take().is_some() {
            self.begin_record(outbox);
        }
        self.clear(outbox);
    }

    /// Only the pause carries over to the next room.
    fn clear(&mut self, outbox: &mut Outbox) {
        self.hold = None;
        self.people = People::default();
        self.proposals = Proposals::default();
        self.session = None;
        self.apply_policy(outbox);
    }

    /// A ceiling only tightens the page's policy, so the relay need not be trusted for it.
    pub fn set_ceiling(&mut self, ceiling: Ceiling, outbox: &mut Outbox) -> bool {
        self.ceiling = ceiling;
        self.apply_policy(outbox)
    }

    fn apply_policy(&mut self, outbox: &mut Outbox) -> bool {
        self.policy = narrow_policy(&self.page_policy, &self.ceiling, self.session_terms());
        let has_demoted = self.people.demote_excess_drivers(&self.policy);
        if has_demoted {
            outbox.notify("There are fewer drivers' seats now, so the last to join only observe.");
        }
        has_demoted
    }

    pub fn close_stale_invites(&mut self, now: Millis) -> bool {
        self.people.close_invites(&|invite| is_stale(invite, &self.policy, now))
    }

    /// An empty room is never held.
    pub fn set_hold(&mut self, cause: Hold) -> bool {
        let is_new = self.hold.is_none() && !self.people.is_empty();
        if is_new {
            self.hold = Some(cause);
        }
        is_new
    }

    pub fn release_hold(&mut self) -> bool {
        self.hold.take().is_some()
    }

    // People

    /// Also returns the ids of denied requests that the relay still lists.
    pub fn sync_roster(&mut self, roster: Roster, now: Millis) -> (bool, Vec<String>) {
        self.people.sync(roster, &self.policy, now)
    }

    pub fn approve(&mut self, request_id: &str, role: Role, outbox: &mut Outbox) -> bool {
        let Some(given) = self.people.approve(request_id, role, &self.policy) else { return false };
        if given < role {
            outbox.notify("Every driver's seat is taken, or they may not drive. They joined as an observer.");
        }
        true
    }

    /// Returns the role that was given, or `None` if there was nothing to change.
    pub fn set_role(&mut self, user_id: &str, role: Role, outbox: &mut Outbox) -> Option<Role> {
        let given = self.people.set_role(user_id, role, &self.policy)?;
        if given < role {
            outbox.notify("Every driver's seat is taken, or they may not drive.");
        }
        Some(given)
    }

    // The session

    pub fn start_session(&mut self, wanted: TimeBox, outbox: &mut Outbox, now: Millis) {
        let terms = TimeBox { started_at_ms: now, record: self.record + 1, ..wanted };
        self.session = Some(RoomSession { terms, secret: String::new() });
        self.begin_record(outbox);
        self.apply_policy(outbox);
    }

    /// Closes the session's earlier invite, if it has one.
    pub fn set_session_invite(&mut self, invite: Invite, secret: String) {
        let Some(session) = &mut self.session else { return };
        self.people.close_invites(&|old| old.id == session.terms.invite_id);
        session.terms.invite_id.clone_from(&invite.id);
        session.secret = secret;
        self.people.add_invite(invite);
    }

    pub fn extend_session(&mut self, more_ms: u32) -> bool {
        self.session.as_mut().is_some_and(|session| session.extend(more_ms))
    }

    /// Returns whether the relay has ended the session.
    pub fn sync_session(&mut self, roster: &Roster, now: Millis) -> bool {
        self.session.as_mut().is_some_and(|session| session.sync(roster, now))
    }

    pub fn end_session(&mut self, outbox: &mut Outbox) -> bool {
        if self.session.take().is_none() {
            return false;
        }
        self.people.remove_invited();
        self.apply_policy(outbox);
        true
    }

    pub fn begin_record(&mut self, outbox: &mut Outbox) {
        self.record += 1;
        self.note_record(outbox);
    }

    fn note_record(&self, outbox: &mut Outbox) {
        outbox.note(Note::Record {
            page_id: self.page_id().unwrap_or_default().into(),
            record: self.record,
            session: self.session_terms().cloned(),
        });
    }

    // Views

    /// Everything that the operator allows now, as the relay is told it.
    pub fn consent(&self, now: Millis) -> Consent {
        Consent {
            grants: self.people.grants().to_vec(),
            paused: self.refusal().is_some(),
            held: self.hold.is_some(),
            invites: self.people.invites().to_vec(),
            time_box: self.session_terms().cloned(),
            verdicts: self.proposals.verdicts(),
            now_ms: now,
            ..Default::default()
        }
    }

    /// Why every call is refused, if it is.
    pub fn refusal(&self) -> Option<Reason> {
        match self.hold {
            Some(_) => Some(Reason::Held),
            None if self.is_paused => Some(Reason::Paused),
            None => None,
        }
    }

    pub fn page_id(&self) -> Option<&str> {
        self.credentials.as_ref().map(|credentials| credentials.page_id.as_str())
    }

    pub fn page_policy(&self) -> &Policy {
        &self.page_policy
    }

    pub fn policy(&self) -> &Policy {
        &self.policy
    }

    pub fn hold(&self) -> Option<Hold> {
        self.hold
    }

    pub fn session(&self) -> Option<&RoomSession> {
        self.session.as_ref()
    }

    pub fn session_terms(&self) -> Option<&TimeBox> {
        self.session().map(|session| &session.terms)
    }
}
