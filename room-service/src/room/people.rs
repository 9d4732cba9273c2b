//! How people get into a room, what they see of it, and how they leave.

use tabwire_proto::{
    link::{Consent, Reason, Refusal, Role, Via, relay_frame},
    room::{Caller, Page, ToolListing},
};

use super::{
    Effect, Revision, Room,
    stored::{Pass, Request},
};

impl Room {
    pub fn code_published(&mut self, digest: &str) {
        if let Some(code) = self.pairing.code_published(digest, self.now) {
            self.send(relay_frame::Kind::PairingCode(code));
        }
    }

    pub fn rotate_code(&mut self) {
        self.pairing.withdraw_code();
    }

    /// Uses up the code and asks the operator. [`Room::pairing_outcome`] has the answer.
    pub fn redeem(&mut self, digest: &str, caller: &Caller) -> Result<(), Refusal> {
        if !self.pairing.redeem(digest) {
            return Err(Reason::CodeInvalid.into());
        }
        self.ask_unless_in(caller, Via::Code)
    }

    /// The same for the user whom the page's token names, who needs no code.
    pub fn ask_as_own_user(&mut self, caller: &Caller) -> Result<(), Refusal> {
        if self.user_id.is_empty() || self.user_id != caller.user_id() || self.link.is_gone() {
            return Err(Reason::NoOwnPage.into());
        }
        self.ask_unless_in(caller, Via::PageToken)
    }

    fn ask_unless_in(&mut self, caller: &Caller, via: Via) -> Result<(), Refusal> {
        if caller.is_guest() {
            return Err(Reason::InviteRequired.into());
        }
        // One who came by an invite asks for a seat of their own.
        let is_invited = self.roster.attachment(caller.user_id()).is_some_and(|seat| seat.pass.is_some());
        let has_own_seat = self.note_use(caller) && !is_invited;
        if self.is_waiting(caller) {
            Ok(())
        } else if has_own_seat {
            self.keep_seat(caller);
            Ok(())
        } else {
            self.ask(caller, via, None)
        }
    }

    /// The caller asks for no more than they have, so an earlier denial is no longer their answer.
    pub(super) fn keep_seat(&mut self, caller: &Caller) {
        if self.roster.set_wants_another(caller.user_id(), false) {
            self.revisions.touch();
        }
    }

    pub(super) fn ask(&mut self, caller: &Caller, via: Via, pass: Option<Pass>) -> Result<(), Refusal> {
        let user = caller.user.clone().unwrap_or_default();
        self.check_seat_for(&user, pass.as_ref())?;
        let request =
            Request { user, client: caller.client.clone(), via: via.into(), pass, ..Request::default() };
        self.pairing.ask(request, &mut self.rng, self.now);
        self.roster.set_wants_another(caller.user_id(), true);
        self.people_changed();
        Ok(())
    }

    /// The answer to the caller's last request, or `None` while they wait. One who is denied another seat keeps the old one.
    pub fn pairing_outcome(&self, caller: &Caller) -> Option<Result<Page, Refusal>> {
        if self.link.is_gone() {
            return Some(Err(Reason::PageGone.into()));
        }
        let is_granted = self.roster.attachment(caller.user_id()).is_some_and(|seat| !seat.wants_another);
        let page = || self.page(caller).filter(|_| is_granted).ok_or(Reason::RequestDenied.into());
        (!self.is_waiting(caller)).then(page)
    }

    pub fn is_seated(&self, user_id: &str) -> bool {
        self.roster.attachment(user_id).is_some()
    }

    /// `None` for someone who is not attached.
    pub fn page(&self, caller: &Caller) -> Option<Page> {
        let role = self.roster.role(caller.user_id());
        (role != Role::Unspecified).then(|| Page {
            id: self.id.clone(),
            origin: self.origin.clone(),
            title: self.title.clone(),
            role: role.into(),
            state: self.link.state().into(),
            tool_count: self.catalog.count(),
        })
    }

    /// The page, if the caller is attached and it is awake. `None` while it is expected back.
    pub fn reach(&self, caller: &Caller) -> Option<Result<Page, Refusal>> {
        let Some(page) = self.page(caller) else { return Some(Err(Reason::NotAttached.into())) };
        if self.link.is_awake() { Some(Ok(page)) } else { self.absence().map(|reason| Err(reason.into())) }
    }

    pub fn list_tools(&self, caller: &Caller) -> Option<Result<ToolListing, Refusal>> {
        let user = caller.user.clone().unwrap_or_default();
        // Descriptions can tell as much about an account as a read does.
        let page =
            self.reach(caller)?.and_then(|page| if self.held { Err(Reason::Held.into()) } else { Ok(page) });
        Some(page.map(|page| self.catalog.listing(page, &user, &self.policy)))
    }

    /// The caller is out at once. Acknowledge it when the returned revision is stored.
    pub fn detach(&mut self, caller: &Caller) -> Result<Revision, Refusal> {
        self.expel("detached", "", |user_id, _| user_id == caller.user_id()).ok_or(Reason::NotAttached.into())
    }

    /// Why the page cannot be reached, unless it is there or worth waiting for.
    pub(super) fn absence(&self) -> Option<Reason> {
        if self.link.is_gone() {
            Some(Reason::PageGone)
        } else {
            (!self.link.is_awake() && !self.link.is_expected_back(self.now)).then_some(Reason::PageAsleep)
        }
    }

    pub(super) fn deny(&mut self, request_id: &str) {
        if self.pairing.take_request(request_id).is_some() {
            self.people_changed();
        }
    }

    pub(super) fn take_consent(&mut self, consent: Consent) {
        if std::mem::replace(&mut self.paused, consent.paused) != consent.paused {
            self.reset_readers();
        }
        if std::mem::replace(&mut self.held, consent.held) != consent.held {
            self.tool_lists_changed();
        }
        let is_in_step = self.follow_time_box(consent.time_box);
        for grant in &consent.grants {
            if let Some(request) = self.pairing.take_request(&grant.request_id) {
                self.roster.join(request, self.revisions.touch(), self.now);
            }
        }
        self.grants = consent.grants.into();
        self.follow_grants();
        // After the grants, one of which may have had the last use of an invite.
        if is_in_step {
            self.follow_invites(consent.invites, consent.now_ms);
        }
        self.take_verdicts(&consent.verdicts);
    }

    pub(super) fn follow_grants(&mut self) {
        if self.roster.follow(&self.grants, &self.policy) {
            self.revisions.touch();
            self.record_seats("revoked", "");
        }
        self.access_changed = true;
    }

    /// Keeps the caller's attachment from idling out. False if they have none.
    pub fn note_use(&mut self, caller: &Caller) -> bool {
        let idle_ms = self.limits.attachment_idle_ms;
        let Some(used) = self.roster.note_use(caller.user_id(), caller.client.as_ref(), self.now, idle_ms)
        else {
            return false;
        };
        self.access_changed |= used.new_client;
        if used.worth_storing {
            self.revisions.touch();
        }
        true
    }

    pub(super) fn people_changed(&mut self) -> Revision {
        self.access_changed = true;
        self.revisions.touch()
    }

    pub(super) fn offer_code(&mut self) {
        if self.link.is_awake() {
            self.effects.extend(self.pairing.ensure_code(&mut self.rng, self.now).map(Effect::PublishCode));
        }
    }

    pub fn is_waiting(&self, caller: &Caller) -> bool {
        self.pairing.is_waiting(caller.user_id()) || self.roster.is_joining(caller.user_id())
    }
}
