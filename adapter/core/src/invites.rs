//! The invites and agent tokens that this tab has minted. The relay can seat nobody by any other.

use tabwire_proto::link::{AttachRequest, Invite, Role};
use tabwire_rules::{MAX_INVITES, Millis, allows_invite};

use crate::{Tab, people::id_of};

/// After this many a driver's invite is burnt. An agent token is after one.
const MAX_REFUSALS: u32 = 3;

#[derive(Default)]
pub struct Invites(pub Vec<Invite>);

impl Invites {
    pub fn get(&self, id: &str) -> Option<&Invite> {
        self.0.iter().find(|invite| invite.id == id)
    }

    /// The live invite that a request may use.
    pub fn of(&self, request: &AttachRequest) -> Option<&Invite> {
        self.get(&request.invite_id)
            .filter(|invite| !invite.barred.iter().any(|id| id == id_of(&request.user)))
    }

    pub fn change(&mut self, id: &str, change: impl FnOnce(&mut Invite)) {
        self.0.iter_mut().find(|invite| invite.id == id).map(change);
    }

    pub fn next_deadline(&self) -> Option<Millis> {
        self.0.iter().map(|invite| invite.expires_at_ms).min()
    }
}

impl Tab {
    /// The snapshot lists it once the relay has stored it.
    pub fn invite(&mut self, invite: Invite) -> Result<(), &'static str> {
        self.check_invite(&invite, "")?;
        self.people.invites.0.push(invite);
        self.publish_consent(true);
        Ok(())
    }

    /// `replaced` is the id of one that will make way for it.
    pub(crate) fn check_invite(&self, invite: &Invite, replaced: &str) -> Result<(), &'static str> {
        let has_sponsor = !self.account.token.is_empty()
            || self.people.seated().any(|(seat, _)| seat.user.as_ref().is_some_and(|user| !user.guest));
        if !allows_invite(&self.policy, invite) {
            Err(if invite.role() == Role::Driver {
                "A driver's invite needs policy.invites to be 'all'."
            } else {
                "policy.invites is 'off'."
            })
        } else if !self.link.is_linked() {
            Err("The page is not linked to the relay.")
        } else if !has_sponsor {
            Err("A member must sponsor an invite. Pair your own client with this page first.")
        } else if invite.uses > self.terms.max_watchers.max(1) {
            Err("uses is more than the relay's watching seats (MAX_OBSERVERS_PER_PAGE).")
        } else if self
            .people
            .invites
            .0
            .iter()
            .filter(|other| other.agent == invite.agent && other.id != replaced)
            .count()
            >= MAX_INVITES
        {
            Err("Ten of these are live, which is the limit. Close one first.")
        } else {
            Ok(())
        }
    }

    pub fn cancel_invite(&mut self, id: &str, agent: bool) -> bool {
        let closed = self.people.close_invites(&|invite| invite.id == id && invite.agent == agent);
        self.publish_consent(closed)
    }

    /// Closes those that are spent, burnt, expired or no longer allowed. Returns whether there were any.
    pub(crate) fn sweep_invites(&mut self) -> bool {
        let (now, policy) = (self.now, &self.policy);
        self.people.close_invites(&|invite| {
            let is_over = if invite.agent {
                invite.refusals > 0
            } else {
                invite.used >= invite.uses || invite.role() == Role::Driver && invite.refusals >= MAX_REFUSALS
            };
            is_over || now >= invite.expires_at_ms || !allows_invite(policy, invite)
        })
    }
}
