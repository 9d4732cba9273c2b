//! The way of a call through a room: check, queue, send, answer.

use tabwire_proto::{
    audit::Record,
    link::{self, Answer, Cancel, Reason, Refusal, Role, answer::Outcome, relay_frame},
    room::CallRequest,
};
use tabwire_rules::{Millis, screen_image};

use super::{
    Effect, Room, audit,
    queue::{Call, Stage},
};

/// How long past a deadline the tab has to say whether the call started.
const OVERDUE_MS: Millis = 500;

impl Room {
    /// Leads to one [`Effect::Answer`] and one [`Effect::Audit`], or else to one [`Effect::Ask`].
    pub fn call(&mut self, request: CallRequest) {
        match self.queue.find(&request.id) {
            // Its one answer has gone to a stream that broke.
            Some(call) if call.abandoned => {
                self.effects.push(Effect::Answer(Answer::refused(request.id, Reason::ResultLost)));
            }
            Some(_) => {}
            None => {
                let call = Call::new(request, self.now);
                self.note_use(&call.caller);
                self.admit(call);
            }
        }
    }

    /// The id of each caller's call that is not finished, and whether it may have had an effect.
    pub fn open_calls(&self) -> impl Iterator<Item = (&str, bool)> {
        let has_a_caller = |call: &&Call| call.proposal_id.is_empty() || call.stage == Stage::Proposing;
        self.queue
            .iter()
            .filter(has_a_caller)
            .map(|call| (call.request.id.as_str(), call.delivered || call.stage == Stage::Proposing))
    }

    pub fn cancel(&mut self, call_id: &str) {
        self.abandon(Reason::Cancelled, Reason::Cancelled, |call| call.request.id == call_id);
    }

    /// The owner is stopping.
    pub fn refuse_all(&mut self) {
        // An accepted proposal is stored, and goes on after the restart.
        self.refuse_calls(Reason::RelayUnavailable, |call| {
            call.proposal_id.is_empty() || call.stage == Stage::Proposing
        });
    }

    pub(super) fn operator_allowed(&mut self, call_id: &str) {
        if let Some(call) = self.queue.find(call_id) {
            call.allowed = true;
        }
    }

    pub fn intent_ended(&mut self, call_id: &str, committed: bool) {
        match self.queue.find(call_id).filter(|call| call.stage == Stage::Auditing) {
            Some(call) if committed => call.stage = Stage::Ready,
            Some(_) => self.refuse_calls(Reason::RelayUnavailable, |call| call.request.id == call_id),
            None => {}
        }
    }

    /// Drops the calls that are no longer allowed. The tab does the same for those that it has.
    pub(super) fn recheck_calls(&mut self) {
        let (mut unseated, mut refused) = (Vec::new(), Vec::new());
        for call in self.queue.iter() {
            if self.roster.role(call.user_id()) == Role::Unspecified {
                unseated.push(call.request.id.clone());
            } else if !matches!(call.stage, Stage::Parked | Stage::Proposing)
                && !call.delivered
                && call.refused.is_none()
                && self.link.is_awake()
            {
                refused.extend(self.objection(call).map(|reason| (call.request.id.clone(), reason)));
            }
        }
        self.abandon(Reason::NotAttached, Reason::UnseatedMidWrite, |call| {
            unseated.contains(&call.request.id)
        });
        for (id, reason) in refused {
            self.refuse_calls(reason, |call| call.request.id == id);
        }
    }

    /// Why a call that is still in the room can no longer run.
    fn objection(&self, call: &Call) -> Option<Reason> {
        let binding = call.binding_at(self.now);
        // One with a key may repeat the very write that made the change, which only the tab knows.
        let changed = self.check_binding(binding, &call.request.tool).err().filter(|_| !call.may_have_run());
        // The tab gives a missing tool time to come back.
        changed
            .or(self.access(call).err().filter(|&reason| reason != Reason::NoSuchTool || binding.is_none()))
    }

    /// Sends what can be sent, or gives up on a page that has not come back.
    pub(super) fn move_calls(&mut self) {
        if let Some(reason) = self.absence() {
            // If only the network failed, the tab may yet bring the result of a write.
            let hopeless = self.link.was_announced();
            self.refuse_calls(reason, |call| {
                call.stage != Stage::Proposing && (hopeless || !call.may_have_written())
            });
        } else if self.link.is_awake() {
            for call in self.queue.remove(|call| call.stage == Stage::Parked) {
                self.admit(call);
            }
            for call in self.queue.sendable(self.now < self.repeats_due_at, self.revisions.committed()) {
                (call.stage, call.delivered, call.allowed) = (Stage::Sent, true, false);
                self.effects.push(Effect::Send(call_frame(call, self.now)));
            }
        }
        for call in self.queue.iter_mut() {
            self.effects.extend(
                call.take_progress().map(|progress| Effect::Progress(call.request.id.clone(), progress)),
            );
        }
    }

    pub(super) fn take_answer(&mut self, mut answer: Answer) {
        match &mut answer.outcome {
            Some(Outcome::Output(output)) => tabwire_rules::limit_output(output),
            // Only the reason is the page's to give.
            Some(Outcome::Refusal(refusal)) => {
                *refusal = Refusal::at_limit(refusal.reason(), refusal.limit as usize)
            }
            Some(Outcome::Proposed(_)) | None => answer.outcome = None,
        }
        let answered =
            self.queue.remove(|call| call.is_at_the_tab() && call.request.id == answer.call_id).pop();
        let Some(mut call) = answered else { return };
        if let Some(Outcome::Refusal(echo)) = &mut answer.outcome
            && let Some(refusal) = call.refused.take().filter(|refusal| refusal.reason == echo.reason)
        {
            if call.never_ran == Some(false) {
                return self.admit(Call {
                    stage: Stage::Parked,
                    delivered: false,
                    never_ran: Some(true),
                    ..call
                });
            }
            *echo = refusal;
        }
        let image = match &mut answer.outcome {
            Some(Outcome::Output(output)) => {
                screen_image(output, &self.policy, &call.request.tool, self.limits.image_bytes)
                    .map(|bytes| audit::image(output, &bytes))
            }
            _ => None,
        };
        self.finish_with(call, answer, image.unwrap_or_default());
    }

    /// The link is lost. What was at the tab goes again on the next one, and the journal knows a repeat.
    pub(super) fn recall_sent_calls(&mut self) {
        self.refuse_calls(Reason::DeadlinePassed, |call| call.abandoned || call.stage == Stage::Overdue);
        for call in self.queue.iter_mut().filter(|call| call.is_at_the_tab()) {
            (call.stage, call.binds_at) = (Stage::Ready, 0);
        }
    }

    pub(super) fn expire_calls(&mut self) {
        let now = self.now;
        for call in self.queue.iter_mut().filter(|call| call.stage == Stage::Sent && now >= call.deadline) {
            (call.stage, call.deadline) = (Stage::Overdue, now + OVERDUE_MS);
            self.effects.push(cancel_frame(call, true));
        }
        self.refuse_calls(Reason::DeadlinePassed, |call| now >= call.deadline);
    }

    /// Answers the callers at once. A write at the tab keeps its place until the tab is done with it.
    pub(super) fn abandon(
        &mut self,
        reason: Reason,
        reason_mid_write: Reason,
        which: impl Fn(&Call) -> bool,
    ) {
        for call in self.queue.iter_mut().filter(|call| which(call) && !call.abandoned) {
            if call.is_at_the_tab() {
                self.effects.push(cancel_frame(call, false));
            }
            if call.may_have_written() {
                call.abandoned = true;
                self.effects.push(Effect::Answer(Answer::refused(call.request.id.clone(), reason_mid_write)));
            }
        }
        self.refuse_calls(reason, |call| which(call) && !(call.write && call.is_at_the_tab()));
    }

    pub(super) fn refuse_calls(&mut self, reason: Reason, which: impl FnMut(&Call) -> bool) {
        for call in self.queue.remove(which) {
            self.refuse(call, reason.into());
        }
    }

    /// Any other refusal says that the call did not run, and of a delivered write only the tab knows that.
    pub(super) fn refuse(&mut self, call: Call, refusal: Refusal) {
        let refusal = if call.may_have_written() { Reason::ResultLost.into() } else { refusal };
        let answer = Answer::refused(call.request.id.clone(), refusal);
        self.finish(call, answer);
    }

    pub(super) fn finish(&mut self, call: Call, answer: Answer) {
        self.finish_with(call, answer, String::new());
    }

    fn finish_with(&mut self, call: Call, answer: Answer, image: String) {
        self.effects
            .push(Effect::Audit(Record { image, ..audit::outcome(&call, &self.origin, &answer, self.now) }));
        if !call.proposal_id.is_empty() {
            self.proposal_call_ended(&call, &answer);
        }
        if !call.abandoned {
            self.effects.push(Effect::Answer(answer));
        }
    }
}

fn call_frame(call: &Call, now: Millis) -> relay_frame::Kind {
    relay_frame::Kind::Call(link::Call {
        id: call.request.id.clone(),
        user: call.caller.user.clone(),
        client: call.caller.client.clone(),
        role: call.role.into(),
        tool: call.request.tool.clone(),
        arguments: call.request.arguments.clone(),
        ttl_ms: call.deadline.saturating_sub(now) as u32,
        write: call.write,
        confirmed_in_client: call.request.question_id.is_some(),
        proposal_id: call.proposal_id.clone(),
        binding: call.binding_at(now),
        idempotency: call.request.idempotency.clone(),
        refused: call.refused.as_ref().map(|refusal| refusal.reason),
    })
}

fn cancel_frame(call: &Call, expired: bool) -> Effect {
    Effect::Send(relay_frame::Kind::Cancel(Cancel { call_id: call.request.id.clone(), expired }))
}
