//! Whether a call may go on, and as what: a read, a write, a proposal or a question.

use tabwire_proto::link::{Reason, Refusal, Role};
use tabwire_rules::{Access, Millis, is_proposable, may_propose};

use super::{
    Effect, Room, audit,
    queue::{Call, Stage},
};

const WATCHERS_CALLS_PER_MINUTE: Millis = 60;
const MINUTE_MS: Millis = 60_000;

enum Next {
    Queue,
    /// The question with this id.
    Ask(String),
}

impl Room {
    pub(super) fn admit(&mut self, mut call: Call) {
        match self.check(&mut call) {
            Ok(Next::Queue) => {}
            Ok(Next::Ask(question_id)) => {
                return self.effects.push(Effect::Ask { call_id: call.request.id, question_id });
            }
            Err(refusal) => {
                call.write = false;
                if !self.can_ask_the_journal(&call) {
                    return self.refuse(call, refusal);
                }
                (call.stage, call.refused) = (Stage::Ready, Some(refusal));
            }
        }
        if call.stage == Stage::Auditing {
            self.effects.push(Effect::AuditIntent(audit::intent(&call, &self.origin, self.now)));
        }
        self.queue.insert(call);
    }

    /// A write that has run keeps its result, even if its tool has since gone or the tab has paused.
    fn can_ask_the_journal(&self, call: &Call) -> bool {
        let has_room = self.queue.check_room_for(call, self.limits.queue_depth).is_ok();
        call.may_have_run()
            && has_room
            && call.role != Role::Unspecified
            && self.link.is_awake()
            && self.now < call.deadline
    }

    /// Leaves `call` parked if the page, or its tool, is expected back.
    fn check(&mut self, call: &mut Call) -> Result<Next, Refusal> {
        call.role = self.roster.role(call.user_id());
        call.read = self.catalog.is_read(&call.request.tool);
        if call.role == Role::Unspecified {
            return Err(Reason::NotAttached.into());
        }
        // Whatever has changed since, this call has had its effect.
        if !call.read && call.proposal_id.is_empty() && self.proposals.made_by(call).is_some() {
            return self.propose(call).map(|()| Next::Queue);
        }
        if let Some(reason) = self.absence() {
            return Err(reason.into());
        }
        let awaits_its_tool = self.now < self.tools_due_at && self.access(call) == Err(Reason::NoSuchTool);
        if self.link.is_awake() && !awaits_its_tool {
            return self.check_with_the_page(call);
        }
        self.queue.check_room_for(call, self.limits.queue_depth).map(|()| Next::Queue)
    }

    fn check_with_the_page(&mut self, call: &mut Call) -> Result<Next, Refusal> {
        call.deadline = call.arrived + tabwire_rules::timeout_ms(&self.policy, &call.request.tool);
        let access = match self.access(call) {
            Err(Reason::ObserverCannotWrite)
                if is_proposable(&self.policy, self.catalog.tools(), &call.user(), &call.request.tool) =>
            {
                None
            }
            access => Some(access?),
        };
        let (verdict, warning) = self.catalog.check_arguments(&call.request.tool, &call.request.arguments);
        if let Some(text) = warning {
            self.warn(text);
        }
        verdict?;
        if self.now >= call.deadline {
            return Err(Reason::DeadlinePassed.into());
        }
        let Some(Access { write, needs_confirmation }) = access else {
            call.divert(Reason::ObserverCannotWrite)?;
            return self.propose(call).map(|()| Next::Queue);
        };
        call.write = write;
        self.queue.check_room_for(call, self.limits.queue_depth)?;

        let may_confirm = self.policy.confirm_in_client && self.roster.is_uninvited_driver(call.user_id());
        if let Some(question_id) = call.request.question_id.clone() {
            // The yes must be stored before the call leaves, or the next owner would take it again.
            call.needs = self.revisions.touch();
            if !(self.questions.answer(&question_id, call, self.now) && may_confirm) {
                return Err(Reason::NotConfirmed.into());
            }
            call.binding = self.questions.binding(&question_id);
        } else if needs_confirmation && may_confirm && call.request.can_confirm {
            call.divert(Reason::NotConfirmed)?;
            self.revisions.touch();
            call.binding = self.binding_for(&call.request.tool);
            return self.questions.ask(call, &mut self.rng, self.now).map(Next::Ask);
        }
        self.bind(call)?;
        call.prompts =
            needs_confirmation && call.request.question_id.is_none() && call.proposal_id.is_empty();
        call.watching = !write && self.roster.is_watcher(call.user_id());
        if call.watching && !call.delivered {
            self.spend_watchers_budget()?;
        }
        call.stage = if write { Stage::Auditing } else { Stage::Ready };
        Ok(Next::Queue)
    }

    pub(super) fn access(&self, call: &Call) -> Result<Access, Reason> {
        if self.paused {
            return Err(if self.held { Reason::Held } else { Reason::Paused });
        }
        let role = match self.roster.role(call.user_id()) {
            Role::Observer if !call.proposal_id.is_empty() && may_propose(&self.policy, &call.user()) => {
                Role::Driver
            }
            role => role,
        };
        tabwire_rules::access(&self.policy, self.catalog.tools(), role, &call.request.tool)
    }

    fn spend_watchers_budget(&mut self) -> Result<(), Refusal> {
        let rested_at = self.watchers_rested_at.max(self.now) + MINUTE_MS / WATCHERS_CALLS_PER_MINUTE;
        if let wait_ms @ 1.. = rested_at.saturating_sub(self.now + MINUTE_MS) {
            let refusal = Refusal::at_limit(Reason::OverWatchersBudget, WATCHERS_CALLS_PER_MINUTE as usize);
            return Err(Refusal { retry_after_ms: wait_ms as u32, ..refusal });
        }
        self.watchers_rested_at = rested_at;
        Ok(())
    }
}
