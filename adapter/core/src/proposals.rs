//! Observers' proposals. The tab runs only one that it accepted itself: once, and just as it was shown.

use prost::Message;
use tabwire_proto::link::{self, Call, Reason, Role, Verdict, proposal::Status};
use tabwire_rules::{Millis, may_propose};

use crate::{Effect, Note, Tab, page::Page, people::id_of};

/// More than a room ever keeps.
const MAX_KEPT: usize = 256;

#[derive(Clone, PartialEq, Message)]
pub struct Proposal {
    /// As it first came, but for its status. So the relay cannot change what the operator is reading.
    #[prost(message, required, tag = "1")]
    pub shown: link::Proposal,
    #[prost(uint64, tag = "2")]
    pub expires_at: Millis,
    #[prost(message, optional, tag = "3")]
    verdict: Option<Verdict>,
    /// The call that has started for it.
    #[prost(string, tag = "4")]
    call_id: String,
}

#[derive(Default)]
pub struct Proposals(pub Vec<Proposal>);

impl Proposals {
    /// Those that the relay may not have taken in yet.
    pub fn verdicts(&self) -> Vec<Verdict> {
        self.0
            .iter()
            .filter(|proposal| proposal.shown.status() == Status::Pending || proposal.shown.running)
            .filter_map(|proposal| proposal.verdict.clone())
            .collect()
    }

    pub fn covers(&self, call: &Call, page: &Page) -> Result<(), Reason> {
        let covers = |Proposal { shown, verdict, call_id, .. }: &&Proposal| {
            let is_as_shown = || {
                id_of(&shown.user) == id_of(&call.user)
                    && shown.tool == call.tool
                    && shown.arguments == call.arguments
            };
            let is_accepted =
                shown.id == call.proposal_id && verdict.as_ref().is_some_and(|verdict| verdict.accepted);
            is_accepted && call_id.is_empty() && is_as_shown()
        };
        page.check(self.0.iter().find(covers).ok_or(Reason::NotAccepted)?.shown.binding, &call.tool)
    }

    pub fn use_up(&mut self, call: &Call) {
        self.0
            .iter_mut()
            .filter(|proposal| proposal.shown.id == call.proposal_id)
            .for_each(|proposal| proposal.call_id.clone_from(&call.id));
    }
}

impl Tab {
    pub fn accept_proposal(&mut self, id: &str) -> bool {
        let notice = match self.people.refusal() {
            None => return self.judge(Some(id), true, ""),
            Some(Reason::Held) => "Let them go on before you accept a proposal.",
            Some(_) => "The tab is paused. Resume it before you accept a proposal.",
        };
        self.notify(notice);
        false
    }

    /// `None` is all of them.
    pub fn dismiss_proposal(&mut self, id: Option<&str>, reason: &str) -> bool {
        self.judge(id, false, reason)
    }

    /// Those that wait for the operator.
    pub(crate) fn pending_proposals(&self) -> impl Iterator<Item = &Proposal> {
        self.proposals.0.iter().filter(|Proposal { shown, verdict, expires_at, .. }| {
            let is_allowed = shown.user.as_ref().is_some_and(|user| {
                may_propose(&self.policy, user) && self.people.role(&user.id) != Role::Unspecified
            });
            let is_open = shown.status() == Status::Pending && verdict.is_none() && self.now < *expires_at;
            is_open && is_allowed && self.page.check(shown.binding, &shown.tool).is_ok()
        })
    }

    fn judge(&mut self, id: Option<&str>, accepted: bool, reason: &str) -> bool {
        let pending = self.pending_proposals().map(|proposal| proposal.shown.id.clone());
        let chosen: Vec<_> = pending.filter(|pending| id.is_none_or(|id| id == pending)).collect();
        for proposal in self.proposals.0.iter_mut().filter(|proposal| chosen.contains(&proposal.shown.id)) {
            proposal.verdict =
                Some(Verdict { proposal_id: proposal.shown.id.clone(), accepted, reason: reason.into() });
        }
        self.publish_consent(!chosen.is_empty())
    }

    pub(crate) fn follow_proposals(&mut self, listed: Vec<link::Proposal>) {
        let mut before = std::mem::take(&mut self.proposals.0);
        for shown in listed.into_iter().take(MAX_KEPT) {
            let known = before
                .iter()
                .position(|known| known.shown.id == shown.id)
                .map(|index| before.swap_remove(index));
            let (status, running, is_news) = (
                shown.status,
                shown.running,
                known.as_ref().is_none_or(|known| known.shown.status != shown.status),
            );
            let is_own = known.is_some() || shown.status() == Status::Pending;
            let mut proposal = known.unwrap_or_else(|| Proposal {
                expires_at: self.now + Millis::from(shown.ttl_ms),
                shown: link::Proposal {
                    binding: shown.binding.or_else(|| self.page.bind(&shown.tool)),
                    ..shown
                },
                ..Proposal::default()
            });
            (proposal.shown.status, proposal.shown.running) = (status, running);
            if proposal.shown.status() != Status::Pending && !running {
                // It can run no more, whatever the relay says later.
                (proposal.shown.arguments, proposal.verdict, proposal.expires_at) = (String::new(), None, 0);
            }
            if is_news && is_own {
                self.effects.push(Effect::Note(Box::new(Note::Proposal(proposal.shown.clone()))));
            }
            self.proposals.0.push(proposal);
        }
    }
}
