//! Observers' writes, which wait for the operator and then join the queue like any other.

use tabwire_platform::random;
use tabwire_proto::{
    audit::{Kind, Record},
    link::{
        self, Answer, Proposed, Reason, Refusal, Role, Verdict, answer::Outcome, proposal::Status,
        relay_frame,
    },
    room::{CallRequest, Caller, ProposalView},
};
use tabwire_rules::{Millis, cut, may_propose, status_name};

use super::{
    Effect, Revision, Room, plain_text,
    queue::{Call, Stage},
    stored::Proposal,
};

/// How long one waits for the operator, and how long its end is kept.
const LIFE_MS: Millis = 600_000;
const MAX_PENDING: usize = 20;
const MAX_PENDING_PER_USER: usize = 3;
/// With those that have ended, of which the oldest make way.
const MAX_KEPT: usize = 200;
const MAX_ARGUMENT_BYTES: usize = 16_384;
const MAX_OUTCOME_CHARS: usize = 20_000;
const MAX_REASON_CHARS: usize = 500;

/// Oldest first.
#[derive(Default)]
pub struct Proposals {
    pub all: Vec<Proposal>,
    /// The tab has not been told of the last change.
    pub changed: bool,
}

impl Proposal {
    fn is_running(&self) -> bool {
        self.status() == Status::Accepted && self.answer.is_none()
    }

    fn is_open(&self) -> bool {
        self.status() == Status::Pending || self.is_running()
    }

    /// One that runs ends with its call.
    fn expires_at(&self) -> Option<Millis> {
        (!self.is_running()).then_some(self.changed_at + LIFE_MS)
    }

    /// Its call has one id under every owner, so that the tab's journal knows a repeat.
    fn to_call(&self, tenant: &str, page_id: &str, now: Millis, repeat: bool) -> Call {
        let request = CallRequest {
            id: self.id.replace("prop_", "call_"),
            caller: Some(Caller {
                tenant: tenant.into(),
                user: Some(self.user.clone()),
                client: self.client.clone(),
            }),
            page_id: page_id.into(),
            tool: self.tool.clone(),
            arguments: self.arguments.clone(),
            elapsed_ms: now.saturating_sub(self.changed_at) as u32,
            repeat,
            ..CallRequest::default()
        };
        Call { proposal_id: self.id.clone(), binding: self.binding, ..Call::new(request, now) }
    }
}

impl Proposals {
    pub fn next_deadline(&self) -> Option<Millis> {
        self.all.iter().filter_map(Proposal::expires_at).min()
    }

    fn pending(&self) -> impl Iterator<Item = &Proposal> {
        self.all.iter().filter(|proposal| proposal.status() == Status::Pending)
    }

    /// The one that an earlier try of this call made.
    pub fn made_by(&self, call: &Call) -> Option<&Proposal> {
        let key = call.request.idempotency.as_ref().map(|idempotency| &idempotency.key);
        let has_key =
            |proposal: &Proposal| key.is_some() && proposal.idempotency.as_ref().map(|used| &used.key) == key;
        self.all.iter().find(|proposal| {
            proposal.user.id == call.user_id() && (proposal.call_id == call.request.id || has_key(proposal))
        })
    }
}

impl Room {
    /// Also says whether it may yet change.
    pub fn proposal(&self, caller: &Caller, id: &str) -> Result<(ProposalView, bool), Refusal> {
        let found = self
            .proposals
            .all
            .iter()
            .find(|proposal| proposal.id == id && proposal.user.id == caller.user_id());
        let proposal = found.ok_or(if self.page(caller).is_some() {
            Reason::NoSuchProposal
        } else {
            Reason::NotAttached
        })?;
        let view = ProposalView {
            origin: self.origin.clone(),
            tool: proposal.tool.clone(),
            status: proposal.status,
            reason: proposal.reason.clone(),
            answer: proposal.answer.clone(),
        };
        Ok((view, proposal.is_open()))
    }

    /// Acknowledge it when the returned revision is stored.
    pub fn withdraw_proposal(&mut self, caller: &Caller, id: &str) -> Result<Revision, Refusal> {
        self.proposal(caller, id)?;
        self.settle_proposals(Status::Withdrawn, |_, proposal| proposal.id == id);
        Ok(self.revisions.touch())
    }

    /// Leaves `call` to be answered once the proposal is stored.
    pub(super) fn propose(&mut self, call: &mut Call) -> Result<(), Refusal> {
        call.proposal_id = match self.proposals.made_by(call) {
            Some(earlier) if earlier.idempotency != call.request.idempotency => {
                return Err(Reason::KeyReused.into());
            }
            Some(earlier) => earlier.id.clone(),
            None => self.add_proposal(call)?,
        };
        (call.stage, call.write, call.delivered, call.needs) =
            (Stage::Proposing, false, false, self.revisions.touch());
        Ok(())
    }

    fn add_proposal(&mut self, call: &Call) -> Result<String, Refusal> {
        if call.request.arguments.len() > MAX_ARGUMENT_BYTES {
            return Err(Refusal::at_limit(Reason::ProposalTooLarge, MAX_ARGUMENT_BYTES));
        } else if self.proposals.pending().filter(|proposal| proposal.user.id == call.user_id()).count()
            >= MAX_PENDING_PER_USER
        {
            return Err(Refusal::at_limit(Reason::TooManyOwnProposals, MAX_PENDING_PER_USER));
        } else if self.proposals.pending().count() >= MAX_PENDING {
            return Err(Refusal::at_limit(Reason::TooManyProposals, MAX_PENDING));
        }
        let binding = self.binding_for(&call.request.tool);
        let all = &mut self.proposals.all;
        if all.len() >= MAX_KEPT
            && let Some(oldest) = all.iter().position(|proposal| !proposal.is_open())
        {
            all.remove(oldest);
        }
        let proposal = all.push_mut(Proposal {
            id: random::id_from(&mut self.rng, "prop_", 20),
            call_id: call.request.id.clone(),
            idempotency: call.request.idempotency.clone(),
            user: call.user(),
            client: call.caller.client.clone(),
            tool: call.request.tool.clone(),
            arguments: call.request.arguments.clone(),
            binding,
            made_at: self.now,
            changed_at: self.now,
            ..Proposal::default()
        });
        Ok(proposal.id.clone())
    }

    /// The tab sees a proposal only once its caller has been told of it.
    pub(super) fn acknowledge_proposals(&mut self) {
        let committed = self.revisions.committed();
        for call in self.queue.remove(|call| call.stage == Stage::Proposing && call.needs <= committed) {
            let made_at = self.proposals.made_by(&call).map_or(self.now, |proposal| proposal.made_at);
            let proposed =
                Proposed { proposal_id: call.proposal_id.clone(), expires_at_ms: made_at + LIFE_MS };
            let answer = Answer {
                call_id: call.request.id.clone(),
                outcome: Some(Outcome::Proposed(proposed)),
                ..Answer::default()
            };
            self.finish(call, answer);
            self.proposals.changed = true;
        }
    }

    pub(super) fn take_verdicts(&mut self, verdicts: &[Verdict]) {
        let verdict_on =
            |proposal: &Proposal| verdicts.iter().find(|verdict| verdict.proposal_id == proposal.id);
        for proposal in self.proposals.all.iter_mut().filter(|proposal| proposal.status() == Status::Pending)
        {
            proposal.reason = verdict_on(proposal)
                .map(|verdict| plain_text(&verdict.reason, MAX_REASON_CHARS))
                .unwrap_or_default();
        }
        self.settle_proposals(Status::Dismissed, |_, proposal| {
            verdict_on(proposal).is_some_and(|verdict| !verdict.accepted)
        });
        for accepted in self.settle_proposals(Status::Accepted, |_, proposal| verdict_on(proposal).is_some())
        {
            let call = accepted.to_call(&self.tenant, &self.id, self.now, false);
            self.queue.insert(Call { needs: self.revisions.touch(), ..call });
        }
    }

    /// For a new owner, which cannot know how far they got.
    pub(super) fn resume_proposals(&mut self) {
        for running in self.proposals.all.iter().filter(|proposal| proposal.is_running()) {
            self.queue.insert(running.to_call(&self.tenant, &self.id, self.now, true));
        }
    }

    /// The call that made a proposal, or that ran for one, has ended.
    pub(super) fn proposal_call_ended(&mut self, call: &Call, answer: &Answer) {
        if call.stage == Stage::Proposing {
            // A refusal promises that nothing will run.
            let is_refused = matches!(answer.outcome, Some(Outcome::Refusal(_)));
            self.settle_proposals(Status::Cancelled, |_, proposal| {
                is_refused && proposal.call_id == call.request.id
            });
            return;
        }
        let Some(proposal) = self.proposals.all.iter_mut().find(|proposal| proposal.id == call.proposal_id)
        else {
            return;
        };
        let kept = proposal.answer.insert(answer.clone());
        if let Some(Outcome::Output(output)) = &mut kept.outcome {
            (output.cut, output.image) = (cut(&mut output.text, MAX_OUTCOME_CHARS), None);
        }
        if call.stage == Stage::Parked && !call.delivered {
            proposal.set_status(Status::Refused);
        }
        (proposal.arguments, proposal.changed_at, self.proposals.changed) = (String::new(), self.now, true);
        self.revisions.touch();
    }

    /// Cancels those whose proposer has left or may no longer propose, and those whose tool or place has changed.
    pub(super) fn recheck_proposals(&mut self) {
        for reason in [Reason::PageMoved, Reason::ToolChanged] {
            let changed = self.settle_proposals(Status::Cancelled, |room, proposal| {
                room.knows_policy() && room.check_binding(proposal.binding, &proposal.tool) == Err(reason)
            });
            let is_changed = |proposal: &&mut Proposal| changed.iter().any(|it| it.id == proposal.id);
            for proposal in self.proposals.all.iter_mut().filter(is_changed) {
                proposal.answer = Some(Answer::refused(String::new(), reason));
            }
        }
        self.settle_proposals(Status::Cancelled, |room, proposal| {
            let is_forbidden = room.knows_policy() && !may_propose(&room.policy, &proposal.user);
            is_forbidden || room.link.is_gone() || room.roster.role(&proposal.user.id) == Role::Unspecified
        });
    }

    pub(super) fn expire_proposals(&mut self) {
        let now = self.now;
        let is_due = |proposal: &Proposal| proposal.expires_at().is_some_and(|at| now >= at);
        self.settle_proposals(Status::Expired, |_, proposal| is_due(proposal));
        if self.proposals.all.extract_if(.., |proposal| is_due(proposal)).count() > 0 {
            self.revisions.touch();
        }
    }

    pub(super) fn send_proposals(&mut self) {
        let is_told = |proposal: &&Proposal| {
            !self
                .queue
                .iter()
                .any(|call| call.stage == Stage::Proposing && call.request.id == proposal.call_id)
        };
        let to_frame = |proposal: &Proposal| link::Proposal {
            id: proposal.id.clone(),
            user: Some(proposal.user.clone()),
            client: proposal.client.clone(),
            tool: proposal.tool.clone(),
            arguments: if proposal.status() == Status::Pending {
                proposal.arguments.clone()
            } else {
                String::new()
            },
            status: proposal.status,
            ttl_ms: (proposal.changed_at + LIFE_MS).saturating_sub(self.now) as u32,
            running: proposal.is_running(),
            binding: proposal.binding,
        };
        let proposals = self.proposals.all.iter().filter(is_told).map(to_frame).collect();
        self.send(relay_frame::Kind::Proposals(link::Proposals { proposals }));
    }

    /// Gives the pending ones that match their status, and returns them.
    fn settle_proposals(
        &mut self,
        status: Status,
        which: impl Fn(&Self, &Proposal) -> bool,
    ) -> Vec<Proposal> {
        let settled: Vec<_> = self
            .proposals
            .pending()
            .filter(|proposal| which(self, proposal))
            .map(|proposal| proposal.id.clone())
            .collect();
        let settle = |proposal: &mut Proposal| {
            (proposal.status, proposal.changed_at) = (status.into(), self.now);
            if status != Status::Accepted {
                proposal.arguments = String::new();
            }
            proposal.clone()
        };
        let settled: Vec<_> = self
            .proposals
            .all
            .iter_mut()
            .filter(|proposal| settled.contains(&proposal.id))
            .map(settle)
            .collect();
        for proposal in &settled {
            let kind = if status == Status::Accepted { Kind::Grant } else { Kind::Revocation };
            let record =
                self.event(kind, &format!("proposal_{}", status_name(status)), proposal.user.id.clone(), "");
            self.effects.push(Effect::Audit(Record {
                tool: proposal.tool.clone(),
                proposal: proposal.id.clone(),
                ..record
            }));
            self.proposals.changed = true;
            self.revisions.touch();
        }
        settled
    }
}
