//! The core's interface. It passes each event to the parts that own the state.

use prost::Message as _;
use tabwire_proto::link::{
    Consent, Deny, Hello, Invite, Output, PageToken, Policy, Reason, RelayFrame, Resume, Role, Roster,
    RotateCode, TimeBox, ToolList, Welcome, page_frame::Kind, relay_frame,
};
use tabwire_rules::{Millis, role_name};

use crate::{
    account::{Account, AccountChange, Hold},
    calls::{Calls, Context, role_of},
    link::Link,
    outbox::{Effect, Outbox, Ticket},
    page::Page,
    person::Person,
    published::PublishedState,
    resume::ResumeSnapshot,
    room::{Rejection, Room, SavedRoom},
    snapshot::Snapshot,
};

/// How much of the [`Tab::snapshot`] a frame can have changed, so the shell need not take one for each.
#[cfg_attr(target_arch = "wasm32", wasm_bindgen::prelude::wasm_bindgen)]
#[derive(Clone, Copy)]
pub enum Change {
    Nothing,
    /// The activity and the prompts.
    Calls,
    Anything,
}

/// The shell works in rounds: [`Tab::advance`] to the present, any events, then [`Tab::take_effects`].
/// It starts the next round by [`Tab::next_deadline`] at the latest.
///
/// The operator's actions return false if there was nothing to act on.
#[derive(Default)]
pub struct Tab {
    now: Millis,
    link: Link,
    account: Account,
    page: Page,
    published: PublishedState,
    room: Room,
    calls: Calls,
    outbox: Outbox,
}

/// Rounds and views.
impl Tab {
    /// Call [`Tab::wake`] next.
    pub fn new(policy: Policy) -> Self {
        let mut tab = Self::default();
        tab.configure(|initial| *initial = policy);
        tab
    }

    /// Changes the page's policy. Call it only before the first [`Tab::wake`].
    pub fn configure(&mut self, change: impl FnOnce(&mut Policy)) {
        self.room.configure(change);
    }

    /// Moves the clock on, and does everything that fell due.
    pub fn advance(&mut self, now: Millis) {
        self.now = now;
        self.link.expire_code(now);
        self.outbox.advance(now);
        while let Some(request_id) = self.room.people().expired_request(now) {
            self.deny(&request_id);
        }
        if self.room.session().is_some_and(|session| now >= session.ends_at()) {
            self.end_session();
        }
        if self.room.people().invites().next_expiry().is_some_and(|at| now >= at) {
            self.sync_consent(false);
        }
        self.with_calls(Calls::expire);
        if self.link.has_timed_out(now) {
            self.hang_up();
        }
    }

    /// Ends a round: dials, sends and starts whatever is ready.
    pub fn take_effects(&mut self) -> Vec<Effect> {
        let Self { now, link, account, page, published, room, outbox, .. } = self;
        if link.dial_if_due(outbox, *now) {
            account.await_answer();
        }
        if let Some(state) = published.poll(room.refusal().is_some(), account, outbox, *now) {
            link.send(Kind::State(state), outbox);
        }
        if link.is_linked() {
            if let Some(location) = page.poll_location(room.hold().is_some(), account, outbox, *now) {
                link.send(Kind::Place(location), outbox);
            }
            if let Some(tools) = page.poll_tools(account, outbox) {
                link.send(Kind::Tools(tools), outbox);
            }
        }
        self.with_calls(Calls::start_ready);
        self.outbox.take_effects()
    }

    pub fn next_deadline(&self) -> Option<Millis> {
        let Self { now, link, account, page, published, room, calls, outbox } = self;
        let deadlines = [
            link.next_deadline(),
            outbox.next_deadline(),
            room.next_deadline(page, *now),
            calls.next_deadline(*now),
            published.due_at(room.refusal().is_some(), account, *now),
            if link.is_linked() { page.location_due_at(room.hold().is_some(), account) } else { None },
        ];
        deadlines.into_iter().flatten().min()
    }

    pub fn snapshot(&self) -> Snapshot<'_> {
        Snapshot::new(&self.link, &self.account, &self.page, &self.room, &self.calls, &self.outbox, self.now)
    }

    pub fn now(&self) -> Millis {
        self.now
    }

    /// The session, even if the relay has not stored it yet.
    pub fn session(&self) -> Option<&TimeBox> {
        self.room.session().map(|session| session.terms())
    }

    /// False after a reload, until the relay sends its roster.
    pub fn knows_roster(&self) -> bool {
        self.room.people().knows_seats()
    }

    pub fn invite_url(&self, secret: &str) -> String {
        self.link.invite_url(secret)
    }

    /// Whose call a handler is running for, and with which role.
    pub fn caller_of(&self, ticket: Ticket) -> Option<Person<'_>> {
        let frame = self.calls.running(ticket)?;
        let role = Some(role_name(role_of(frame, &self.room)));
        Some(Person { role, ..Person::caller(&frame.user, &frame.client) })
    }
}

/// The page's life cycle.
impl Tab {
    /// Starts a visit, and dials. `saved` is from [`Tab::suspend`]. `visit_id` and `seed` are random.
    pub fn wake(&mut self, saved: Option<&[u8]>, visit_id: String, seed: u32) {
        if !self.link.is_suspended() {
            return;
        }
        // A page that was only frozen finds its own snapshot. It has more than that in memory.
        if let Some(Ok(saved)) = saved.map(ResumeSnapshot::decode)
            && saved.visit != *self.link.visit()
        {
            self.restore(saved);
        }
        self.account.await_answer();
        self.link.begin_visit(visit_id, seed, self.now);
    }

    /// Later answers are sent inside `Leave`. Call [`Tab::suspend`] before any other event from outside.
    pub fn begin_to_suspend(&mut self) {
        self.link.defer_answers();
    }

    /// Ends the visit, and returns what to save for the next one.
    pub fn suspend(&mut self) -> Option<Vec<u8>> {
        if self.link.is_suspended() || self.link.is_closed() {
            return None;
        }
        self.leave(false);
        self.link.suspend();
        Some(self.save().encode_to_vec())
    }

    /// Ends the room.
    pub fn close(&mut self) {
        self.room.revoke(None, true);
        self.leave(true);
        self.link.close();
        self.room.end(&mut self.outbox);
    }

    fn leave(&mut self, for_good: bool) {
        self.with_calls(|calls, cx| calls.refuse_unstarted(for_good, cx));
        self.link.leave(for_good, &mut self.outbox);
        self.link_lost();
    }

    fn save(&self) -> ResumeSnapshot {
        let SavedRoom { credentials, consent, hold, proposals, session_secret, record } =
            self.room.save(self.now);
        ResumeSnapshot {
            credentials,
            consent,
            hold: hold.map(Into::into),
            proposals,
            session_secret,
            record,
            visit: self.link.visit().clone(),
            journal: self.calls.save(),
            state: self.published.sent().clone(),
            account: self.account.name().map(Into::into),
            moves: self.page.moves(),
        }
    }

    fn restore(&mut self, saved: ResumeSnapshot) {
        let ResumeSnapshot { credentials, consent, proposals, session_secret, record, .. } = saved;
        let hold = saved.hold.and_then(|cause| Hold::try_from(cause).ok());
        let room = SavedRoom { credentials, consent, hold, proposals, session_secret, record };
        self.room.restore(room, &mut self.outbox, self.now);
        self.link.restore(saved.visit);
        self.calls.restore(saved.journal);
        self.published.restore(saved.state);
        self.account.restore(saved.account);
        self.page.restore(saved.moves, self.now);
    }
}

/// Events of the socket.
impl Tab {
    pub fn opened(&mut self) {
        if !self.link.has_socket() {
            return;
        }
        let hello = Hello {
            resume: self.room.credentials().cloned(),
            visit: Some(self.link.visit().clone()),
            policy: Some(self.room.page_policy().clone()),
            place: Some(self.page.report_location(self.room.hold().is_some())),
            tools: Some(self.page.report_tools()),
            consent: Some(self.room.consent(self.now)),
            state: Some(self.published.frame(self.now)),
            page_token: self.account.token().unwrap_or_default().into(),
            ages: Some(self.page.ages(self.now)),
        };
        self.link.send_hello(hello, &mut self.outbox, self.now);
    }

    pub fn closed(&mut self, code: u16, reason: &str) {
        self.link.disconnected(code, reason, &mut self.outbox, self.now);
        self.link_lost();
        if self.link.is_closed() {
            self.room.end(&mut self.outbox);
        }
    }

    /// No socket opened, or the page cannot say who is signed in. The tab dials again later.
    pub fn cannot_link(&mut self, error: String) {
        if self.link.has_socket() {
            self.with_calls(|calls, cx| calls.refuse_unstarted(false, cx));
            self.hang_up();
            self.link.set_error(error);
        }
    }

    /// Something has changed that may let a dial succeed. False if none was waiting.
    pub fn dial_now(&mut self) -> bool {
        self.link.skip_delay(self.now)
    }

    pub fn receive(&mut self, bytes: &[u8]) -> Change {
        use relay_frame::Kind as Frame;
        // After a stall, the socket times out in the same round that brings its next frame.
        if !self.link.has_sent_hello() {
            return Change::Anything;
        }
        self.link.reset_idle_timeout(self.now);
        let Ok(frame) = RelayFrame::decode(bytes) else {
            self.outbox.push(Effect::Warn("The relay sent a frame that cannot be read.".into()));
            return Change::Nothing;
        };
        let change = match frame.kind {
            Some(Frame::Ping(_)) => Change::Nothing,
            Some(Frame::Call(_) | Frame::Cancel(_)) => Change::Calls,
            _ => Change::Anything,
        };
        let Some(frame) = frame.kind else { return change };
        match frame {
            Frame::Ping(_) => self.link.send_pong(&mut self.outbox),
            Frame::Welcome(welcome) => self.receive_welcome(welcome),
            Frame::Relink(_) => {
                self.link_lost();
                self.opened();
            }
            Frame::RenewToken(_) => self.account.renew_token(&mut self.outbox),
            _ if !self.link.is_linked() => {}
            Frame::Ceiling(ceiling) => {
                let changed = self.room.set_ceiling(ceiling, &mut self.outbox);
                self.sync_consent(changed);
            }
            Frame::Proposals(list) => {
                self.room.sync_proposals(list.proposals, &self.page, &mut self.outbox, self.now)
            }
            Frame::PairingCode(code) => self.link.set_code(code, self.now),
            Frame::Roster(roster) => self.receive_roster(roster),
            Frame::Call(call) => self.with_calls(|calls, cx| calls.receive(call, cx)),
            Frame::Cancel(cancel) => self.with_calls(|calls, cx| calls.cancel(&cancel, cx)),
            Frame::Warning(warning) => self.outbox.push(Effect::Warn(warning.text)),
        }
        change
    }

    fn receive_welcome(&mut self, welcome: Welcome) {
        let credentials = Resume { page_id: welcome.page_id.clone(), secret: welcome.secret.clone() };
        let Some(hello) = self.link.accept_welcome(welcome) else { return };
        if self.room.enter(credentials, &mut self.outbox) {
            self.calls.forget_idempotency_keys();
        }
        // Send whatever has changed since the `Hello`.
        if hello.state.unwrap_or_default().version != self.published.sent().version {
            self.send(Kind::State(self.published.frame(self.now)));
        }
        let sent = hello.consent.map(|sent| Consent { now_ms: self.now, ..sent });
        self.sync_consent(sent != Some(self.room.consent(self.now)));
    }

    fn receive_roster(&mut self, roster: Roster) {
        if self.room.sync_session(&roster, self.now) {
            self.end_session();
        }
        let (changed, denied) = self.room.sync_roster(roster, self.now);
        for request_id in denied {
            self.send(Kind::Deny(Deny { request_id }));
        }
        self.sync_consent(changed);
    }

    fn hang_up(&mut self) {
        self.outbox.push(Effect::HangUp);
        self.closed(0, "");
    }

    fn link_lost(&mut self) {
        self.link.discard_code();
        self.with_calls(Calls::link_lost);
    }
}

/// Events of the page and its handlers.
impl Tab {
    pub fn set_location(&mut self, url: String, title: String) {
        self.page.set_location(url, title);
    }

    /// The page shows something else now, so no call that has waited may run.
    pub fn moved(&mut self) {
        self.page.count_move(self.now);
    }

    pub fn set_tools(&mut self, tools: ToolList) {
        self.page.set_tools(tools, &mut self.outbox, self.now);
    }

    pub fn publish_state(&mut self, value: String) {
        self.published.set(value, self.room.refusal().is_some(), &self.account, self.now);
    }

    /// A handler has returned or thrown.
    pub fn settled(&mut self, ticket: Ticket, output: Output) {
        self.with_calls(|calls, cx| calls.settled(ticket, output, cx));
    }

    /// The page changed just before the handler would have started.
    pub fn did_not_run(&mut self, ticket: Ticket, reason: Reason) {
        self.with_calls(|calls, cx| calls.did_not_run(ticket, reason, cx));
    }

    /// The runtime will never say when this handler ends. A write keeps the lock for as long as it may.
    pub fn lost_track(&mut self, ticket: Ticket) {
        self.with_calls(|calls, cx| calls.lost_track(ticket, cx));
    }

    /// The page's answer to [`Effect::AskAccount`] or [`Effect::Dial`]. `token` is empty if it has none.
    pub fn set_account(&mut self, name: String, token: String) {
        match self.account.set(name, if token.is_empty() { None } else { Some(token.clone()) }) {
            AccountChange::NewAccount => self.replace_room(),
            AccountChange::NewToken => self.send(Kind::PageToken(PageToken { token })),
            AccountChange::Unchanged => {}
        }
        self.published.attribute();
    }

    pub fn sign_out(&mut self) {
        self.published.attribute();
        self.published.withdraw();
        self.replace_room();
    }

    /// Asks the page who is signed in before its next call runs.
    pub fn doubt_account(&mut self) {
        self.account.require_check();
    }

    /// Asks the page now. An answer that is still on its way is out of date.
    pub fn ask_account(&mut self) {
        if self.link.has_socket() {
            self.account.ask(&mut self.outbox);
        }
    }

    /// Refuses every call until [`Tab::go_on`], or until the room is empty.
    pub fn hold(&mut self, cause: Hold) {
        if self.room.set_hold(cause) {
            self.sync_consent(true);
        }
    }

    /// Ends the room, and dials for an empty one.
    fn replace_room(&mut self) {
        if self.link.has_sent_hello() {
            self.room.revoke(None, true);
            self.leave(true);
            self.link.redial(self.now);
        }
        if self.room.credentials().is_some() {
            self.room.discard(&mut self.outbox);
            self.calls.clear_activity();
            self.published.withdraw();
        }
    }
}

/// The operator's actions.
impl Tab {
    pub fn approve(&mut self, request_id: &str, role: Role) -> bool {
        self.room.approve(request_id, role, &mut self.outbox) && self.sync_consent(true)
    }

    pub fn deny(&mut self, request_id: &str) -> bool {
        let is_denied = self.room.deny(request_id);
        if is_denied {
            self.send(Kind::Deny(Deny { request_id: request_id.into() }));
            self.sync_consent(false);
        }
        is_denied
    }

    pub fn set_role(&mut self, user_id: &str, role: Role) -> bool {
        let Some(given) = self.room.set_role(user_id, role, &mut self.outbox) else { return false };
        self.sync_consent(given == role)
    }

    /// `None` is everyone.
    pub fn revoke(&mut self, user_id: Option<&str>, close_invite: bool) -> bool {
        let changed = self.room.revoke(user_id, close_invite);
        self.sync_consent(changed)
    }

    pub fn confirm(&mut self, call_id: &str, allow: bool) -> bool {
        self.with_calls(|calls, cx| calls.confirm(call_id, allow, cx))
    }

    pub fn pause(&mut self, paused: bool) -> bool {
        let changed = self.room.set_paused(paused);
        self.sync_consent(changed)
    }

    pub fn go_on(&mut self) -> bool {
        let changed = self.room.release_hold();
        self.sync_consent(changed)
    }

    pub fn rotate_code(&mut self) -> bool {
        self.link.discard_code();
        self.send(Kind::RotateCode(RotateCode {}));
        self.link.is_linked()
    }

    /// The snapshot lists it once the relay has stored it.
    pub fn invite(&mut self, invite: Invite) -> Result<(), Rejection> {
        self.room.invite(invite, &self.link, &self.account)?;
        self.sync_consent(true);
        Ok(())
    }

    pub fn cancel_invite(&mut self, id: &str, agent: bool) -> bool {
        let changed = self.room.cancel_invite(id, agent);
        self.sync_consent(changed)
    }

    /// `invite` and `secret` make its link. The snapshot shows it once the relay has stored it.
    pub fn start_session(
        &mut self,
        wanted: TimeBox,
        invite: Invite,
        secret: String,
    ) -> Result<(), Rejection> {
        self.room.check_session(&wanted, &invite, &self.link, &self.account)?;
        self.room.start_session(wanted, &mut self.outbox, self.now);
        self.renew_session_link(invite, secret)
    }

    pub fn renew_session_link(&mut self, invite: Invite, secret: String) -> Result<(), Rejection> {
        self.room.set_session_invite(invite, secret, &self.link, &self.account)?;
        self.sync_consent(true);
        Ok(())
    }

    pub fn extend_session(&mut self, more_ms: u32) -> bool {
        let changed = self.room.extend_session(more_ms);
        self.sync_consent(changed)
    }

    pub fn end_session(&mut self) -> bool {
        let has_ended = self.room.end_session(&mut self.outbox);
        if has_ended {
            // The calls that this refuses still belong in the session's record.
            self.sync_consent(true);
            self.room.begin_record(&mut self.outbox);
        }
        has_ended
    }

    pub fn accept_proposal(&mut self, id: &str) -> bool {
        if let Some(reason) = self.room.refusal() {
            self.outbox.notify(match reason {
                Reason::Held => "Let them go on before you accept a proposal.",
                _ => "The tab is paused. Resume it before you accept a proposal.",
            });
            return false;
        }
        let changed = self.room.decide_proposal(Some(id), true, "", &self.page, self.now);
        self.sync_consent(changed)
    }

    /// `None` is all of them.
    pub fn dismiss_proposal(&mut self, id: Option<&str>, reason: &str) -> bool {
        let changed = self.room.decide_proposal(id, false, reason, &self.page, self.now);
        self.sync_consent(changed)
    }

    /// Applies the room's consent to the calls, and sends it if it has changed. Returns `changed`.
    fn sync_consent(&mut self, changed: bool) -> bool {
        let has_cleaned = self.room.clean_up(self.now);
        // The refusals go first, because only the tab knows which of its calls have not started.
        self.with_calls(Calls::recheck);
        if changed || has_cleaned {
            self.send(Kind::Consent(self.room.consent(self.now)));
        }
        changed
    }

    fn with_calls<T>(&mut self, action: impl FnOnce(&mut Calls, &mut Context) -> T) -> T {
        let Self { now, link, account, page, room, calls, outbox, .. } = self;
        action(calls, &mut Context { now: *now, page, room, account, link, outbox })
    }

    fn send(&mut self, frame: Kind) {
        self.link.send(frame, &mut self.outbox);
    }
}

#[cfg(test)]
mod tests {
    use tabwire_proto::link::{Ping, Relink, relay_frame::Kind};

    use super::*;

    #[test]
    fn a_late_event_of_a_timed_out_socket_does_not_delay_the_next_dial() {
        let receive = |tab: &mut Tab, kind| _ = tab.receive(&RelayFrame { kind: Some(kind) }.encode_to_vec());
        let late_events: [&dyn Fn(&mut Tab); 3] = [
            &|tab| receive(tab, Kind::Ping(Ping {})),
            &|tab| receive(tab, Kind::Relink(Relink {})),
            &Tab::opened,
        ];
        for event in late_events {
            let mut tab = Tab::default();
            tab.wake(None, "visit".into(), 0);
            tab.take_effects();
            tab.opened();
            receive(&mut tab, Kind::Welcome(Welcome::default()));
            tab.advance(50_000);
            event(&mut tab);
            assert!(tab.next_deadline().is_some_and(|dial_at| dial_at < 51_000));
        }
    }
}
