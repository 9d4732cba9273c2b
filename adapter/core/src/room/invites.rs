//! The open invites and agent tokens that this tab has made. The relay cannot admit anyone by another.

use tabwire_proto::link::{AttachRequest, Grant, Invite, Policy, Role};
use tabwire_rules::{Millis, allows_invite};

use crate::person::id_of;

/// A driver's invite closes after this many refusals. An agent token closes after one.
const MAX_REFUSALS: u32 = 3;

#[derive(Default)]
pub struct Invites(Vec<Invite>);

impl Invites {
    pub fn restore(saved: Vec<Invite>) -> Self {
        Self(saved)
    }

    pub fn all(&self) -> &[Invite] {
        &self.0
    }

    pub fn get(&self, id: &str) -> Option<&Invite> {
        self.0.iter().find(|invite| invite.id == id)
    }

    /// The invite that a request names, unless its user is barred from it.
    pub fn usable_by(&self, request: &AttachRequest) -> Option<&Invite> {
        let invite = self.get(&request.invite_id)?;
        if invite.barred.iter().any(|id| id == id_of(&request.user)) { None } else { Some(invite) }
    }

    pub fn next_expiry(&self) -> Option<Millis> {
        self.0.iter().map(|invite| invite.expires_at_ms).min()
    }

    pub(super) fn add(&mut self, invite: Invite) {
        self.0.push(invite);
    }

    pub(super) fn remove_first(&mut self, which: &dyn Fn(&Invite) -> bool) -> Option<Invite> {
        self.0.iter().position(which).map(|index| self.0.remove(index))
    }

    pub(super) fn acknowledge(&mut self, stored_ids: &[String]) {
        for invite in &mut self.0 {
            invite.acknowledged |= stored_ids.contains(&invite.id);
        }
    }

    pub(super) fn count_use(&mut self, id: &str) {
        if let Some(invite) = self.get_mut(id) {
            invite.used += 1;
        }
    }

    pub(super) fn count_refusal(&mut self, id: &str) {
        if let Some(invite) = self.get_mut(id) {
            invite.refusals += 1;
        }
    }

    /// A reusable invite counts only those who are still in. Returns whether a count has changed.
    pub(super) fn recount(&mut self, grants: &[Grant]) -> bool {
        let mut changed = false;
        for invite in self.0.iter_mut().filter(|invite| invite.reusable) {
            let used = grants.iter().filter(|grant| grant.invite_id == invite.id).count() as u32;
            changed |= std::mem::replace(&mut invite.used, used) != used;
        }
        changed
    }

    /// From every invite that is open now.
    pub(super) fn bar(&mut self, user_id: &str) {
        for invite in &mut self.0 {
            invite.barred.push(user_id.into());
        }
    }

    fn get_mut(&mut self, id: &str) -> Option<&mut Invite> {
        self.0.iter_mut().find(|invite| invite.id == id)
    }
}

/// Whether an invite is used up, refused too often, expired, or no longer allowed.
pub fn is_stale(invite: &Invite, policy: &Policy, now: Millis) -> bool {
    let is_spent = if invite.agent {
        invite.refusals > 0
    } else {
        !invite.reusable && invite.used >= invite.uses
            || invite.role() == Role::Driver && invite.refusals >= MAX_REFUSALS
    };
    is_spent || now >= invite.expires_at_ms || !allows_invite(policy, invite)
}
