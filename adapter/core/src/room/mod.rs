//! The tab's own record of its room: what the operator has allowed, to whom, and under which policy.

mod invites;
mod people;
mod proposals;
mod session;

use tabwire_proto::link::{self, Ceiling, Consent, Invite, Policy, Reason, Resume, Role, Roster, TimeBox};
use tabwire_rules::{Millis, allows_invite, may_propose, narrow_policy};

use self::{people::People, proposals::Proposals};
pub use self::{proposals::Proposal, session::RoomSession};
use crate::{
    account::{Account, Hold},
    link::Link,
    note::Note,
    outbox::Outbox,
    page::Page,
};

/// Why an invite or a session was refused, as a sentence for the page's author.
pub type Rejection = &'static str;

/// `policy` is always the page's policy, narrowed by the ceiling and the session, and the grants fit it.
///
/// It sends nothing. A method that returns `bool` says whether [`Room::consent`] has changed.
#[derive(Default)]
pub struct Room {
    /// The room's id and secret, from its first welcome.
    credentials: Option<Resume>,
    page_policy: Policy,
    ceiling: Ceiling,
    policy: Policy,
    is_paused: bool,
    hold: Option<Hold>,
    people: People,
    proposals: Proposals,
    session: Option<RoomSession>,
    /// The number of the session record that new calls go into.
    record: u32,
}

/// What a room keeps across a reload.
pub struct SavedRoom {
    pub credentials: Option<Resume>,
    pub consent: Consent,
    pub hold: Option<Hold>,
    pub proposals: Vec<Proposal>,
    pub session_secret: String,
    pub record: u32,
}

impl Room {
    /// Call it only before the room is entered or restored.
    pub fn configure(&mut self, change: impl FnOnce(&mut Policy)) {
        change(&mut self.page_policy);
        self.policy = self.page_policy.clone();
    }

    pub fn save(&self, now: Millis) -> SavedRoom {
        SavedRoom {
            credentials: self.credentials.clone(),
            consent: Consent { paused: self.is_paused, ..self.consent(now) },
            hold: self.hold,
            proposals: self.proposals.all().to_vec(),
            session_secret: self.session().map_or("", RoomSession::secret).into(),
            record: self.record,
        }
    }

    pub fn restore(&mut self, saved: SavedRoom, outbox: &mut Outbox, now: Millis) {
        let Consent { paused, grants, invites, time_box, .. } = saved.consent;
        self.credentials = saved.credentials;
        self.is_paused = paused;
        self.hold = saved.hold;
        self.people = People::restore(grants, invites);
        self.proposals = saved.proposals.into();
        self.session = time_box.map(|terms| RoomSession::new(terms, saved.session_secret));
        self.record = saved.record;
        // The page may have narrowed its policy since.
        self.apply_policy(outbox);
        self.people.close_stale_invites(&self.policy, now);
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

    /// Ends the room, and makes the next `Hello` ask for a new one.
    pub fn discard(&mut self, outbox: &mut Outbox) {
        self.end(outbox);
        self.credentials = None;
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
        self.policy = narrow_policy(&self.page_policy, &self.ceiling, self.session().map(RoomSession::terms));
        let has_demoted = self.people.demote_excess_drivers(&self.policy);
        if has_demoted {
            outbox.notify("There are fewer drivers' seats now, so the last to join only observe.");
        }
        has_demoted
    }

    /// Closes stale invites, and lifts the hold on an empty room.
    pub fn clean_up(&mut self, now: Millis) -> bool {
        let has_closed = self.people.close_stale_invites(&self.policy, now);
        let has_released = self.people.is_empty() && self.release_hold();
        has_closed || has_released
    }

    pub fn set_paused(&mut self, is_paused: bool) -> bool {
        std::mem::replace(&mut self.is_paused, is_paused) != is_paused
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

    /// Returns whether there was such a request.
    pub fn deny(&mut self, request_id: &str) -> bool {
        self.people.deny(request_id)
    }

    /// Returns the role that was given, or `None` if there was nothing to change.
    pub fn set_role(&mut self, user_id: &str, role: Role, outbox: &mut Outbox) -> Option<Role> {
        let given = self.people.set_role(user_id, role, &self.policy)?;
        if given < role {
            outbox.notify("Every driver's seat is taken, or they may not drive.");
        }
        Some(given)
    }

    pub fn revoke(&mut self, user_id: Option<&str>, close_invite: bool) -> bool {
        self.people.revoke(user_id, close_invite)
    }

    // Invites and the session

    pub fn invite(&mut self, invite: Invite, link: &Link, account: &Account) -> Result<(), Rejection> {
        self.check_invite(&invite, None, link, account)?;
        self.people.add_invite(invite);
        Ok(())
    }

    pub fn cancel_invite(&mut self, id: &str, agent: bool) -> bool {
        self.people.close_invites(&|invite| invite.id == id && invite.agent == agent)
    }

    fn check_invite(
        &self,
        invite: &Invite,
        replaced: Option<&str>,
        link: &Link,
        account: &Account,
    ) -> Result<(), Rejection> {
        if !allows_invite(&self.policy, invite) {
            Err(match invite.role() {
                Role::Driver => "A driver's invite needs policy.invites to be 'all'.",
                _ => "policy.invites is 'off'.",
            })
        } else if !link.is_linked() {
            Err("The page is not linked to the relay.")
        } else if account.token().is_none() && !self.people.has_member() {
            Err("A member must sponsor an invite. Pair your own client with this page first.")
        } else if invite.uses > link.welcome().max_watchers.max(1) {
            Err("uses is more than the relay's watching seats (MAX_OBSERVERS_PER_PAGE).")
        } else if !self.people.invites().has_room_for(invite, replaced) {
            Err("Ten of these are live, which is the limit. Close one first.")
        } else {
            Ok(())
        }
    }

    /// Whether a session may start, with `invite` as its link.
    pub fn check_session(
        &self,
        wanted: &TimeBox,
        invite: &Invite,
        link: &Link,
        account: &Account,
    ) -> Result<(), Rejection> {
        if self.session.is_some() {
            return Err("A session is running. End it first.");
        } else if wanted.max_drivers > self.policy.max_drivers {
            return Err("drivers is more than policy.maxDrivers, and a session can only narrow the policy.");
        } else if wanted.proposals() > self.policy.proposals() {
            return Err("proposals goes past policy.proposals, and a session can only narrow the policy.");
        }
        // This comes first, because only a linked page knows the relay's limits.
        self.check_invite(invite, None, link, account)?;
        if !(1..=link.welcome().max_watchers).contains(&wanted.watchers) {
            return Err("The relay has too few watching seats for observers (MAX_OBSERVERS_PER_PAGE).");
        }
        Ok(())
    }

    pub fn start_session(&mut self, wanted: TimeBox, outbox: &mut Outbox, now: Millis) {
        let terms = TimeBox { started_at_ms: now, record: self.record + 1, ..wanted };
        self.session = Some(RoomSession::new(terms, String::new()));
        self.begin_record(outbox);
        self.apply_policy(outbox);
    }

    /// Closes the session's earlier invite, if it has one.
    pub fn set_session_invite(
        &mut self,
        invite: Invite,
        secret: String,
        link: &Link,
        account: &Account,
    ) -> Result<(), Rejection> {
        let terms = self.session.as_ref().ok_or("No session is running.")?.terms();
        let invite = Invite { uses: terms.watchers, ..invite };
        self.check_invite(&invite, Some(&terms.invite_id), link, account)?;
        self.people.close_invites(&|old| old.id == terms.invite_id);
        if let Some(session) = &mut self.session {
            session.set_invite(invite.id.clone(), secret);
        }
        self.people.add_invite(invite);
        Ok(())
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
            session: self.session().map(|session| session.terms().clone()),
        });
    }

    // Proposals

    pub fn sync_proposals(
        &mut self,
        listed: Vec<link::Proposal>,
        page: &Page,
        outbox: &mut Outbox,
        now: Millis,
    ) {
        self.proposals.sync(listed, page, outbox, now);
    }

    /// Those that wait for the operator.
    pub fn pending_proposals<'a>(
        &'a self,
        page: &'a Page,
        now: Millis,
    ) -> impl Iterator<Item = &'a Proposal> {
        self.proposals.all().iter().filter(move |proposal| {
            let is_allowed = proposal.shown().user.as_ref().is_some_and(|user| {
                may_propose(&self.policy, user) && self.people.role(&user.id) != Role::Unspecified
            });
            is_allowed && proposal.is_open(page, now)
        })
    }

    /// `None` is all that are pending.
    pub fn decide_proposal(
        &mut self,
        id: Option<&str>,
        accepted: bool,
        reason: &str,
        page: &Page,
        now: Millis,
    ) -> bool {
        let pending = self.pending_proposals(page, now).map(|proposal| proposal.shown().id.clone());
        let chosen: Vec<_> = pending.filter(|pending| id.is_none_or(|id| id == pending)).collect();
        self.proposals.decide(&chosen, accepted, reason);
        !chosen.is_empty()
    }

    pub fn consume_proposal(&mut self, call: &link::Call) {
        self.proposals.consume(call);
    }

    // Views

    /// Everything that the operator allows now, as the relay is told it.
    pub fn consent(&self, now: Millis) -> Consent {
        Consent {
            grants: self.people.grants().to_vec(),
            paused: self.refusal().is_some(),
            held: self.hold.is_some(),
            invites: self.people.invites().all().to_vec(),
            time_box: self.session().map(|session| session.terms().clone()),
            verdicts: self.proposals.verdicts(),
            now_ms: now,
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

    pub fn next_deadline(&self, page: &Page, now: Millis) -> Option<Millis> {
        let proposals = self.pending_proposals(page, now).map(Proposal::expires_at).min();
        let session = self.session().map(RoomSession::ends_at);
        [proposals, session, self.people.next_deadline()].into_iter().flatten().min()
    }

    pub fn credentials(&self) -> Option<&Resume> {
        self.credentials.as_ref()
    }

    pub fn page_id(&self) -> Option<&str> {
        self.credentials().map(|credentials| credentials.page_id.as_str())
    }

    pub fn page_policy(&self) -> &Policy {
        &self.page_policy
    }

    pub fn policy(&self) -> &Policy {
        &self.policy
    }

    pub fn is_paused(&self) -> bool {
        self.is_paused
    }

    pub fn hold(&self) -> Option<Hold> {
        self.hold
    }

    pub fn people(&self) -> &People {
        &self.people
    }

    pub fn proposals(&self) -> &Proposals {
        &self.proposals
    }

    pub fn session(&self) -> Option<&RoomSession> {
        self.session.as_ref()
    }

    pub fn record(&self) -> u32 {
        self.record
    }
}
