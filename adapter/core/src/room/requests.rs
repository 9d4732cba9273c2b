//! The requests to join that the tab has not answered yet.

use tabwire_proto::link::{AttachRequest, Via};
use tabwire_rules::Millis;

/// The tab denies an unanswered request this long before the relay drops it, so that it counts as a refusal.
const EXPIRY_MARGIN_MS: Millis = 500;

pub struct Request {
    pub frame: AttachRequest,
    pub expires_at: Millis,
}

impl Request {
    /// The relay makes a remembered member's request by itself, so the operator is never asked about one.
    fn is_shown(&self) -> bool {
        self.frame.via() != Via::Remembered
    }
}

#[derive(Default)]
pub struct Requests {
    open: Vec<Request>,
    /// The ids of those that have been answered, and that the relay may still list.
    answered: Vec<String>,
    /// The ids of those whose denial has yet to be sent.
    denials: Vec<String>,
}

impl Requests {
    /// Those that wait for the operator.
    pub fn shown(&self) -> impl Iterator<Item = &Request> {
        self.open.iter().filter(|request| request.is_shown())
    }

    pub fn next_expiry(&self) -> Option<Millis> {
        self.shown().map(|request| request.expires_at).min()
    }

    pub fn take_denials(&mut self) -> Vec<String> {
        std::mem::take(&mut self.denials)
    }

    /// Begins a new roster, which has these requests.
    pub(super) fn reset(&mut self, listed: &[AttachRequest]) {
        self.open.clear();
        self.answered.retain(|id| listed.iter().any(|request| request.id == *id));
    }

    /// For a request that no grant names. If it was answered all the same, it is denied once more.
    pub(super) fn deny_if_answered(&mut self, request: &AttachRequest) -> bool {
        let is_answered = self.answered.contains(&request.id);
        if is_answered {
            self.denials.push(request.id.clone());
        }
        is_answered
    }

    pub(super) fn add(&mut self, frame: AttachRequest, now: Millis) {
        let expires_at = (now + Millis::from(frame.ttl_ms)).saturating_sub(EXPIRY_MARGIN_MS);
        self.open.push(Request { frame, expires_at });
    }

    /// Takes the first that matches off the list, as answered.
    pub(super) fn answer(&mut self, which: &dyn Fn(&Request) -> bool) -> Option<AttachRequest> {
        let index = self.open.iter().position(which)?;
        let request = self.open.remove(index).frame;
        self.answered.push(request.id.clone());
        Some(request)
    }

    /// As [`Requests::answer`], with a denial.
    pub(super) fn deny(&mut self, which: &dyn Fn(&Request) -> bool) -> Option<AttachRequest> {
        self.answer(which).inspect(|request| self.denials.push(request.id.clone()))
    }

    pub(super) fn deny_expired(&mut self, now: Millis) -> Option<AttachRequest> {
        self.deny(&|request| request.is_shown() && now >= request.expires_at)
    }

    /// The room drops them too, once it learns that the invite is closed.
    pub(super) fn drop_by_invite(&mut self, invite_id: &str) {
        self.open.retain(|request| request.frame.invite_id != invite_id);
    }
}
