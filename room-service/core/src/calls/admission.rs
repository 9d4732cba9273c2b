//! Whether a call may go on, and as what: a read, a write, a proposal or a question for its caller.

use tabwire_proto::link::{Reason, Refusal, Role};
use tabwire_rules::{Access, BINDS_AFTER_MS, Millis, is_proposable, may_propose, timeout_ms};

use super::{
    call::{Call, IfNeverRan, Kind, State},
    confirmations::Confirmations,
    proposals::Proposals,
    queue::Queue,
    request::ClientConfirmation,
};
use crate::{context::Context, members::Members, page::Page};

const WATCHER_CALLS_PER_MINUTE: Millis = 60;
const MINUTE_MS: Millis = 60_000;

pub enum Decision {
    Queue,
    /// Put the question with this id to the caller.
    Ask(String),
    Refuse(Refusal),
}

/// The rate limit that all of a room's watchers share.
#[derive(Default)]
pub struct WatcherBudget {
    full_again_at: Millis,
}

impl WatcherBudget {
    fn spend(&mut self, now: Millis) -> Result<(), Refusal> {
        let full_again_at = self.full_again_at.max(now) + MINUTE_MS / WATCHER_CALLS_PER_MINUTE;
        let wait_ms = full_again_at.saturating_sub(now + MINUTE_MS);
        if wait_ms > 0 {
            let refusal = Refusal::at_limit(Reason::OverWatchersBudget, WATCHER_CALLS_PER_MINUTE as usize);
            return Err(Refusal { retry_after_ms: wait_ms as u32, ..refusal });
        }
        self.full_again_at = full_again_at;
        Ok(())
    }
}

/// The checks of one parked call, with all that they read and spend.
pub struct Admission<'a> {
    pub page: &'a Page,
    pub members: &'a Members,
    pub queue: &'a Queue,
    /// When this owner took the room over.
    pub restored_at: Option<Millis>,
    pub proposals: &'a mut Proposals,
    pub confirmations: &'a mut Confirmations,
    pub watcher_budget: &'a mut WatcherBudget,
    pub cx: &'a mut Context,
}

impl Admission<'_> {
    /// Leaves `call` parked if the page, or its tool, is expected back.
    pub fn decide(mut self, call: &mut Call) -> Decision {
        self.check(call).unwrap_or_else(|refusal| self.ask_journal(call, refusal, IfNeverRan::Refuse))
    }

    fn check(&mut self, call: &mut Call) -> Result<Decision, Refusal> {
        call.classify(self.page.catalog().is_read(&call.request.tool));
        call.role = self.members.role(call.user_id());
        if call.role.is_none() {
            return Err(Reason::NotAttached.into());
        }
        // Whatever has changed since, this call has had its effect.
        if !call.is_read() && call.runs.is_none() && self.proposals.made_by(&call.request).is_some() {
            return self.propose(call);
        }
        if let Some(reason) = self.page.link().unreachable(self.cx.now) {
            return Err(reason.into());
        }
        let access = access(call, self.page, self.members);
        let awaits_tool = access == Err(Reason::NoSuchTool) && self.page.is_registering_tools(self.cx.now);
        if awaits_tool || !self.page.link().is_awake() {
            self.queue.check_other_capacity(call.user_id())?;
            return Ok(Decision::Queue);
        }

        call.deadline = call.arrived + timeout_ms(self.page.policy(), &call.request.tool);
        if access == Err(Reason::ObserverCannotWrite) && self.is_proposable(call) {
            self.check_arguments_and_deadline(call)?;
            if call.may_be_in_journal() {
                return Ok(self.ask_journal(call, Reason::ObserverCannotWrite.into(), IfNeverRan::Readmit));
            }
            return self.propose(call);
        }
        let access = access?;
        self.check_arguments_and_deadline(call)?;
        self.check_allowed_call(call, access)
    }

    fn check_allowed_call(&mut self, call: &mut Call, access: Access) -> Result<Decision, Refusal> {
        if access.write {
            self.queue.check_write_capacity(call.user_id(), self.cx.limits.queue_depth)?;
        } else {
            self.queue.check_other_capacity(call.user_id())?;
        }

        let seat = self.members.seats.get(call.user_id()).ok_or(Reason::NotAttached)?;
        let may_confirm = self.page.policy().confirm_in_client && seat.is_uninvited_driver();
        match &call.request.confirmation {
            ClientConfirmation::Answered { question_id, confirmed } => {
                // The yes must be stored before the call is sent, or the next owner would accept it again.
                call.awaited_revision = self.cx.revisions.bump();
                let binding =
                    self.confirmations.answer(question_id, *confirmed, &call.request, self.cx.now)?;
                if !may_confirm {
                    return Err(Reason::NotConfirmed.into());
                }
                call.binding = binding;
            }
            ClientConfirmation::Supported if access.needs_confirmation && may_confirm => {
                if call.may_be_in_journal() {
                    return Ok(self.ask_journal(call, Reason::NotConfirmed.into(), IfNeverRan::Readmit));
                }
                let binding = self.page.bind(&call.request.tool);
                return self.confirmations.ask(&call.request, binding, self.cx).map(Decision::Ask);
            }
            _ => {}
        }
        self.bind(call, access.write)?;

        let kind = match access.write {
            true => Kind::Write,
            false if seat.is_watcher() => Kind::WatcherRead,
            false => Kind::Read,
        };
        if kind == Kind::WatcherRead && !call.is_possibly_delivered() {
            self.watcher_budget.spend(self.cx.now)?;
        }
        let is_confirmed = call.request.is_confirmed_in_client() || call.runs.is_some();
        call.admit(kind, access.needs_confirmation && !is_confirmed);
        Ok(Decision::Queue)
    }

    fn check_arguments_and_deadline(&mut self, call: &Call) -> Result<(), Refusal> {
        let warn = |text| self.page.warn(text, self.cx);
        self.page.catalog().check_arguments(&call.request.tool, &call.request.arguments, warn)?;
        if self.cx.now >= call.deadline { Err(Reason::DeadlinePassed.into()) } else { Ok(()) }
    }

    /// Binds a write to its tool and the page's location, or checks the binding that a call came with.
    fn bind(&self, call: &mut Call, is_write: bool) -> Result<(), Reason> {
        if call.binding.is_some() {
            return self.page.check_binding(call.binding, &call.request.tool);
        }
        if !is_write {
            return Ok(());
        }
        // Its binding was lost with the last owner, so any change since it was made counts.
        if call.request.repeat || self.restored_at.is_some_and(|at| call.arrived < at) {
            self.page.check_unchanged_since(call.arrived)?;
        }
        let waits = call.request.repeat || self.queue.iter().any(Call::is_write);
        call.binding = self.page.bind(&call.request.tool);
        call.binds_at = if waits { self.cx.now } else { self.cx.now + BINDS_AFTER_MS };
        Ok(())
    }

    fn is_proposable(&self, call: &Call) -> bool {
        let user = &call.request.caller.user.profile;
        is_proposable(self.page.policy(), self.page.catalog().tools(), user, &call.request.tool)
    }

    fn propose(&mut self, call: &mut Call) -> Result<Decision, Refusal> {
        let proposal = self.proposals.propose(&call.request, self.page, self.cx)?;
        call.start_proposing(proposal, self.cx.revisions.bump());
        Ok(Decision::Queue)
    }

    /// A write that has run keeps its result, even if its tool has since gone or the tab has paused. So a
    /// call that may be in the tab's journal is refused only after asking there, if that is possible.
    fn ask_journal(&self, call: &mut Call, refusal: Refusal, if_never_ran: IfNeverRan) -> Decision {
        let can_ask = call.may_be_in_journal()
            && call.role.is_some()
            && self.page.link().is_awake()
            && self.cx.now < call.deadline
            && self.queue.check_other_capacity(call.user_id()).is_ok();
        if !can_ask {
            return Decision::Refuse(refusal);
        }
        call.admit(Kind::JournalQuery { refusal, if_never_ran }, false);
        Decision::Queue
    }
}

/// Why an admitted call that has never been sent can no longer run. The tab checks those that it has.
pub fn recheck(call: &Call, page: &Page, members: &Members, now: Millis) -> Result<(), Reason> {
    let is_unsent =
        matches!(call.state(), State::Auditing(_) | State::Ready(_)) && !call.is_possibly_delivered();
    if !is_unsent || matches!(call.kind(), Kind::JournalQuery { .. }) || !page.link().is_awake() {
        return Ok(());
    }
    let binding = call.binding_at(now);
    // One with a key may repeat the very write that made the change, which only the tab knows.
    if !call.may_be_in_journal() {
        page.check_binding(binding, &call.request.tool)?;
    }
    match access(call, page, members) {
        // The tab gives a bound call's tool time to come back.
        Err(Reason::NoSuchTool) if binding.is_some() => Ok(()),
        access => access.map(drop),
    }
}

fn access(call: &Call, page: &Page, members: &Members) -> Result<Access, Reason> {
    if let Some(reason) = page.paused() {
        return Err(reason);
    }
    let runs_proposal = call.runs.is_some() && may_propose(page.policy(), &call.request.caller.user.profile);
    let role = match members.role(call.user_id()).ok_or(Reason::NotAttached)? {
        Role::Observer if runs_proposal => Role::Driver,
        role => role,
    };
    tabwire_rules::access(page.policy(), page.catalog().tools(), role, &call.request.tool)
}
