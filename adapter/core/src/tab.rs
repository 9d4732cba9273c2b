//! The core's interface. It passes each event to the parts that own the state.

use prost::Message as _;
use tabwire_proto::link::{
    Consent, Deny, Invite, Output, PageToken, Policy, Reason, RelayFrame, Resume, Role, Roster, RotateCode,
    TimeBox, ToolList, Welcome, page_frame::Kind, relay_frame,
};
use tabwire_rules::{Millis, role_name};

use crate::{
    account::{AccountChange, Hold},
    calls::{Calls, role_of},
    context::Context,
    outbox::{Effect, Ticket},
    person::Person,
    resume::ResumeSnapshot,
    room::RoomSession,
    sharing::{Rejection, check_invite, check_session},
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
    cx: Context,
    calls: Calls,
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
        self.cx.room.configure(change);
    }

    /// Moves the clock on, and does everything that fell due.
    pub fn advance(&mut self, now: Millis) {
        self.cx.now = now;
        self.cx.link.expire_code(now);
        self.cx.outbox.advance(now);
        while let Some(request_id) = self.cx.room.people.expired_request(now) {
            self.deny(&request_id);
        }
        if self.cx.is_due(self.cx.room.session().map(RoomSession::ends_at)) {
            self.end_session();
        }
        if self.cx.is_due(self.cx.room.people.next_invite_expiry()) {
            self.sync_consent(false);
        }
        self.calls.expire(&mut self.cx);
        if self.cx.link.has_timed_out(now) {
            self.hang_up();
        }
    }

    /// Ends a round: dials, sends and starts whatever is ready.
    pub fn take_effects(&mut self) -> Vec<Effect> {
        if self.cx.link.dial_if_due(&mut self.cx.outbox, self.cx.now) {
            self.cx.account.await_answer();
        }
        self.cx.send_page_changes();
        self.calls.start_ready(&mut self.cx);
        self.cx.outbox.take_effects()
    }

    pub fn next_deadline(&self) -> Option<Millis> {
        self.cx.next_deadline().into_iter().chain(self.calls.next_deadline(self.cx.now)).min()
    }

    pub fn snapshot(&self) -> Snapshot<'_> {
        Snapshot::new(&self.cx, &self.calls)
    }

    pub fn now(&self) -> Millis {
        self.cx.now
    }

    /// The session, even if the relay has not stored it yet.
    pub fn session(&self) -> Option<&TimeBox> {
        self.cx.room.session_terms()
    }

    /// False after a reload, until the relay sends its roster.
    pub fn knows_roster(&self) -> bool {
        self.cx.room.people.knows_seats()
    }

    pub fn invite_url(&self, secret: &str) -> String {
        self.cx.link.invite_url(secret)
    }

    /// Whose call a handler is running for, and with which role.
    pub fn caller_of(&self, ticket: Ticket) -> Option<Person<'_>> {
        let frame = self.calls.running(ticket)?;
        let role = Some(role_name(role_of(frame, &self.cx.room)));
        Some(Person { role, ..Person::caller(&frame.user, &frame.client) })
    }
}

/// The page's life cycle.
impl Tab {
    /// Starts a visit, and dials. `saved` is from [`Tab::suspend`]. `visit_id` and `seed` are random.
    pub fn wake(&mut self, saved: Option<&[u8]>, visit_id: String, seed: u32) {
        if !self.cx.link.is_suspended() {
            return;
        }
        // A page that was only frozen finds its own snapshot. It has more than that in memory.
        if let Some(Ok(saved)) = saved.map(ResumeSnapshot::decode)
            && saved.visit != self.cx.link.visit
        {
            saved.restore(&mut self.cx, &mut self.calls);
        }
        self.cx.account.await_answer();
        self.cx.link.begin_visit(visit_id, seed, self.cx.now);
    }

    /// Later answers are sent inside `Leave`. Call [`Tab::suspend`] before any other event from outside.
    pub fn begin_to_suspend(&mut self) {
        self.cx.link.defer_answers();
    }

    /// Ends the visit, and returns what to save for the next one.
    pub fn suspend(&mut self) -> Option<Vec<u8>> {
        if self.cx.link.is_suspended() || self.cx.link.is_closed() {
            return None;
        }
        self.leave(false);
        self.cx.link.suspend();
        Some(ResumeSnapshot::capture(&self.cx, &self.calls).encode_to_vec())
    }

    /// Ends the room.
    pub fn close(&mut self) {
        self.cx.room.people.revoke(None, true);
        self.leave(true);
        self.cx.link.close();
        self.cx.room.end(&mut self.cx.outbox);
    }

    fn leave(&mut self, for_good: bool) {
        self.calls.refuse_unstarted(for_good, &mut self.cx);
        self.cx.link.leave(for_good, &mut self.cx.outbox);
        self.link_lost();
    }
}

/// Events of the socket.
impl Tab {
    pub fn opened(&mut self) {
        if self.cx.link.has_socket() {
            self.cx.send_hello();
        }
    }

    pub fn closed(&mut self, code: u16, reason: &str) {
        self.cx.link.disconnected(code, reason, &mut self.cx.outbox, self.cx.now);
        self.link_lost();
        if self.cx.link.is_closed() {
            self.cx.room.end(&mut self.cx.outbox);
        }
    }

    /// No socket opened, or the page cannot say who is signed in. The tab dials again later.
    pub fn cannot_link(&mut self, error: String) {
        if self.cx.link.has_socket() {
            self.calls.refuse_unstarted(false, &mut self.cx);
            self.hang_up();
            self.cx.link.error = Some(error);
        }
    }

    /// Something has changed that may let a dial succeed. False if none was waiting.
    pub fn dial_now(&mut self) -> bool {
        self.cx.link.skip_delay(self.cx.now)
    }

    pub fn receive(&mut self, bytes: &[u8]) -> Change {
        use relay_frame::Kind as Frame;
        // After a stall, the socket times out in the same round that brings its next frame.
        if !self.cx.link.has_sent_hello() {
            return Change::Anything;
        }
        self.cx.link.reset_idle_timeout(self.cx.now);
        let Ok(frame) = RelayFrame::decode(bytes) else {
            self.cx.outbox.push(Effect::Warn("The relay sent a frame that cannot be read.".into()));
            return Change::Nothing;
        };
        let change = match frame.kind {
            Some(Frame::Ping(_)) => Change::Nothing,
            Some(Frame::Call(_) | Frame::Cancel(_)) => Change::Calls,
            _ => Change::Anything,
        };
        let Some(frame) = frame.kind else { return change };
        match frame {
            Frame::Ping(_) => self.cx.link.send_pong(&mut self.cx.outbox),
            Frame::Welcome(welcome) => self.receive_welcome(welcome),
            Frame::Relink(_) => {
                self.link_lost();
                self.opened();
            }
            Frame::RenewToken(_) => self.cx.account.renew_token(&mut self.cx.outbox),
            _ if !self.cx.link.is_linked() => {}
            Frame::Ceiling(ceiling) => {
                let changed = self.cx.room.set_ceiling(ceiling, &mut self.cx.outbox);
                self.sync_consent(changed);
            }
            Frame::Proposals(list) => {
                self.cx.room.proposals.sync(list.proposals, &self.cx.page, &mut self.cx.outbox, self.cx.now)
            }
            Frame::PairingCode(code) => self.cx.link.set_code(code, self.cx.now),
            Frame::Roster(roster) => self.receive_roster(roster),
            Frame::Call(call) => self.calls.receive(call, &mut self.cx),
            Frame::Cancel(cancel) => self.calls.cancel(&cancel, &mut self.cx),
            Frame::Refused(_) => {}
            Frame::Warning(warning) => self.cx.outbox.push(Effect::Warn(warning.text)),
        }
        change
    }

    fn receive_welcome(&mut self, welcome: Welcome) {
        let credentials = Resume { page_id: welcome.page_id.clone(), secret: welcome.secret.clone() };
        let Some(hello) = self.cx.link.accept_welcome(welcome) else { return };
        if self.cx.room.enter(credentials, &mut self.cx.outbox) {
            self.calls.journal.forget_keys();
        }
        // Send whatever has changed since the `Hello`.
        if hello.state.unwrap_or_default().version != self.cx.published.sent.version {
            self.cx.send(Kind::State(self.cx.published.frame(self.cx.now)));
        }
        let sent = hello.consent.map(|sent| Consent { now_ms: self.cx.now, ..sent });
        self.sync_consent(sent != Some(self.cx.room.consent(self.cx.now)));
    }

    fn receive_roster(&mut self, roster: Roster) {
        if self.cx.room.sync_session(&roster, self.cx.now) {
            self.end_session();
        }
        let (changed, denied) = self.cx.room.sync_roster(roster, self.cx.now);
        for request_id in denied {
            self.cx.send(Kind::Deny(Deny { request_id }));
        }
        self.sync_consent(changed);
    }

    fn hang_up(&mut self) {
        self.cx.outbox.push(Effect::HangUp);
        self.closed(0, "");
    }

    fn link_lost(&mut self) {
        self.cx.link.discard_code();
        self.calls.link_lost(&mut self.cx);
    }
}

/// Events of the page and its handlers.
impl Tab {
    pub fn set_location(&mut self, url: String, title: String) {
        self.cx.page.set_location(url, title);
    }

    /// The page shows something else now, so no call that has waited may run.
    pub fn moved(&mut self) {
        self.cx.page.count_move(self.cx.now);
    }

    pub fn set_tools(&mut self, tools: ToolList) {
        self.cx.page.set_tools(tools, &mut self.cx.outbox, self.cx.now);
    }

    pub fn publish_state(&mut self, value: String) {
        self.cx.published.set(value, self.cx.room.refusal().is_some(), &self.cx.account, self.cx.now);
    }

    /// A handler has returned or thrown.
    pub fn settled(&mut self, ticket: Ticket, output: Output) {
        self.calls.settled(ticket, output, &mut self.cx);
    }

    /// The page changed just before the handler would have started.
    pub fn did_not_run(&mut self, ticket: Ticket, reason: Reason) {
        self.calls.did_not_run(ticket, reason, &mut self.cx);
    }

    /// The runtime will never say when this handler ends. A write keeps the lock for as long as it may.
    pub fn lost_track(&mut self, ticket: Ticket) {
        self.calls.lost_track(ticket, &mut self.cx);
    }

    /// The page's answer to [`Effect::AskAccount`] or [`Effect::Dial`]. `token` is empty if it has none.
    pub fn set_account(&mut self, name: String, token: String) {
        match self.cx.account.set(name, if token.is_empty() { None } else { Some(token.clone()) }) {
            AccountChange::NewAccount => self.replace_room(),
            AccountChange::NewToken => self.cx.send(Kind::PageToken(PageToken { token })),
            AccountChange::Unchanged => {}
        }
        self.cx.published.attribute();
    }

    pub fn sign_out(&mut self) {
        self.cx.published.attribute();
        self.cx.published.withdraw();
        self.replace_room();
    }

    /// Asks the page who is signed in before its next call runs.
    pub fn doubt_account(&mut self) {
        self.cx.account.require_check();
    }

    /// Asks the page now. An answer that is still on its way is out of date.
    pub fn ask_account(&mut self) {
        if self.cx.link.has_socket() {
            self.cx.account.ask(&mut self.cx.outbox);
        }
    }

    /// Refuses every call until [`Tab::go_on`], or until the room is empty.
    pub fn hold(&mut self, cause: Hold) {
        if self.cx.room.set_hold(cause) {
            self.sync_consent(true);
        }
    }

    /// Ends the room, and dials for an empty one.
    fn replace_room(&mut self) {
        if self.cx.link.has_sent_hello() {
            self.cx.room.people.revoke(None, true);
            self.leave(true);
            self.cx.link.redial(self.cx.now);
        }
        if self.cx.room.credentials.is_some() {
            self.cx.room.end(&mut self.cx.outbox);
            self.cx.room.credentials = None;
            self.calls.activity.lines.clear();
            self.cx.published.withdraw();
        }
    }
}

/// The operator's actions.
impl Tab {
    pub fn approve(&mut self, request_id: &str, role: Role) -> bool {
        self.cx.room.approve(request_id, role, &mut self.cx.outbox) && self.sync_consent(true)
    }

    pub fn deny(&mut self, request_id: &str) -> bool {
        let is_denied = self.cx.room.people.deny(request_id);
        if is_denied {
            self.cx.send(Kind::Deny(Deny { request_id: request_id.into() }));
            self.sync_consent(false);
        }
        is_denied
    }

    pub fn set_role(&mut self, user_id: &str, role: Role) -> bool {
        let Some(given) = self.cx.room.set_role(user_id, role, &mut self.cx.outbox) else { return false };
        self.sync_consent(given == role)
    }

    /// `None` is everyone.
    pub fn revoke(&mut self, user_id: Option<&str>, close_invite: bool) -> bool {
        let changed = self.cx.room.people.revoke(user_id, close_invite);
        self.sync_consent(changed)
    }

    pub fn confirm(&mut self, call_id: &str, allow: bool) -> bool {
        self.calls.confirm(call_id, allow, &mut self.cx)
    }

    pub fn pause(&mut self, paused: bool) -> bool {
        let changed = std::mem::replace(&mut self.cx.room.is_paused, paused) != paused;
        self.sync_consent(changed)
    }

    pub fn go_on(&mut self) -> bool {
        let changed = self.cx.room.release_hold();
        self.sync_consent(changed)
    }

    pub fn rotate_code(&mut self) -> bool {
        self.cx.link.discard_code();
        self.cx.send(Kind::RotateCode(RotateCode {}));
        self.cx.link.is_linked()
    }

    /// The snapshot lists it once the relay has stored it.
    pub fn invite(&mut self, invite: Invite) -> Result<(), Rejection> {
        check_invite(&invite, None, &self.cx)?;
        self.cx.room.people.add_invite(invite);
        self.sync_consent(true);
        Ok(())
    }

    pub fn cancel_invite(&mut self, id: &str, agent: bool) -> bool {
        let changed = self.cx.room.people.close_invites(&|invite| invite.id == id && invite.agent == agent);
        self.sync_consent(changed)
    }

    /// `invite` and `secret` make its link. The snapshot shows it once the relay has stored it.
    pub fn start_session(
        &mut self,
        wanted: TimeBox,
        invite: Invite,
        secret: String,
    ) -> Result<(), Rejection> {
        check_session(&wanted, &invite, &self.cx)?;
        self.cx.room.start_session(wanted, &mut self.cx.outbox, self.cx.now);
        self.renew_session_link(invite, secret)
    }

    pub fn renew_session_link(&mut self, invite: Invite, secret: String) -> Result<(), Rejection> {
        let terms = self.session().ok_or("No session is running.")?;
        let invite = Invite { uses: terms.watchers, ..invite };
        check_invite(&invite, Some(&terms.invite_id), &self.cx)?;
        self.cx.room.set_session_invite(invite, secret);
        self.sync_consent(true);
        Ok(())
    }

    pub fn extend_session(&mut self, more_ms: u32) -> bool {
        let changed = self.cx.room.extend_session(more_ms);
        self.sync_consent(changed)
    }

    pub fn end_session(&mut self) -> bool {
        let has_ended = self.cx.room.end_session(&mut self.cx.outbox);
        if has_ended {
            // The calls that this refuses still belong in the session's record.
            self.sync_consent(true);
            self.cx.room.begin_record(&mut self.cx.outbox);
        }
        has_ended
    }

    pub fn accept_proposal(&mut self, id: &str) -> bool {
        if let Some(reason) = self.cx.room.refusal() {
            self.cx.outbox.notify(match reason {
                Reason::Held => "Let them go on before you accept a proposal.",
                _ => "The tab is paused. Resume it before you accept a proposal.",
            });
            return false;
        }
        self.decide_proposal(Some(id), true, "")
    }

    /// `None` is all of them.
    pub fn dismiss_proposal(&mut self, id: Option<&str>, reason: &str) -> bool {
        self.decide_proposal(id, false, reason)
    }

    fn decide_proposal(&mut self, id: Option<&str>, accepted: bool, reason: &str) -> bool {
        let pending = self.cx.pending_proposals().map(|proposal| proposal.shown.id.clone());
        let chosen: Vec<_> = pending.filter(|pending| id.is_none_or(|id| id == pending)).collect();
        self.cx.room.proposals.decide(&chosen, accepted, reason);
        self.sync_consent(!chosen.is_empty())
    }

    /// Applies the room's consent to the calls, and sends it if it has changed. Returns `changed`.
    fn sync_consent(&mut self, changed: bool) -> bool {
        let has_closed = self.cx.room.close_stale_invites(self.cx.now);
        let has_released = self.cx.room.people.is_empty() && self.cx.room.release_hold();
        // The refusals go first, because only the tab knows which of its calls have not started.
        self.calls.recheck(&mut self.cx);
        if changed || has_closed || has_released {
            self.cx.send(Kind::Consent(self.cx.room.consent(self.cx.now)));
        }
        changed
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
