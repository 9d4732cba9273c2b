//! Observers' proposals.

use prost::Message;
use tabwire_proto::link::{self, Call, Reason, Verdict, proposal::Status};
use tabwire_rules::Millis;

use crate::{note::proposal_note, outbox::Outbox, page::Page, person::id_of};

/// More than a room ever keeps.
const MAX_KEPT: usize = 256;

/// Saved across reloads, so the tags must stay.
#[derive(Clone, PartialEq, Message)]
pub struct Proposal {
    /// As it first arrived, except for its status, so the relay cannot change what the operator is reading.
    #[prost(message, required, tag = "1")]
    pub shown: link::Proposal,
    #[prost(uint64, tag = "2")]
    pub expires_at: Millis,
    #[prost(message, optional, tag = "3")]
    verdict: Option<Verdict>,
    /// The call that has started for it, or empty.
    #[prost(string, tag = "4")]
    call_id: String,
}

impl Proposal {
    fn new(shown: link::Proposal, page: &Page, now: Millis) -> Self {
        Self {
            expires_at: now + Millis::from(shown.ttl_ms),
            shown: link::Proposal { binding: shown.binding.or_else(|| page.bind(&shown.tool)), ..shown },
            ..Self::default()
        }
    }

    /// Whether it has no verdict yet, and could still run.
    pub fn is_open(&self, page: &Page, now: Millis) -> bool {
        self.shown.status() == Status::Pending
            && self.verdict.is_none()
            && now < self.expires_at
            && page.check(self.shown.binding, &self.shown.tool).is_ok()
    }

    fn has_ended(&self) -> bool {
        self.shown.status() != Status::Pending && !self.shown.running
    }

    fn authorizes(&self, call: &Call) -> bool {
        self.shown.id == call.proposal_id
            && self.verdict.as_ref().is_some_and(|verdict| verdict.accepted)
            && self.call_id.is_empty()
            && id_of(&self.shown.user) == id_of(&call.user)
            && self.shown.tool == call.tool
            && self.shown.arguments == call.arguments
    }

    fn set_status(&mut self, status: i32, running: bool) {
        self.shown.status = status;
        self.shown.running = running;
        if self.has_ended() {
            // It can never run now, whatever the relay says later.
            self.shown.arguments = String::new();
            self.verdict = None;
            self.expires_at = 0;
        }
    }
}

/// A proposal runs only if this tab accepted it, at most once, and exactly as it was shown.
#[derive(Default)]
pub struct Proposals(Vec<Proposal>);

impl Proposals {
    pub fn restore(saved: Vec<Proposal>) -> Self {
        Self(saved)
    }

    pub fn all(&self) -> &[Proposal] {
        &self.0
    }

    /// The verdicts that the relay may not have applied yet.
    pub fn verdicts(&self) -> Vec<Verdict> {
        let live = self.0.iter().filter(|proposal| !proposal.has_ended());
        live.filter_map(|proposal| proposal.verdict.clone()).collect()
    }

    pub fn authorize(&self, call: &Call, page: &Page) -> Result<(), Reason> {
        let proposal = self.0.iter().find(|proposal| proposal.authorizes(call)).ok_or(Reason::NotAccepted)?;
        page.check(proposal.shown.binding, &call.tool)
    }

    /// `call` has started, so its proposal authorizes no other.
    pub fn consume(&mut self, call: &Call) {
        for proposal in self.0.iter_mut().filter(|proposal| proposal.shown.id == call.proposal_id) {
            proposal.call_id = call.id.clone();
        }
    }

    pub fn decide(&mut self, ids: &[String], accepted: bool, reason: &str) {
        for proposal in self.0.iter_mut().filter(|proposal| ids.contains(&proposal.shown.id)) {
            let proposal_id = proposal.shown.id.clone();
            proposal.verdict = Some(Verdict { proposal_id, accepted, reason: reason.into() });
        }
    }

    /// Takes the relay's list, and notes each change of status in the session record.
    pub fn sync(&mut self, listed: Vec<link::Proposal>, page: &Page, outbox: &mut Outbox, now: Millis) {
        let mut before = std::mem::take(&mut self.0);
        for latest in listed.into_iter().take(MAX_KEPT) {
            let link::Proposal { status, running, .. } = latest;
            let (mut proposal, is_noted) = match before.iter().position(|known| known.shown.id == latest.id) {
                Some(index) => {
                    let known = before.swap_remove(index);
                    let has_changed = known.shown.status != status;
                    (known, has_changed)
                }
                None => {
                    let is_pending = latest.status() == Status::Pending;
                    (Proposal::new(latest, page, now), is_pending)
                }
            };
            proposal.set_status(status, running);
            if is_noted {
                outbox.push(proposal_note(&proposal.shown));
            }
            self.0.push(proposal);
        }
    }
}
