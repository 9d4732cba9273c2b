//! The way of a call through the tab: check again, wait for the lock, ask, note, run, answer.

use tabwire_proto::link::{
    self, Answer, Binding, Cancel, Confirmation, Confirmed, Output, Reason, Refusal, Role, answer::Outcome,
    page_frame,
};
use tabwire_rules::{Access, BINDS_AFTER_MS, Millis, limit_output, may_propose, outcome_name, screen_image};

use crate::{Effect, Note, Tab, Ticket};

/// More than a room ever sends at once.
const MAX_CALLS: usize = 512;
/// How long past its deadline a write that never settles keeps the lock.
const LOCK_OVERTIME_MS: Millis = 5_000;
/// How long a call that waits lets the page take to register its tool again.
const MISSING_TOOL_MS: Millis = 1_000;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Stage {
    Waiting,
    Prompting,
    Running { ticket: Ticket, since: Millis },
}

pub struct Call {
    pub frame: link::Call,
    pub deadline: Millis,
    pub stage: Stage,
    confirmation: Confirmation,
    /// From when `frame.binding` counts.
    binds_at: Millis,
    /// Set while its tool is missing: when it is refused for that.
    tool_due_at: Option<Millis>,
    /// A running write whose caller has been told that its outcome is not known.
    given_up: bool,
    /// The session record of its arrival.
    record: u32,
}

impl Call {
    /// A running write is never stopped, because an abort would hide when its handler ends.
    fn holds_the_lock(&self) -> bool {
        self.frame.write && matches!(self.stage, Stage::Running { .. })
    }

    fn binding_at(&self, now: Millis) -> Option<Binding> {
        self.frame.binding.filter(|_| now >= self.binds_at)
    }

    pub fn next_deadline(&self, now: Millis) -> Option<Millis> {
        let deadlines = [self.deadline, self.deadline + LOCK_OVERTIME_MS].into_iter().chain(self.tool_due_at);
        deadlines.filter(|&deadline| deadline > now).min()
    }

    /// When its handler started, if that has this ticket.
    fn running_since(&self, ticket: Ticket) -> Option<Millis> {
        match self.stage {
            Stage::Running { ticket: running, since } if running == ticket => Some(since),
            _ => None,
        }
    }
}

impl Tab {
    /// The operator's answer to a prompt.
    pub fn confirm(&mut self, call_id: &str, allow: bool) -> bool {
        let Some(index) = self.find(|call| call.frame.id == call_id && call.stage == Stage::Prompting) else {
            return false;
        };
        if allow {
            (self.calls[index].stage, self.calls[index].confirmation) = (Stage::Waiting, Confirmation::Page);
            self.send(page_frame::Kind::Confirmed(Confirmed { call_id: call_id.into() }));
        } else {
            self.refuse(index, Reason::PromptDenied);
        }
        true
    }

    /// A handler has returned or thrown.
    pub fn settled(&mut self, ticket: Ticket, mut output: Output) {
        limit_output(&mut output);
        // It is answered for already, and a repeat gets this result from the journal.
        if let Some(late) = self.late_writes.iter().position(|call| call.running_since(ticket).is_some()) {
            self.calls.push(self.late_writes.remove(late));
        }
        let Some((index, since)) = self.find_running(ticket) else { return };
        let call = &self.calls[index];
        screen_image(&mut output, &self.policy, &call.frame.tool, self.terms.max_image_bytes);
        let answer = Answer {
            call_id: call.frame.id.clone(),
            outcome: Some(Outcome::Output(output)),
            confirmation: call.confirmation.into(),
            handler_ms: Some(self.now.saturating_sub(since) as u32),
            record: call.record,
        };
        if call.frame.write {
            self.journal.end(&answer);
        }
        self.finish(index, answer);
    }

    /// The page changed just before the handler would have started.
    pub fn did_not_run(&mut self, ticket: Ticket, reason: Reason) {
        if let Some((index, _)) = self.find_running(ticket) {
            let call_id = self.calls[index].frame.id.clone();
            self.journal.forget(&call_id);
            self.finish(index, Answer::refused(call_id, reason));
        }
    }

    /// The runtime will never say when this handler ends. A write keeps the lock for as long as it may.
    pub fn lost_track(&mut self, ticket: Ticket) {
        match self.find_running(ticket) {
            Some((index, _)) if self.calls[index].holds_the_lock() => self.give_up(index, Reason::ResultLost),
            Some((index, _)) => self.refuse(index, Reason::ToolChanged),
            None => {}
        }
    }

    pub(crate) fn take_call(&mut self, mut frame: link::Call) {
        if let Some(index) = self.find(|call| call.frame.id == frame.id) {
            self.calls[index].given_up = false;
        } else if frame.refused.is_some() {
            let earlier = self.journal.by_id(&frame).or_else(|| self.journal.by_key(&frame, self.now));
            match earlier {
                Some(answer) => self.answer_again(frame, answer),
                // The room only asked. The call has not come here, and is in no record.
                None => {
                    self.send(page_frame::Kind::Answer(Answer::refused(frame.id.clone(), frame.refused())))
                }
            }
        } else if let Some(answer) = frame.write.then(|| self.journal.by_id(&frame)).flatten() {
            self.answer_again(frame, answer);
        } else {
            self.activity.begin(&frame, self.now);
            let ttl_ms = Millis::from(frame.ttl_ms).min(tabwire_rules::timeout_ms(&self.policy, &frame.tool));
            let confirmation = Confirmation::Unspecified;
            let waits =
                frame.binding.is_some() || frame.write && self.find(|call| call.frame.write).is_some();
            frame.binding = frame.binding.or_else(|| self.page.bind(&frame.tool));
            self.calls.push(Call {
                frame,
                binds_at: if waits { self.now } else { self.now + BINDS_AFTER_MS },
                tool_due_at: None,
                deadline: self.now + ttl_ms,
                stage: Stage::Waiting,
                confirmation,
                given_up: false,
                record: self.record,
            });
            if self.calls.len() > MAX_CALLS {
                self.refuse(MAX_CALLS, Refusal::at_limit(Reason::TooManyCalls, MAX_CALLS));
            }
        }
    }

    pub(crate) fn cancel(&mut self, cancel: &Cancel) {
        match self.find(|call| call.frame.id == cancel.call_id) {
            Some(index) if cancel.expired => self.expire(index),
            Some(index) if !self.calls[index].holds_the_lock() => self.refuse(index, Reason::Cancelled),
            _ => {}
        }
    }

    /// Drops the calls that are not allowed, or no longer.
    pub(crate) fn recheck_calls(&mut self) {
        for index in (0..self.calls.len()).rev() {
            let call = &self.calls[index];
            let tool_due_at = call.tool_due_at.unwrap_or(self.now + MISSING_TOOL_MS);
            match self.check(call) {
                _ if call.holds_the_lock() => {}
                Err(reason @ (Reason::NotAttached | Reason::Held)) => self.refuse(index, reason),
                _ if matches!(call.stage, Stage::Running { .. }) => {}
                Err(Reason::NoSuchTool) if call.binding_at(self.now).is_some() && self.now < tool_due_at => {
                    self.calls[index].tool_due_at = Some(tool_due_at);
                }
                // It may repeat the very write that made the change, and then gets that write's result in its turn.
                Err(Reason::NoSuchTool | Reason::ToolChanged | Reason::PageMoved)
                    if self.repeats(call).is_some() =>
                {
                    self.calls[index].tool_due_at = None;
                }
                Err(reason) => self.refuse(index, reason),
                Ok(_) => self.calls[index].tool_due_at = None,
            }
        }
    }

    /// Moves on every read, and the first write.
    pub(crate) fn move_calls(&mut self) {
        self.recheck_calls();
        // Not before the room has been sent the revocation, or it would go on to that user's next write.
        let is_unseated = |call: &Call| self.access(&call.frame) == Err(Reason::NotAttached);
        if let Some(index) = self.find(|call| call.holds_the_lock() && is_unseated(call)) {
            self.give_up(index, Reason::UnseatedMidWrite);
        }
        loop {
            let first_write = self.find(|call| call.frame.write);
            let mut calls = self.calls.iter().enumerate();
            let next = calls.find(|&(index, call)| {
                let is_its_turn = !call.frame.write || Some(index) == first_write;
                call.stage == Stage::Waiting && call.tool_due_at.is_none() && is_its_turn
            });
            let Some((index, _)) = next.filter(|_| self.account.is_checked(&mut self.effects)) else {
                return;
            };
            if let Err(answer) = self.start(index) {
                self.finish(index, *answer);
            }
        }
    }

    pub(crate) fn expire_calls(&mut self) {
        for index in (0..self.calls.len()).rev() {
            let call = &self.calls[index];
            if call.holds_the_lock() && self.now >= call.deadline + LOCK_OVERTIME_MS {
                let notice =
                    ["The tool ", &call.frame.tool, " never finished. Other writes now run beside it."]
                        .concat();
                self.notify(&notice);
                self.unlock(index);
            } else if self.now >= call.deadline {
                self.expire(index);
            }
        }
    }

    /// The page is leaving. Only it can say that these calls did not run.
    pub(crate) fn refuse_unstarted(&mut self, for_good: bool) {
        let reason = if for_good { Reason::PageGone } else { Reason::PageAsleep };
        // A read can simply come again, if the page is only reloading.
        while let Some(index) = self.find(|call| !call.holds_the_lock() && (for_good || call.frame.write)) {
            self.refuse(index, reason);
        }
    }

    /// The relay sends these again if it still wants them.
    pub(crate) fn drop_calls_of_lost_link(&mut self) {
        while let Some(index) = self.find(|call| !call.holds_the_lock()) {
            self.abort(index);
            let call = self.calls.remove(index);
            self.note(&call.frame, call.record, call.confirmation, "cancelled");
            self.activity.update(&call.frame.id, "cancelled", Some(self.now));
        }
    }

    /// Lets other writes run beside this one, whose result may still come.
    fn unlock(&mut self, index: usize) {
        self.give_up(index, Reason::StillRunning);
        let call = self.calls.remove(index);
        let answer =
            Answer { record: call.record, ..Answer::refused(call.frame.id.clone(), Reason::StillRunning) };
        self.activity.update(&call.frame.id, outcome_name(&answer), Some(self.now));
        self.journal.end(&answer);
        if self.late_writes.len() == MAX_CALLS {
            self.late_writes.remove(0);
        }
        self.late_writes.push(call);
    }

    fn check(&self, call: &Call) -> Result<Access, Reason> {
        match self.access(&call.frame) {
            Err(reason @ (Reason::NotAttached | Reason::Held)) => Err(reason),
            access => self.page.check(call.binding_at(self.now), &call.frame.tool).and(access),
        }
    }

    /// The answer to the earlier write with this one's key.
    fn repeats(&self, call: &Call) -> Option<Answer> {
        self.journal.by_key(&call.frame, self.now).filter(|_| call.frame.write)
    }

    fn access(&self, call: &link::Call) -> Result<Access, Reason> {
        let user = call.user.clone().unwrap_or_default();
        let mut role = self.people.role(&user.id).min(call.role());
        if role == Role::Unspecified {
            return Err(Reason::NotAttached);
        } else if let Some(reason) = self.people.refusal() {
            return Err(reason);
        } else if !call.proposal_id.is_empty() {
            self.proposals.covers(call, &self.page)?;
            role = if may_propose(&self.policy, &user) { Role::Driver } else { role };
        }
        let is_invited = self.people.grant(&user.id).is_some_and(|grant| !grant.invite_id.is_empty());
        let access = tabwire_rules::access(&self.policy, &self.page.tools, role, &call.tool)?;
        if access.write && !call.write {
            // As a read, it has passed neither the queue nor the audit log.
            Err(Reason::ToolChanged)
        } else if call.confirmed_in_client
            && (!self.policy.confirm_in_client || is_invited || role != Role::Driver)
        {
            Err(Reason::NotConfirmed)
        } else {
            Ok(access)
        }
    }

    /// Prompts or runs. Otherwise returns the answer that the call gets instead.
    fn start(&mut self, index: usize) -> Result<(), Box<Answer>> {
        if let Some(answer) = self.repeats(&self.calls[index]) {
            return Err(answer.into());
        }
        let access = self.check(&self.calls[index]);
        let call = &mut self.calls[index];
        let refused = |refusal: Refusal| Answer::refused(call.frame.id.clone(), refusal);
        let access = access.map_err(|reason| refused(reason.into()))?;
        if !call.frame.proposal_id.is_empty() {
            // Accepting it was the confirmation.
            call.confirmation = Confirmation::Page;
        }
        if access.needs_confirmation && call.confirmation == Confirmation::Unspecified {
            if !call.frame.confirmed_in_client {
                // The operator is shown the page as it is now.
                call.frame.binding = self.page.bind(&call.frame.tool);
                (call.stage, call.binds_at) = (Stage::Prompting, self.now);
                return Ok(());
            }
            call.confirmation = Confirmation::Client;
        }
        if call.frame.write {
            self.journal.begin(&call.frame, call.deadline, self.now).map_err(refused)?;
        }
        self.proposals.use_up(&call.frame);
        self.last_ticket = self.last_ticket.wrapping_add(1);
        call.stage = Stage::Running { ticket: self.last_ticket, since: self.now };
        self.activity.update(&call.frame.id, "running", None);
        let arguments = std::mem::take(&mut call.frame.arguments);
        let (tool, is_bound) = (call.frame.tool.clone(), call.binding_at(self.now).is_some());
        self.effects.push(Effect::Run { ticket: self.last_ticket, tool, arguments, is_bound });
        let (frame, record, confirmation) = (call.frame.clone(), call.record, call.confirmation);
        self.note(&frame, record, confirmation, "running");
        Ok(())
    }

    fn expire(&mut self, index: usize) {
        match &self.calls[index] {
            call if call.holds_the_lock() => self.give_up(index, Reason::StillRunning),
            call if call.stage == Stage::Prompting => self.refuse(index, Reason::PromptUnanswered),
            _ => self.refuse(index, Reason::DeadlinePassed),
        }
    }

    fn give_up(&mut self, index: usize, reason: Reason) {
        let call = &mut self.calls[index];
        if !std::mem::replace(&mut call.given_up, true) {
            let (frame, record) = (call.frame.clone(), call.record);
            self.answer(&frame, Answer { record, ..Answer::refused(frame.id.clone(), reason) });
        }
    }

    fn refuse(&mut self, index: usize, refusal: impl Into<Refusal>) {
        self.abort(index);
        self.finish(index, Answer::refused(self.calls[index].frame.id.clone(), refusal));
    }

    fn abort(&mut self, index: usize) {
        if let Stage::Running { ticket, .. } = self.calls[index].stage {
            self.effects.push(Effect::Abort(ticket));
        }
    }

    fn finish(&mut self, index: usize, answer: Answer) {
        self.activity.update(&answer.call_id, outcome_name(&answer), Some(self.now));
        let call = self.calls.remove(index);
        if !call.given_up {
            self.answer(&call.frame, Answer { record: call.record, ..answer });
        }
    }

    /// With what the journal has. A repeat stays in the record of its first try, if that is known.
    fn answer_again(&mut self, call: link::Call, answer: Answer) {
        let record = if answer.record == 0 { self.record } else { answer.record };
        self.answer(&call, Answer { record, ..answer });
    }

    fn answer(&mut self, call: &link::Call, answer: Answer) {
        self.note(call, answer.record, answer.confirmation(), outcome_name(&answer));
        self.send_answer(answer);
    }

    fn note(&mut self, call: &link::Call, record: u32, confirmation: Confirmation, outcome: &'static str) {
        let call = link::Call { arguments: String::new(), ..call.clone() };
        self.effects.push(Effect::Note(Box::new(Note::Call { call, record, confirmation, outcome })));
    }

    /// The call whose handler has this ticket, and when that started.
    pub(crate) fn find_running(&self, ticket: Ticket) -> Option<(usize, Millis)> {
        self.calls.iter().enumerate().find_map(|(index, call)| Some((index, call.running_since(ticket)?)))
    }

    fn find(&self, which: impl Fn(&Call) -> bool) -> Option<usize> {
        self.calls.iter().position(which)
    }
}
