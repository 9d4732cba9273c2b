//! The invites and agent tokens that this tab has made. The relay cannot admit anyone by another.

use tabwire_proto::link::{AttachRequest, Invite, Policy, Role};
use tabwire_rules::{MAX_INVITES, Millis, allows_invite};

use crate::person::id_of;

/// A driver's invite closes after this many refusals. An agent token closes after one.
const MAX_REFUSALS: u32 = 3;

/// Only those that are open, oldest first.
#[derive(Default)]
pub struct Invites(Vec<Invite>);

impl Invites {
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

    /// Invites and agent tokens are counted apart. The one with the id `replaced` does not count.
    pub fn has_room_for(&self, invite: &Invite, replaced: Option<&str>) -> bool {
        let counts = |other: &&Invite| other.agent == invite.agent && Some(&*other.id) != replaced;
        self.0.iter().filter(counts).count() < MAX_INVITES
    }

    pub fn add(&mut self, invite: Invite) {
        self.0.push(invite);
    }

    pub fn remove(&mut self, which: &dyn Fn(&Invite) -> bool) -> Vec<Invite> {
        self.0.extract_if(.., |invite| which(invite)).collect()
    }

    /// Notes those that the relay has stored.
    pub fn acknowledge(&mut self, ids: &[String]) {
        for invite in &mut self.0 {
            invite.acknowledged |= ids.contains(&invite.id);
        }
    }

    /// Bars a user from every invite that is open now.
    pub fn bar(&mut self, user_id: &str) {
        for invite in &mut self.0 {
            invite.barred.push(user_id.into());
        }
    }

    pub fn count_use(&mut self, id: &str) {
        if let Some(invite) = self.get_mut(id) {
            invite.used += 1;
        }
    }

    pub fn count_refusal(&mut self, id: &str) {
        if let Some(invite) = self.get_mut(id) {
            invite.refusals += 1;
        }
    }

    pub fn next_expiry(&self) -> Option<Millis> {
        self.0.iter().map(|invite| invite.expires_at_ms).min()
    }

    fn get_mut(&mut self, id: &str) -> Option<&mut Invite> {
        self.0.iter_mut().find(|invite| invite.id == id)
    }
}

impl From<Vec<Invite>> for Invites {
    fn from(invites: Vec<Invite>) -> Self {
        Self(invites)
    }
}

/// Whether an invite is used up, refused too often, expired, or no longer allowed.
pub fn should_close(invite: &Invite, policy: &Policy, now: Millis) -> bool {
    let is_spent = if invite.agent {
        invite.refusals > 0
    } else {
        invite.used >= invite.uses || invite.role() == Role::Driver && invite.refusals >= MAX_REFUSALS
    };
    is_spent || now >= invite.expires_at_ms || !allows_invite(policy, invite)
}
