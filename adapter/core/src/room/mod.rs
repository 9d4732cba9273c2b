//! The tab's own record of its room: what the operator has allowed, to whom, and under which policy.

mod admission;
mod following;
mod holds;
mod invites;
mod people;
mod proposals;
mod remembered;
mod requests;
mod session;

use tabwire_proto::link::{Ceiling, Consent, Invite, Policy, Resume, Roster, Seat, TimeBox};
use tabwire_rules::{Millis, narrow_policy};

pub use self::{
    following::{Arrival, Following},
    people::Driving,
    proposals::{Proposal, Proposals},
    remembered::RememberedMember,
    requests::Request,
    session::RoomSession,
};
use self::{invites::is_stale, people::People, remembered::Remembered};
use crate::{
    account::Hold,
    note::record_note,
    notice::{Notice, Topic},
    outbox::Outbox,
};

/// `policy` is always the page's policy, narrowed by the ceiling and the session, and the grants fit it.
///
/// It sends nothing. A method that returns `bool` says whether [`Room::consent`] has changed.
#[derive(Default)]
pub struct Room {
    /// The room's id and secret, from its first welcome. Without them, `Hello` asks for a new room.
    pub credentials: Option<Resume>,
    pub is_paused: bool,
    pub people: People,
    pub remembered: Remembered,
    pub following: Following,
    pub proposals: Proposals,
    /// The number of the session record that new calls go into.
    pub record: u32,
    page_policy: Policy,
    ceiling: Ceiling,
    session: Option<RoomSession>,
    policy: Policy,
    account_hold: Option<Hold>,
}

impl Room {
    /// Call it only before the room is entered or restored.
    pub fn configure(&mut self, change: impl FnOnce(&mut Policy)) {
        change(&mut self.page_policy);
        self.policy = self.page_policy.clone();
    }

    /// `secret` is that of the session's invite.
    pub fn restore(
        &mut self,
        consent: Consent,
        seats: Vec<Seat>,
        hold: Option<Hold>,
        secret: String,
        outbox: &mut Outbox,
    ) {
        self.is_paused = consent.paused;
        self.account_hold = hold;
        self.people = People::restore(consent.grants, consent.invites, seats);
        self.remembered = Remembered::restore(consent.remembered);
        self.session = consent.time_box.map(|terms| RoomSession { terms, secret });
        // The page may have narrowed its policy since.
        self.apply_policy(outbox);
    }

    /// Takes the room that the relay's welcome names. Returns whether it is a new one.
    pub fn enter(&mut self, credentials: Resume, outbox: &mut Outbox) -> bool {
        let is_new = self.page_id() != Some(&credentials.page_id);
        if is_new {
            if !self.has_only_remembered() {
                outbox.notify(Topic::RoomLost, "", "");
            }
            self.credentials = Some(credentials);
            self.clear(outbox);
            self.record = 1;
        }
        self.note_record(outbox);
        is_new
    }

    /// The page has ended the room, or its account has changed. Only the pause carries over.
    pub fn end(&mut self, outbox: &mut Outbox) {
        // A session's record ends only when another begins, and there may be no next room.
        if self.session.take().is_some() {
            self.begin_record(outbox);
        }
        self.remembered = Remembered::default();
        self.clear(outbox);
        self.lift_needless_holds();
        outbox.notice = None;
    }

    /// Drops what belongs to one room of the relay. A hold stays, or a new room would let the remembered past it.
    fn clear(&mut self, outbox: &mut Outbox) {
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
            outbox.notify(Topic::FewerDrivers, "", "");
        }
        has_demoted
    }

    /// Does what follows from any change: closes invites, lifts holds, and answers the requests that need no operator.
    pub fn follow_up(&mut self, now: Millis) -> bool {
        self.people.close_invites(&|invite| is_stale(invite, &self.policy, now))
            | self.people.recount_invites()
            | self.lift_needless_holds()
            | self.answer_members()
    }

    // The session

    pub fn start_session(&mut self, mut terms: TimeBox, outbox: &mut Outbox, now: Millis) {
        terms.started_at_ms = now;
        terms.record = self.record + 1;
        self.session = Some(RoomSession { terms, secret: String::new() });
        self.begin_record(outbox);
        self.apply_policy(outbox);
    }

    /// Closes the session's earlier invite, if it has one.
    pub fn set_session_invite(&mut self, invite: Invite, secret: String) {
        let Some(session) = &mut self.session else { return };
        self.people.close_invites(&|old| old.id == session.terms.invite_id);
        session.terms.invite_id = invite.id.clone();
        session.secret = secret;
        self.add_invite(invite);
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
        outbox.push(record_note(self.page_id().unwrap_or_default(), self.record, self.session_terms()));
    }

    // Views

    /// Everything that the operator allows now, as the relay is told it.
    pub fn consent(&self, now: Millis) -> Consent {
        Consent {
            grants: self.people.grants().to_vec(),
            paused: self.refusal().is_some(),
            invites: self.people.invites.all().to_vec(),
            time_box: self.session_terms().cloned(),
            verdicts: self.proposals.verdicts(),
            now_ms: now,
            held: self.is_held(),
            held_after_move: self.is_held_only_after_move(),
            exempt_user_ids: self.exempt_user_ids(),
            remembered: self.remembered.entries(),
        }
    }

    /// Whether what a notice says of the room is still so.
    pub fn has_cause_for(&self, Notice { topic, id, .. }: &Notice) -> bool {
        let People { invites, requests, .. } = &self.people;
        let driving = || self.people.driving(&self.people.user(id), "", &self.policy);
        match topic {
            Topic::FewerDrivers => driving() == Driving::Taken,
            Topic::SeatTaken => self.people.grant(id).is_some() && driving() == Driving::Taken,
            Topic::MayNotDrive => self.people.grant(id).is_some(),
            Topic::Paused => self.is_paused,
            Topic::Held => self.is_held(),
            Topic::AgentUnanswered => {
                invites.get(id).is_some() && !requests.shown().any(|request| request.frame.invite_id == *id)
            }
            Topic::RoomLost => self.has_only_remembered(),
            Topic::WriteOverdue => false,
        }
    }

    /// Those come back to a new room by themselves.
    fn has_only_remembered(&self) -> bool {
        self.people.has_only(&|user_id| self.remembered.contains(user_id))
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

    pub fn session(&self) -> Option<&RoomSession> {
        self.session.as_ref()
    }

    pub fn session_terms(&self) -> Option<&TimeBox> {
        self.session().map(|session| &session.terms)
    }
}
