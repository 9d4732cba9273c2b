//! One call, from its arrival to its answer.

use tabwire_proto::link::{self, Answer, Binding, Confirmation, Output, Refusal, answer::Outcome};
use tabwire_rules::{Access, BINDS_AFTER_MS, Millis, timeout_ms};

use crate::{
    context::Context,
    note::Note,
    outbox::{Effect, Ticket},
};

/// How long after its deadline a write that has not settled keeps the lock.
const LOCK_GRACE_MS: Millis = 5_000;
/// How long a waiting call gives the page to register its tool again.
const MISSING_TOOL_TIMEOUT_MS: Millis = 1_000;

#[derive(Clone, Copy, PartialEq, Eq)]
struct Run {
    ticket: Ticket,
    started_at: Millis,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum State {
    Waiting,
    /// The operator is asked. If they allow it, it is `Waiting` again.
    Prompting,
    Running(Run),
    /// A write that still runs, whose caller has been told that its outcome is unknown.
    Abandoned(Run),
}

pub struct Call {
    /// Its arguments are moved out when it starts.
    pub frame: link::Call,
    pub deadline: Millis,
    state: State,
    confirmation: Confirmation,
    /// When `frame.binding` starts to apply.
    binds_at: Millis,
    /// While its tool is missing, when it is refused for that.
    tool_deadline: Option<Millis>,
    /// The session record that was current when it arrived.
    record: u32,
}

impl Call {
    /// `is_queued` if it has to wait for an earlier write.
    pub fn new(mut frame: link::Call, is_queued: bool, cx: &Context) -> Self {
        let has_waited = is_queued || frame.binding.is_some();
        frame.binding = frame.binding.or_else(|| cx.page.bind(&frame.tool));
        Self {
            state: State::Waiting,
            deadline: cx.now + Millis::from(frame.ttl_ms).min(timeout_ms(cx.room.policy(), &frame.tool)),
            confirmation: Confirmation::Unspecified,
            binds_at: if has_waited { cx.now } else { cx.now + BINDS_AFTER_MS },
            tool_deadline: None,
            record: cx.room.record,
            frame,
        }
    }

    pub fn lock_deadline(&self) -> Millis {
        self.deadline + LOCK_GRACE_MS
    }

    pub fn next_deadline(&self, now: Millis) -> Option<Millis> {
        let deadlines = [self.deadline, self.lock_deadline()].into_iter().chain(self.tool_deadline);
        deadlines.filter(|&deadline| deadline > now).min()
    }

    pub fn binding(&self, now: Millis) -> Option<Binding> {
        if now >= self.binds_at { self.frame.binding } else { None }
    }

    pub fn is_ready(&self) -> bool {
        self.state == State::Waiting && self.tool_deadline.is_none()
    }

    pub fn is_prompting(&self) -> bool {
        self.state == State::Prompting
    }

    pub fn is_abandoned(&self) -> bool {
        matches!(self.state, State::Abandoned(_))
    }

    /// Set once its handler has started.
    pub fn ticket(&self) -> Option<Ticket> {
        self.run().map(|run| run.ticket)
    }

    /// Such a call is never aborted, because that would hide when its handler ends.
    pub fn is_running_write(&self) -> bool {
        self.frame.write && self.run().is_some()
    }

    pub fn can_wait_for_tool(&self, now: Millis) -> bool {
        self.binding(now).is_some() && self.tool_deadline.is_none_or(|deadline| now < deadline)
    }

    pub fn wait_for_tool(&mut self, now: Millis) {
        self.tool_deadline.get_or_insert(now + MISSING_TOOL_TIMEOUT_MS);
    }

    pub fn stop_waiting_for_tool(&mut self) {
        self.tool_deadline = None;
    }

    /// Prompts the operator if the call still lacks a confirmation that it needs.
    pub fn require_confirmation(&mut self, access: Access, cx: &Context) {
        if !self.frame.proposal_id.is_empty() {
            // Accepting the proposal was the confirmation.
            self.confirmation = Confirmation::Page;
        }
        if !access.needs_confirmation || self.confirmation != Confirmation::Unspecified {
            return;
        }
        if self.frame.confirmed_in_client {
            self.confirmation = Confirmation::Client;
        } else {
            // The operator decides about the page as it is now.
            self.frame.binding = cx.page.bind(&self.frame.tool);
            self.binds_at = cx.now;
            self.state = State::Prompting;
        }
    }

    pub fn confirm(&mut self) {
        self.state = State::Waiting;
        self.confirmation = Confirmation::Page;
    }

    pub fn start(&mut self, ticket: Ticket, now: Millis) -> Effect {
        self.state = State::Running(Run { ticket, started_at: now });
        Effect::Run {
            ticket,
            tool: self.frame.tool.clone(),
            arguments: std::mem::take(&mut self.frame.arguments),
            is_bound: self.binding(now).is_some(),
        }
    }

    /// False if it was abandoned already.
    pub fn abandon(&mut self) -> bool {
        let State::Running(run) = self.state else { return false };
        self.state = State::Abandoned(run);
        true
    }

    /// The relay has sent it again, so its caller waits for the result once more.
    pub fn reclaim(&mut self) {
        if let State::Abandoned(run) = self.state {
            self.state = State::Running(run);
        }
    }

    pub fn result(&self, output: Output, now: Millis) -> Answer {
        Answer {
            call_id: self.frame.id.clone(),
            outcome: Some(Outcome::Output(output)),
            confirmation: self.confirmation.into(),
            handler_ms: self.run().map(|run| now.saturating_sub(run.started_at) as u32),
            record: self.record,
        }
    }

    pub fn refusal(&self, refusal: impl Into<Refusal>) -> Answer {
        self.in_record(Answer::refused(self.frame.id.clone(), refusal))
    }

    pub fn in_record(&self, answer: Answer) -> Answer {
        Answer { record: self.record, ..answer }
    }

    pub fn note(&self, outcome: &'static str) -> Note {
        Note::call(&self.frame, self.record, self.confirmation, outcome)
    }

    fn run(&self) -> Option<Run> {
        match self.state {
            State::Running(run) | State::Abandoned(run) => Some(run),
            State::Waiting | State::Prompting => None,
        }
    }
}
