//! The calls that a room has taken and not finished, in order of arrival.

use tabwire_proto::{
    link::{Binding, Reason, Refusal, Role, User},
    room::{CallRequest, Caller, Progress},
};
use tabwire_rules::{DEFAULT_TIMEOUT_MS, Millis};

use super::Revision;

/// Reads, and calls that wait for the link.
const MAX_OTHER_CALLS: usize = 256;
const MAX_WATCHERS_RUNNING: usize = 4;
const MIN_PARKED_MS: Millis = 5_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stage {
    /// Waits for the link, and has not been checked against the page's tools.
    Parked,
    /// A write whose intent is not in the audit log yet.
    Auditing,
    /// It has made a proposal, and is answered once that is stored.
    Proposing,
    Ready,
    Sent,
    /// Past its deadline. The tab has a moment to say how far it got.
    Overdue,
}

pub struct Call {
    pub request: CallRequest,
    pub caller: Caller,
    pub arrived: Millis,
    pub deadline: Millis,
    pub stage: Stage,
    pub role: Role,
    pub write: bool,
    /// Known to be a read. A call that has not been checked is neither.
    pub read: bool,
    /// It has left for the tab at least once, perhaps under another owner.
    pub delivered: bool,
    /// The caller has had an answer. The call stays until the tab is done with it.
    pub abandoned: bool,
    /// The room refuses it, and sends it only to ask the tab's journal about an earlier try.
    pub refused: Option<Refusal>,
    /// Set if that is asked only to learn whether it may become a proposal or a question. True once it may.
    pub never_ran: Option<bool>,
    /// What it was asked for, which counts from `binds_at`.
    pub binding: Option<Binding>,
    pub binds_at: Millis,
    /// It does not leave before this is stored.
    pub needs: Revision,
    /// Set while a revocation may have been missed. It does not leave, and is refused at this time.
    pub held_until: Option<Millis>,
    /// The proposal that it made, or runs for.
    pub proposal_id: String,
    /// It shares the watchers' budget.
    pub watching: bool,
    /// The tab will ask its operator, and whether they have said yes.
    pub prompts: bool,
    pub allowed: bool,
    /// What its caller last heard.
    pub progress: Option<Progress>,
}

impl Call {
    pub fn new(mut request: CallRequest, now: Millis) -> Self {
        let arrived = now.saturating_sub(request.elapsed_ms.into());
        Self {
            caller: request.caller.take().unwrap_or_default(),
            delivered: request.repeat,
            request,
            arrived,
            // A repeat may have had a longer timeout, which is known only once the page is back.
            deadline: (arrived + DEFAULT_TIMEOUT_MS).max(now + MIN_PARKED_MS),
            stage: Stage::Parked,
            role: Role::Unspecified,
            write: false,
            read: false,
            abandoned: false,
            refused: None,
            never_ran: None,
            binding: None,
            binds_at: 0,
            needs: 0,
            held_until: None,
            proposal_id: String::new(),
            watching: false,
            prompts: false,
            allowed: false,
            progress: None,
        }
    }

    pub fn user_id(&self) -> &str {
        self.caller.user_id()
    }

    pub fn user(&self) -> User {
        self.caller.user.clone().unwrap_or_default()
    }

    pub fn binding_at(&self, now: Millis) -> Option<Binding> {
        self.binding.filter(|_| now >= self.binds_at)
    }

    /// This try, or another under its key.
    pub fn may_have_run(&self) -> bool {
        !self.read && (self.delivered || self.request.idempotency.is_some()) && self.never_ran != Some(true)
    }

    /// A proposal or a question leads to a new call, which the journal would not know. So the journal is asked first.
    pub fn divert(&mut self, meanwhile: Reason) -> Result<(), Refusal> {
        if self.may_have_run() {
            self.never_ran = Some(false);
            return Err(meanwhile.into());
        }
        Ok(())
    }

    /// Where it stands, if its caller wants to know and has not been told.
    pub fn take_progress(&mut self) -> Option<Progress> {
        let now = match self.is_at_the_tab() {
            true if self.prompts && !self.allowed => Progress::AwaitingOperator,
            true => Progress::Running,
            false => Progress::Queued,
        };
        (self.request.wants_progress && self.progress.replace(now) != Some(now)).then_some(now)
    }

    pub fn is_at_the_tab(&self) -> bool {
        matches!(self.stage, Stage::Sent | Stage::Overdue)
    }

    pub fn may_have_written(&self) -> bool {
        self.delivered && !self.read
    }
}

#[derive(Default)]
pub struct Queue(Vec<Call>);

impl Queue {
    /// Whether `call` fits. A quarter of the places is kept from any one user.
    pub fn check_room_for(&self, call: &Call, queue_depth: usize) -> Result<(), Refusal> {
        let (limit, reason, running) = if call.write {
            (queue_depth, Reason::QueueFull, 1)
        } else {
            (MAX_OTHER_CALLS, Reason::TooManyCalls, 0)
        };
        let rivals = self.0.iter().filter(|other| other.write == call.write).skip(running);
        let share = (limit - limit.div_ceil(4)).max(1);
        if rivals.clone().count() >= limit {
            Err(Refusal::at_limit(reason, limit))
        } else if rivals.filter(|other| other.user_id() == call.user_id()).count() >= share {
            Err(Refusal::at_limit(Reason::TooManyCalls, share))
        } else {
            Ok(())
        }
    }

    /// After a takeover the gateways repeat their calls in any order.
    pub fn insert(&mut self, call: Call) {
        self.0.insert(self.0.partition_point(|other| other.arrived <= call.arrived), call);
    }

    pub fn find(&mut self, id: &str) -> Option<&mut Call> {
        self.0.iter_mut().find(|call| call.request.id == id)
    }

    pub fn iter(&self) -> impl Iterator<Item = &Call> {
        self.0.iter()
    }

    pub fn iter_mut(&mut self) -> impl Iterator<Item = &mut Call> {
        self.0.iter_mut()
    }

    pub fn remove(&mut self, mut which: impl FnMut(&Call) -> bool) -> Vec<Call> {
        let removed = self.0.extract_if(.., |call| which(call)).collect();
        // Most rooms are idle most of the time.
        if self.0.is_empty() {
            self.0.shrink_to_fit();
        }
        removed
    }

    /// The reads that are ready, of watchers only a few at a time, and the first write if it is.
    pub fn sendable(&mut self, hold_writes: bool, committed: Revision) -> impl Iterator<Item = &mut Call> {
        let mut behind_a_write = hold_writes;
        let mut watchers = self.0.iter().filter(|call| call.watching && call.is_at_the_tab()).count();
        self.0.iter_mut().filter(move |call| {
            let blocked = call.write && std::mem::replace(&mut behind_a_write, true);
            let is_ready = call.stage == Stage::Ready
                && !blocked
                && call.needs <= committed
                && call.held_until.is_none();
            watchers += usize::from(is_ready && call.watching);
            is_ready && (!call.watching || watchers <= MAX_WATCHERS_RUNNING)
        })
    }

    pub fn next_deadline(&self) -> Option<Millis> {
        self.0.iter().flat_map(|call| call.held_until.into_iter().chain([call.deadline])).min()
    }
}
