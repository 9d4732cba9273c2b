//! Who is in the room, who asks to join, and who may join by an invite.

use tabwire_proto::link::{AttachRequest, Grant, Invite, Policy, Role, Roster, Seat};
use tabwire_rules::{Millis, allows_invite, highest_role};

use crate::person::id_of;

/// The tab denies an unanswered request this long before the relay drops it, so that it counts as a refusal.
const EXPIRY_MARGIN_MS: Millis = 500;
/// A driver's invite closes after this many refusals. An agent token closes after one.
const MAX_REFUSALS: u32 = 3;

/// A person has access only with both a grant, which the tab makes, and a seat, which the relay reports.
#[derive(Default)]
pub struct People {
    /// One for each user, in order of joining.
    grants: Vec<Grant>,
    /// The open invites and agent tokens that this tab has made. The relay cannot admit anyone by another.
    invites: Vec<Invite>,
    /// `None` until the first roster.
    seats: Option<Vec<Seat>>,
    /// Those that wait for the operator, each with the time at which it expires.
    requests: Vec<(AttachRequest, Millis)>,
    /// The ids of requests that the operator has answered and the relay may still list.
    answered: Vec<String>,
}

impl People {
    pub fn restore(grants: Vec<Grant>, invites: Vec<Invite>) -> Self {
        Self { grants, invites, ..Self::default() }
    }

    pub fn grants(&self) -> &[Grant] {
        &self.grants
    }

    pub fn invites(&self) -> &[Invite] {
        &self.invites
    }

    pub fn invite(&self, id: &str) -> Option<&Invite> {
        self.invites.iter().find(|invite| invite.id == id)
    }

    /// The invite that a request names, unless its user is barred from it.
    pub fn usable_invite(&self, request: &AttachRequest) -> Option<&Invite> {
        let invite = self.invite(&request.invite_id)?;
        if invite.barred.iter().any(|id| id == id_of(&request.user)) { None } else { Some(invite) }
    }

    pub fn requests(&self) -> &[(AttachRequest, Millis)] {
        &self.requests
    }

    pub fn knows_seats(&self) -> bool {
        self.seats.is_some()
    }

    /// Nobody is in, and nobody can come in without the operator.
    pub fn is_empty(&self) -> bool {
        self.grants.is_empty() && self.invites.is_empty()
    }

    pub fn has_member(&self) -> bool {
        self.seated().any(|(seat, _)| seat.user.as_ref().is_some_and(|user| !user.guest))
    }

    pub fn is_invited(&self, user_id: &str) -> bool {
        self.grant(user_id).is_some_and(|grant| !grant.invite_id.is_empty())
    }

    /// Makes observers of the drivers who joined last, if there are too many. Returns whether there were.
    pub fn demote_excess_drivers(&mut self, policy: &Policy) -> bool {
        let mut demoted = false;
        for grant in std::mem::take(&mut self.grants) {
            let role = if grant.role() == Role::Driver {
                self.allowed_role(&grant, Role::Driver, policy)
            } else {
                grant.role()
            };
            demoted |= role != grant.role();
            self.grants.push(Grant { role: role.into(), ..grant });
        }
        demoted
    }

    /// The lower of the tab's grant and the relay's seat.
    pub fn role(&self, user_id: &str) -> Role {
        let granted = self.grant(user_id).map_or(Role::Unspecified, Grant::role);
        granted.min(self.seat_of(user_id).map_or(Role::Unspecified, Seat::role))
    }

    /// Those who have both a seat and a grant.
    pub fn seated(&self) -> impl Iterator<Item = (&Seat, &Grant)> {
        self.seats().iter().filter_map(|seat| Some((seat, self.grant(id_of(&seat.user))?)))
    }

    /// Takes the relay's roster. Returns whether the grants changed, and the denied requests that it still lists.
    pub fn sync(&mut self, roster: Roster, policy: &Policy, now: Millis) -> (bool, Vec<String>) {
        let before = self.grants.clone();
        for invite in &mut self.invites {
            invite.acknowledged |= roster.invite_ids.contains(&invite.id);
        }
        self.close_invites(&|invite| invite.acknowledged && !roster.invite_ids.contains(&invite.id));
        let is_listed = |id: &String| roster.requests.iter().any(|request| request.id == *id);
        let is_seated = |id: &str| roster.seats.iter().any(|seat| id_of(&seat.user) == id);
        self.grants.retain(|grant| is_seated(&grant.user_id) || is_listed(&grant.request_id));
        self.answered.retain(is_listed);
        self.seats = Some(roster.seats);

        self.requests.clear();
        let mut denied = Vec::new();
        for mut request in roster.requests {
            let id = request.id.clone();
            if self.grants.iter().any(|grant| grant.request_id == id) {
                continue;
            } else if self.answered.contains(&id) {
                denied.push(id);
                continue;
            }
            let needs_no_operator = match (self.usable_invite(&request), &mut request.user) {
                (Some(invite), Some(user)) if invite.agent || invite.used < invite.uses => {
                    // The tab's own invite says whether this is an agent, whatever the relay says.
                    user.agent = invite.agent;
                    user.guest |= invite.agent;
                    invite.role() == Role::Observer && !invite.agent
                }
                (_, Some(user)) if request.invite_id.is_empty() => {
                    policy.auto_approve_observers && !user.guest
                }
                // The room drops it once it learns that the invite is closed.
                _ => continue,
            };
            let expires_at = (now + Millis::from(request.ttl_ms)).saturating_sub(EXPIRY_MARGIN_MS);
            self.requests.push((request, expires_at));
            if needs_no_operator {
                self.approve(&id, Role::Observer, policy);
            }
        }
        (self.grants != before, denied)
    }

    /// Returns whether there was such a request.
    pub fn deny(&mut self, request_id: &str) -> bool {
        let Some(request) = self.take_request(request_id) else { return false };
        if let Some(invite) = self.invites.iter_mut().find(|invite| invite.id == request.invite_id) {
            invite.refusals += 1;
        }
        true
    }

    /// Returns the role that was given.
    pub fn approve(&mut self, request_id: &str, wanted: Role, policy: &Policy) -> Option<Role> {
        let AttachRequest { id: request_id, user, invite_id, .. } = self.take_request(request_id)?;
        let user = user?;
        let mut grant = Grant { user_id: user.id.clone(), request_id, invite_id, ..Grant::default() };
        let role = self.allowed_role(&grant, wanted.min(highest_role(policy, &user)), policy);
        grant.set_role(role);
        if let Some(invite) = self.invites.iter_mut().find(|invite| invite.id == grant.invite_id) {
            invite.used += 1;
        }
        self.grants.retain(|old| old.user_id != user.id);
        self.grants.push(grant);
        Some(role)
    }

    /// Returns the role that was given, or `None` if there was nothing to change.
    pub fn set_role(&mut self, user_id: &str, wanted: Role, policy: &Policy) -> Option<Role> {
        let index =
            self.grants.iter().position(|grant| grant.user_id == user_id && grant.role() != wanted)?;
        let role = self.allowed_role(&self.grants[index], wanted, policy);
        self.grants[index].set_role(role);
        Some(role)
    }

    /// `None` is everyone. An invited user is also barred from every invite that is open now.
    pub fn revoke(&mut self, user_id: Option<&str>, close_invite: bool) -> bool {
        let revoked: Vec<_> =
            self.grants.extract_if(.., |grant| user_id.is_none_or(|id| grant.user_id == id)).collect();
        for Grant { user_id, invite_id, .. } in &revoked {
            if !invite_id.is_empty() {
                self.invites.iter_mut().for_each(|invite| invite.barred.push(user_id.clone()));
            }
            self.close_invites(&|invite| invite.id == *invite_id && (close_invite || invite.agent));
        }
        let closed = user_id.is_none() && close_invite && self.close_invites(&|_| true);
        closed || !revoked.is_empty()
    }

    /// Closes every invite, and revokes everyone who joined by one.
    pub fn remove_invited(&mut self) {
        self.close_invites(&|_| true);
        self.grants.retain(|grant| grant.invite_id.is_empty());
    }

    pub fn add_invite(&mut self, invite: Invite) {
        self.invites.push(invite);
    }

    /// Also drops the requests that name them, and the grants of agents. Returns whether any closed.
    pub fn close_invites(&mut self, which: &dyn Fn(&Invite) -> bool) -> bool {
        let closed: Vec<_> = self.invites.extract_if(.., |invite| which(invite)).collect();
        for invite in &closed {
            self.requests.retain(|(request, _)| request.invite_id != invite.id);
            self.grants.retain(|grant| !(invite.agent && grant.invite_id == invite.id));
        }
        !closed.is_empty()
    }

    pub fn next_invite_expiry(&self) -> Option<Millis> {
        self.invites.iter().map(|invite| invite.expires_at_ms).min()
    }

    /// The id of a request that the operator has not answered in time.
    pub fn expired_request(&self, now: Millis) -> Option<String> {
        self.requests.iter().find(|(_, expires_at)| now >= *expires_at).map(|(request, _)| request.id.clone())
    }

    pub fn next_deadline(&self) -> Option<Millis> {
        self.requests.iter().map(|(_, expires_at)| *expires_at).chain(self.next_invite_expiry()).min()
    }

    /// Takes a request off the list, as answered.
    fn take_request(&mut self, request_id: &str) -> Option<AttachRequest> {
        let index = self.requests.iter().position(|(request, _)| request.id == request_id)?;
        self.answered.push(request_id.into());
        Some(self.requests.remove(index).0)
    }

    fn grant(&self, user_id: &str) -> Option<&Grant> {
        self.grants.iter().find(|grant| grant.user_id == user_id)
    }

    fn seats(&self) -> &[Seat] {
        self.seats.as_deref().unwrap_or_default()
    }

    fn seat_of(&self, user_id: &str) -> Option<&Seat> {
        self.seats().iter().find(|seat| id_of(&seat.user) == user_id)
    }

    /// The role that the holder of `grant` gets when offered `wanted`.
    fn allowed_role(&self, grant: &Grant, wanted: Role, policy: &Policy) -> Role {
        let user = self.seat_of(&grant.user_id).and_then(|seat| seat.user.as_ref());
        let is_agent = self.invite(&grant.invite_id).is_some_and(|invite| invite.agent);
        let highest = if is_agent {
            Role::Observer
        } else {
            user.map_or(Role::Driver, |user| highest_role(policy, user))
        };
        let others = self.grants.iter().filter(|other| other.user_id != grant.user_id);
        let drivers = others.filter(|other| other.role() == Role::Driver).count();
        tabwire_rules::seat(policy, wanted.min(highest), drivers)
    }
}

/// Whether an invite is used up, refused too often, expired, or no longer allowed.
pub fn is_stale(invite: &Invite, policy: &Policy, now: Millis) -> bool {
    let is_spent = if invite.agent {
        invite.refusals > 0
    } else {
        invite.used >= invite.uses || invite.role() == Role::Driver && invite.refusals >= MAX_REFUSALS
    };
    is_spent || now >= invite.expires_at_ms || !allows_invite(policy, invite)
}
