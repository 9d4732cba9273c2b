//! The room, which passes each event to the parts that it concerns.

use rand::{RngExt as _, rngs::StdRng};
use tabwire_ids::{CallId, ProposalId, UserId, or_empty};
use tabwire_proto::{
    audit::{Kind, Record},
    link::{
        Absence, Answer, Ceiling, CloseCode, Consent, Hello, Leave, Reason, Refusal, page_frame, relay_frame,
    },
    room::{ReadStateRequest, StateView},
};
use tabwire_rules::{Millis, allows_invite};

use crate::{
    calls::{Calls, ToolCall},
    context::{Context, Limits},
    effect::{Effect, RememberedGrant},
    key::RoomKey,
    members::{CODE_TTL_MS, Credential, Ending, Joining, Members},
    notifier::Notifier,
    page::{Link, Opener, Page},
    published_state::PublishedState,
    remembered::{Lookup, Remembered},
    revisions::Revision,
    sharing::{Invite, SessionSync, Sharing},
    snapshot::Snapshot,
    user::Caller,
    view::RoomView,
};

/// More than a tab has open calls.
const MAX_ANSWERS_ON_LEAVE: usize = 512;
/// Random, so that rooms whose commits failed together do not retry together.
const COMMIT_RETRY_MS: std::ops::RangeInclusive<Millis> = 350..=650;

/// An awake room has a round for each new pairing code. A longer gap means that its machine was asleep.
const MAX_ROUND_GAP_MS: Millis = 2 * CODE_TTL_MS;

/// Its owner drives it in rounds, and starts one by [`Room::poll_timeout`] at the latest:
///
/// 1. [`Room::handle_time`] with the current time.
/// 2. Any number of other `handle_*` methods.
/// 3. [`Room::poll_effects`], whose effects it performs in order.
///
/// Where a method returns a [`Revision`], the owner acknowledges the request once that is stored.
pub struct Room {
    cx: Context,
    page: Page,
    state: PublishedState,
    sharing: Sharing,
    members: Members,
    remembered: Remembered,
    calls: Calls,
    notifier: Notifier,
    loaded_at: Millis,
    /// As the last commit said.
    counts_toward_quota: bool,
    finished: bool,
}

impl Room {
    /// Call [`Room::handle_hello`] next.
    pub fn new(key: RoomKey, opener: Opener, limits: Limits, rng: StdRng, now: Millis) -> Self {
        let mut cx = Context::new(key, opener.origin, limits, rng, now);
        Self {
            page: Page::new(opener.user, &mut cx),
            state: PublishedState::new(&mut cx),
            sharing: Sharing::default(),
            members: Members::default(),
            remembered: Remembered::default(),
            calls: Calls::default(),
            notifier: Notifier::default(),
            loaded_at: now,
            counts_toward_quota: false,
            finished: false,
            cx,
        }
    }

    /// A room that had another owner.
    pub fn restore(key: RoomKey, mut stored: Snapshot, limits: Limits, rng: StdRng, now: Millis) -> Self {
        let mut cx = Context::new(key, stored.page.origin.clone(), limits, rng, now);
        if stored.clamp_times(now) {
            cx.revisions.bump();
        }
        let mut members = Members::restore(stored.seats, stored.requests);
        // Nobody knows when its last owner stopped, which may have been hours ago.
        if stored.page.asleep_since.or(stored.page.gone_since).is_none() {
            members.seats.excuse_absence(Millis::MAX, &mut cx);
        }
        Self {
            page: Page::restore(stored.page, now),
            state: PublishedState::new(&mut cx),
            sharing: Sharing::restore(stored.invites, stored.session),
            members,
            remembered: Remembered::default(),
            calls: Calls::restore(stored.proposals, stored.questions, now),
            notifier: Notifier::default(),
            loaded_at: now,
            counts_toward_quota: stored.counts_toward_quota,
            finished: false,
            cx,
        }
    }

    pub fn view(&self) -> RoomView<'_> {
        let Self { cx, page, state, sharing, members, calls, .. } = self;
        RoomView { cx, page, state, sharing, members, calls, loaded_at: self.loaded_at }
    }

    pub fn handle_time(&mut self, now: Millis) {
        let gap_ms = now.saturating_sub(std::mem::replace(&mut self.cx.now, now));
        if gap_ms > MAX_ROUND_GAP_MS && self.page.link().is_awake() {
            self.members.seats.excuse_absence(gap_ms, &mut self.cx);
        }
        self.members.expire(&self.page, &mut self.cx);
        if self.sharing.has_session_expired(now) {
            self.end_session();
        }
        self.close_invites(|invite| now >= invite.terms.expires_at_ms);
        self.calls.proposals.expire(&mut self.cx);
        if let Some(ended_at) = self.page.link().sleep_ends_at(self.members.has_seats())
            && now >= ended_at
        {
            self.end(ended_at);
        }
        self.calls.expire(&mut self.cx);
    }

    pub fn poll_timeout(&self) -> Option<Millis> {
        let now = self.cx.now;
        self.page
            .deadlines(self.members.has_seats(), now)
            .chain(self.view().parking_times().into_iter().flatten())
            .chain(self.sharing.deadlines())
            .chain(self.members.deadlines(&self.page, self.cx.limits.attachment_idle_ms))
            .chain(self.remembered.deadlines(&self.page))
            .chain(self.calls.deadlines(&self.page))
            .chain(self.notifier.deadline())
            .chain(self.cx.revisions.deadline())
            .filter(|&deadline| deadline > now)
            .min()
    }

    pub fn poll_effects(&mut self) -> Vec<Effect> {
        let Self { cx, page, state, sharing, members, remembered, calls, notifier, .. } = self;
        if let Some(absence_ms) = page.welcome_if_stored(cx) {
            members.seats.excuse_absence(absence_ms, cx);
        }
        remembered.start_lookups(page, members, cx);
        if std::mem::take(&mut cx.changes.access) {
            if let Some(is_turned_away) = page.user().and_then(|user| members.is_turned_away(user)) {
                page.set_unlisted(is_turned_away, cx);
            }
            notifier.handle_access_change();
            calls.recheck(page, members, cx);
        }
        page.send_tool_warnings(cx);
        if page.link().is_awake() {
            members.codes.ensure_shown(cx);
        }
        calls.acknowledge_proposals(cx);
        // The tab checks each call against the roster and the proposals, so those go first.
        notifier.send_roster(page, members, sharing, remembered, calls, cx);
        calls.send_proposals(page, cx);
        calls.dispatch(page, members, cx);
        calls.send_proposals(page, cx);
        notifier.notify_gateways(page, members, cx);
        if std::mem::take(&mut cx.changes.readers) {
            state.reauthorize_waiters(cx);
        }
        self.commit_or_finish();
        self.cx.take_effects()
    }

    // Events from the tab.

    /// The page has a new link, which replaces any other.
    pub fn handle_hello(&mut self, hello: Hello) {
        self.lose_link(None);
        self.page.connect(hello.visit.unwrap_or_default(), hello.policy.unwrap_or_default(), &mut self.cx);
        self.update_policy();
        self.page.set_location(hello.place.unwrap_or_default(), &mut self.cx);
        self.page.set_tools(hello.tools.unwrap_or_default(), &mut self.cx);
        self.page.set_ages(hello.ages, &mut self.cx);
        self.page.set_adapter_version(&hello.adapter_version);
        self.handle_consent(hello.consent.unwrap_or_default());
        self.remembered.check_again(self.cx.now);
        self.state.publish(hello.state.unwrap_or_default(), &self.page, &mut self.cx);
    }

    pub fn handle_frame(&mut self, frame: page_frame::Kind) {
        use page_frame::Kind;
        match frame {
            Kind::Place(place) => self.page.set_location(place, &mut self.cx),
            Kind::Tools(tools) => self.page.set_tools(tools, &mut self.cx),
            Kind::Consent(consent) => self.handle_consent(consent),
            Kind::Deny(deny) => self.members.deny(&deny.request_id, &mut self.cx),
            Kind::InFront(_) => self.page.set_in_front(self.cx.now, &mut self.cx),
            Kind::RotateCode(_) => self.members.codes.clear(),
            Kind::State(state) => self.state.publish(state, &self.page, &mut self.cx),
            Kind::Confirmed(confirmed) => self.calls.handle_confirmed(&confirmed.call_id),
            Kind::AwaitsSubmit(form) => self.calls.handle_awaits_submit(&form.call_id),
            Kind::Answer(answer) => self.handle_answer(answer),
            Kind::Leave(leave) => self.handle_leave(leave),
            // The page gateway handles these.
            Kind::Hello(_) | Kind::Pong(_) | Kind::PageToken(_) => {}
        }
    }

    /// The link is gone, and the page did not say why.
    pub fn handle_link_lost(&mut self) {
        self.lose_link(None);
    }

    fn handle_answer(&mut self, answer: Answer) {
        self.page.handle_answer(self.cx.now);
        self.calls.handle_answer(answer, &self.page, &self.members, &mut self.cx);
    }

    fn handle_consent(&mut self, consent: Consent) {
        if self.page.is_held() && !consent.held {
            self.remembered.check_again(self.cx.now);
        }
        self.page.set_pause(&consent, &mut self.cx);
        if self.sharing.session().map(|ours| &ours.id) != consent.time_box.as_ref().map(|theirs| &theirs.id) {
            self.end_session();
        }
        let session =
            self.sharing.sync_session(consent.time_box, self.members.sponsor(&self.page), &mut self.cx);
        if session == SessionSync::Started {
            self.update_policy();
        }
        self.members.set_grants(&consent.grants, &self.page, &mut self.cx);
        self.remembered.sync(&consent.remembered, &mut self.members, &mut self.cx);
        // After the grants, one of which may have had the last use of an invite.
        if session != SessionSync::Stale {
            self.close_invites(|invite| consent.invites.iter().all(|listed| listed.id != invite.terms.id));
            let sponsor = self.members.sponsor(&self.page);
            let policy = self.page.policy();
            self.sharing.sync_invites(consent.invites, consent.now_ms, sponsor, policy, &mut self.cx);
        }
        self.calls.handle_verdicts(&consent.verdicts, &mut self.cx);
    }

    fn handle_leave(&mut self, leave: Leave) {
        let absence = leave.absence();
        for answer in leave.answers.into_iter().take(MAX_ANSWERS_ON_LEAVE) {
            self.handle_answer(answer);
        }
        self.cx.emit(Effect::Close(CloseCode::Unspecified, "the page left"));
        self.lose_link(Some(absence));
        if leave.for_good {
            self.end(self.cx.now);
        }
    }

    // Requests from MCP clients.

    /// Leads to one [`Effect::Answer`] and one [`Effect::Audit`], or else to one [`Effect::Ask`].
    pub fn handle_call(&mut self, call: ToolCall) {
        self.members.seats.record_activity(&call.caller, &mut self.cx);
        self.calls.handle_call(call, &self.page, &self.members, &mut self.cx);
    }

    /// For a call that was refused and audited before it got here. The tab is told, if its caller has a seat.
    pub fn handle_refused_call(&mut self, call: ToolCall, reason: Reason) {
        self.calls.report_refused(call, reason, &self.page, &self.members, &self.cx);
    }

    pub fn handle_cancel(&mut self, call_id: &CallId) {
        self.calls.cancel(call_id, &self.page, &self.members, &mut self.cx);
    }

    /// The gateway has verified a caller's token again. `verified_at` is `None` if it is no longer valid.
    pub fn handle_reverified(&mut self, call_id: &CallId, verified_at: Option<u64>) {
        self.calls.handle_reverified(call_id, verified_at);
    }

    /// Asks the tab for a seat. [`RoomView::join_outcome`] has the answer.
    pub fn handle_join(
        &mut self,
        caller: &Caller,
        credential: Credential,
        repeat: bool,
    ) -> Result<(), Refusal> {
        let Self { members, page, sharing, cx, .. } = self;
        Joining { members, caller, page, sharing, cx }.request_seat(credential, repeat)
    }

    pub fn handle_withdraw_request(&mut self, user: &UserId) {
        self.members.withdraw(user, &mut self.cx);
    }

    /// True if the code with this digest now lasts longer than it was published for.
    pub fn handle_reserve_code(&mut self, digest: &str) -> bool {
        self.members.codes.reserve(digest, self.cx.now)
    }

    /// First forget any [`RoomView::remembered_grant`], so that no failure can leave it behind.
    pub fn handle_detach(&mut self, user: &UserId) -> Result<Revision, Refusal> {
        self.unseat(user, Ending::Detached, None).ok_or(Reason::NotAttached.into())
    }

    /// Keeps the caller's seat from idling out.
    pub fn handle_activity(&mut self, caller: &Caller) {
        self.members.seats.record_activity(caller, &mut self.cx);
    }

    /// Call it once [`RoomView::check_awake`] has an answer.
    pub fn handle_read_state(
        &mut self,
        caller: &Caller,
        request: &ReadStateRequest,
    ) -> Result<StateView, Refusal> {
        self.view().check_awake(caller.id()).unwrap_or_else(|| Err(self.page.link().refusal()))?;
        self.members.seats.record_activity(caller, &mut self.cx);
        self.state.register_wait(caller.id(), request, self.cx.now)?;
        Ok(self.view().state())
    }

    pub fn handle_withdraw(&mut self, user: &UserId, id: &ProposalId) -> Result<Revision, Refusal> {
        self.view().proposal(user, Some(id))?;
        self.calls.proposals.withdraw(id, &mut self.cx);
        Ok(self.cx.revisions.bump())
    }

    // Decisions of the tenant and its administrators.

    pub fn handle_ceiling(&mut self, ceiling: Ceiling) {
        if self.page.set_ceiling(ceiling, &mut self.cx) {
            self.update_policy();
            if self.page.has_linked() {
                self.members.apply_grants(&self.page, &mut self.cx);
            }
        }
    }

    pub fn handle_first_class_tools(&mut self, are_on: bool) {
        self.cx.tenant_has_first_class_tools = are_on;
    }

    /// `None` while the owner's copy of the tenant is too old to trust.
    pub fn handle_tenant_revision(&mut self, revision: Option<u64>) {
        self.cx.tenant_revision = revision;
    }

    /// Those who have left the tenant lose their seats and their invites, and so do the people they invited.
    pub fn handle_members_left(&mut self, has_left: impl Fn(&UserId) -> bool) {
        let Self { members, remembered, cx, .. } = self;
        remembered.mark_forgotten(&has_left, cx);
        members.remove(Ending::LeftTenant, None, |user, _| has_left(user), cx);
        members.remove(
            Ending::SponsorLeft,
            None,
            |_, invited| invited.is_some_and(|it| has_left(&it.sponsor)),
            cx,
        );
        self.close_invites(|invite| has_left(&invite.sponsor));
    }

    /// `None` if the user has neither a seat nor a request. First forget any [`RoomView::remembered_grant`].
    pub fn handle_end_attachment(&mut self, user: &UserId, actor: Option<&UserId>) -> Option<Revision> {
        self.unseat(user, Ending::EndedByAdministrator, actor)
    }

    /// Ends the room although its page has not left. `None` if it had ended already.
    pub fn handle_end(
        &mut self,
        code: CloseCode,
        reason: &'static str,
        actor: Option<&UserId>,
    ) -> Option<Revision> {
        if self.page.link().is_gone() {
            return None;
        }
        if self.view().is_claimed() {
            let details = Record { detail: reason.into(), actor: or_empty(actor), ..Record::default() };
            self.cx.audit(Kind::Revocation, "page_ended", self.page.user(), details);
        }
        self.cx.emit(Effect::Close(code, reason));
        self.lose_link(Some(Absence::Unspecified));
        Some(self.end(self.cx.now))
    }

    // Results of effects, and other events from the owner.

    pub fn handle_commit_result(&mut self, succeeded: bool) {
        if succeeded {
            self.cx.revisions.commit_succeeded();
            self.members.seats.activate_stored(&mut self.cx);
            self.notifier.handle_commit(&self.sharing, &self.cx);
            return;
        }
        let retry_at = self.cx.now + self.cx.rng.random_range(COMMIT_RETRY_MS);
        self.cx.revisions.commit_failed(retry_at);
        if let Link::Connecting { .. } = self.page.link() {
            self.cx.emit(Effect::Close(CloseCode::Unavailable, "the relay cannot store the room just now"));
            self.lose_link(None);
        }
    }

    pub fn handle_intent_result(&mut self, call_id: &CallId, committed: bool) {
        self.calls.handle_intent_result(call_id, committed, &mut self.cx);
    }

    pub fn handle_code_published(&mut self, digest: &str) {
        if let Some(frame) = self.members.codes.handle_published(digest, self.cx.now) {
            self.page.send(relay_frame::Kind::PairingCode(frame), &mut self.cx);
        }
    }

    pub fn handle_remembered(&mut self, grant: &RememberedGrant, lookup: Lookup) {
        let Self { page, sharing, members, remembered, cx, .. } = self;
        remembered.handle_lookup(grant, lookup, page, sharing, members, cx);
    }

    /// The published code may have been lost, so the page needs a new one.
    pub fn handle_code_lost(&mut self) {
        self.members.codes.replace_shown();
    }

    /// Stored times go by the system's clock, so they are stored again when it jumps.
    pub fn handle_clock_jump(&mut self) {
        self.cx.revisions.bump();
    }

    /// The owner is giving the room up. Returns the [`Effect::Answer`] of each call that has ended and waits for
    /// the next page, since no other owner has those.
    pub fn take_waiting_answers(&mut self) -> Vec<Effect> {
        self.calls.send_waiting_replies(&self.page, &self.members, &mut self.cx);
        self.cx.take_effects()
    }

    /// The owner is stopping, and no other will take the room's calls.
    pub fn handle_shutdown(&mut self) {
        self.calls.send_waiting_replies(&self.page, &self.members, &mut self.cx);
        self.calls.handle_shutdown(&mut self.cx);
    }

    // Changes that concern several parts.

    fn unseat(&mut self, user: &UserId, ending: Ending, actor: Option<&UserId>) -> Option<Revision> {
        if self.view().remembered_grant(user).is_some() {
            self.remembered.mark_forgotten(|other| other == user, &mut self.cx);
        }
        self.members.remove(ending, actor, |other, _| other == user, &mut self.cx)
    }

    fn lose_link(&mut self, departure: Option<Absence>) {
        if self.page.sleep(departure, self.cx.now) {
            self.members.codes.replace_shown();
            self.calls.handle_link_lost(&mut self.cx);
            self.cx.revisions.bump();
        }
    }

    fn update_policy(&mut self) {
        self.page.update_policy(self.sharing.session(), &mut self.cx);
        if self.page.has_linked() {
            let forbidden =
                self.sharing.remove_invites(|invite| !allows_invite(self.page.policy(), &invite.terms));
            self.members.handle_invites_closed(forbidden, &mut self.cx);
        }
    }

    fn close_invites(&mut self, which: impl Fn(&Invite) -> bool) {
        self.members.handle_invites_closed(self.sharing.remove_invites(which), &mut self.cx);
    }

    fn end_session(&mut self) {
        let Some(session) = self.sharing.remove_session() else { return };
        self.members.remove(Ending::SessionOver, None, |_, invitation| invitation.is_some(), &mut self.cx);
        self.close_invites(|_| true);
        session.audit(Kind::Revocation, "session_ended", self.members.sponsor(&self.page), &mut self.cx);
        self.update_policy();
        self.cx.store_access_change();
    }

    fn end(&mut self, since: Millis) -> Revision {
        self.page.end(since);
        self.members.handle_page_gone();
        self.end_session();
        self.close_invites(|_| true);
        self.calls.handle_page_gone(&self.page, &self.members, &mut self.cx);
        self.cx.revisions.bump()
    }

    fn commit_or_finish(&mut self) {
        if self.finished || self.cx.revisions.is_committing() {
            return;
        }
        let counts = self.view().counts_toward_quota();
        if std::mem::replace(&mut self.counts_toward_quota, counts) != counts {
            self.cx.revisions.bump();
        }
        let now = self.cx.now;
        let link = self.page.link();
        let is_unused = link.is_gone() && !self.members.has_seats() && self.cx.revisions.is_clean();
        if is_unused || link.is_no_longer_listed(now) || self.page.is_unresumable() {
            self.finished = true;
            self.cx.emit(Effect::Finish);
        } else if self.cx.revisions.begin_commit(now) {
            self.cx.emit(Effect::Commit(self.snapshot()));
        }
    }

    fn snapshot(&self) -> Snapshot {
        Snapshot {
            page: self.page.snapshot(&self.cx),
            counts_toward_quota: self.counts_toward_quota,
            seats: self.members.seats.all().iter().map(|seat| seat.snapshot()).collect(),
            requests: self.members.requests().iter().map(|request| request.snapshot()).collect(),
            invites: self.sharing.snapshot_invites(),
            session: self.sharing.session().cloned(),
            proposals: self.calls.proposals.snapshot(),
            questions: self.calls.confirmations.snapshot(),
        }
    }
}
