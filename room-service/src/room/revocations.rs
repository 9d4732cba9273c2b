//! A write starts only while no revocation can have been missed: the replica's copy of the tenant is fresh, and
//! the caller's token was verified at the revision of that copy.

use tabwire_proto::link::Reason;
use tabwire_rules::Millis;

use super::{
    Room,
    queue::{Call, Stage},
};

/// Long enough to find another replica of the auth service.
const MAX_HELD_MS: Millis = 6_000;
/// A write that waits for the operator cannot be held, since they may allow it at any moment.
const MAX_PROMPTING_MS: Millis = 1_000;
/// No tenant has this revision.
const REVOKED: Option<u64> = Some(u64::MAX);

impl Room {
    /// `None` while the copy is too old.
    pub fn set_tenant_revision(&mut self, revision: Option<u64>) {
        self.tenant_revision = revision;
    }

    pub fn has_calls(&self) -> bool {
        self.queue.iter().next().is_some()
    }

    /// `verified_at` is `None` if the caller's token is no longer valid.
    pub fn reverified(&mut self, call_id: &str, verified_at: Option<u64>) {
        if let Some(call) = self.queue.find(call_id) {
            call.request.verified_at = verified_at.or(REVOKED);
        }
    }

    /// Marks the writes that must wait, and refuses those that have waited too long.
    pub(super) fn hold_writes(&mut self) {
        let (now, current) = (self.now, self.tenant_revision);
        let mut overdue = Vec::new();
        for call in self.queue.iter_mut() {
            let verified_at = call.request.verified_at;
            let is_clear = current.is_some() && (verified_at.is_none() || verified_at == current);
            let patience = if call.is_at_the_tab() { MAX_PROMPTING_MS } else { MAX_HELD_MS };
            let until = call.held_until.take().unwrap_or(now + patience);
            if is_clear || !has_yet_to_start(call) {
                continue;
            }
            if now < until && verified_at != REVOKED {
                call.held_until = Some(until);
            } else {
                overdue.push(call.request.id.clone());
            }
        }
        if !overdue.is_empty() {
            self.abandon(Reason::RelayUnavailable, Reason::ResultLost, |call| {
                overdue.contains(&call.request.id)
            });
        }
    }
}

fn has_yet_to_start(call: &Call) -> bool {
    let awaits_operator = call.stage == Stage::Sent && call.prompts && !call.allowed;
    call.write && !call.abandoned && (call.stage == Stage::Ready || awaits_operator)
}
