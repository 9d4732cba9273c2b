//! What the operator has granted, beside who the relay says is there.

use tabwire_proto::link::{AttachRequest, Grant, Invite, Policy, Reason, Role, Roster, Seat, User};
use tabwire_rules::{Millis, highest_role};

use crate::{Hold, invites::Invites};

/// The tab gives a request up just before the relay does, so that it sees the silence as a refusal.
const HEAD_START_MS: Millis = 500;

pub fn id_of(user: &Option<User>) -> &str {
    user.as_ref().map_or("", |user| &user.id)
}

#[derive(Default)]
pub struct People {
    pub paused: bool,
    pub hold: Option<Hold>,
    pub grants: Vec<Grant>,
    pub invites: Invites,
    seats: Vec<Seat>,
    pub knows_seats: bool,
    /// Each with the time at which it expires.
    pub requests: Vec<(AttachRequest, Millis)>,
    /// The requests that the operator has answered and the relay may still list.
    settled: Vec<String>,
}

impl People {
    pub fn restore(paused: bool, grants: Vec<Grant>, invites: Vec<Invite>) -> Self {
        Self { paused, grants, invites: Invites(invites), ..Self::default() }
    }

    /// Why every call is refused, if it is.
    pub fn refusal(&self) -> Option<Reason> {
        self.hold.map(|_| Reason::Held).or(self.paused.then_some(Reason::Paused))
    }

    /// Nobody is in, and nobody can come in without the operator.
    pub fn is_empty(&self) -> bool {
        self.grants.is_empty() && self.invites.0.is_empty()
    }

    /// Makes observers of the drivers who joined last, if there are too many. Returns whether there were.
    pub fn reseat(&mut self, policy: &Policy) -> bool {
        let mut demoted = false;
        for grant in std::mem::take(&mut self.grants) {
            let role = if grant.role() == Role::Driver {
                self.seat(&grant, Role::Driver, policy)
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

    pub fn grant(&self, user_id: &str) -> Option<&Grant> {
        self.grants.iter().find(|grant| grant.user_id == user_id)
    }

    /// Those who have both a seat and a grant.
    pub fn seated(&self) -> impl Iterator<Item = (&Seat, &Grant)> {
        self.seats.iter().filter_map(|seat| Some((seat, self.grant(id_of(&seat.user))?)))
    }

    /// Takes in the relay's roster. Returns whether the grants changed, and the denials that it missed.
    pub fn follow(&mut self, roster: Roster, policy: &Policy, now: Millis) -> (bool, Vec<String>) {
        let before = self.grants.clone();
        self.invites
            .0
            .iter_mut()
            .for_each(|invite| invite.acknowledged |= roster.invite_ids.contains(&invite.id));
        self.close_invites(&|invite| invite.acknowledged && !roster.invite_ids.contains(&invite.id));
        let is_listed = |id: &String| roster.requests.iter().any(|request| request.id == *id);
        let is_seated = |id: &str| roster.seats.iter().any(|seat| id_of(&seat.user) == id);
        self.grants.retain(|grant| is_seated(&grant.user_id) || is_listed(&grant.request_id));
        self.settled.retain(is_listed);
        (self.seats, self.knows_seats) = (roster.seats, true);

        self.requests.clear();
        let mut denied = Vec::new();
        for mut request in roster.requests {
            let id = request.id.clone();
            if self.grants.iter().any(|grant| grant.request_id == id) {
                continue;
            } else if self.settled.contains(&id) {
                denied.push(id);
                continue;
            }
            let needs_no_operator = match (self.invites.of(&request), &mut request.user) {
                (Some(invite), Some(user)) if invite.agent || invite.used < invite.uses => {
                    // The tab knows best what its own token is.
                    (user.agent, user.guest) = (invite.agent, user.guest || invite.agent);
                    invite.role() == Role::Observer && !invite.agent
                }
                (_, Some(user)) if request.invite_id.is_empty() => {
                    policy.auto_approve_observers && !user.guest
                }
                // The room drops it when it hears that the invite is closed.
                _ => continue,
            };
            let expires_at = (now + Millis::from(request.ttl_ms)).saturating_sub(HEAD_START_MS);
            self.requests.push((request, expires_at));
            if needs_no_operator {
                self.approve(&id, Role::Observer, policy);
            }
        }
        (self.grants != before, denied)
    }

    /// Returns whether there was such a request.
    pub fn deny(&mut self, request_id: &str) -> bool {
        self.settle(request_id)
            .inspect(|request| self.invites.change(&request.invite_id, |invite| invite.refusals += 1))
            .is_some()
    }

    /// Returns the role that was given.
    pub fn approve(&mut self, request_id: &str, wanted: Role, policy: &Policy) -> Option<Role> {
        let AttachRequest { id: request_id, user, invite_id, .. } = self.settle(request_id)?;
        let user = user?;
        let mut grant = Grant { user_id: user.id.clone(), request_id, invite_id, ..Grant::default() };
        let role = self.seat(&grant, wanted.min(highest_role(policy, &user)), policy);
        grant.set_role(role);
        self.invites.change(&grant.invite_id, |invite| invite.used += 1);
        self.grants.retain(|old| old.user_id != user.id);
        self.grants.push(grant);
        Some(role)
    }

    /// Returns the role that was given, or `None` if there was nothing to change.
    pub fn set_role(&mut self, user_id: &str, wanted: Role, policy: &Policy) -> Option<Role> {
        let index =
            self.grants.iter().position(|grant| grant.user_id == user_id && grant.role() != wanted)?;
        let role = self.seat(&self.grants[index], wanted, policy);
        self.grants[index].set_role(role);
        Some(role)
    }

    /// `None` is everyone. One who was invited cannot come back by any link that is live now.
    pub fn revoke(&mut self, user_id: Option<&str>, close_invite: bool) -> bool {
        let revoked: Vec<_> =
            self.grants.extract_if(.., |grant| user_id.is_none_or(|id| grant.user_id == id)).collect();
        for Grant { user_id, invite_id, .. } in &revoked {
            for invite in self.invites.0.iter_mut().filter(|_| !invite_id.is_empty()) {
                invite.barred.push(user_id.clone());
            }
            self.close_invites(&|invite| invite.id == *invite_id && (close_invite || invite.agent));
        }
        let closed = user_id.is_none() && close_invite && self.close_invites(&|_| true);
        closed || !revoked.is_empty()
    }

    pub fn revoke_invited(&mut self) {
        self.grants.retain(|grant| grant.invite_id.is_empty());
    }

    /// Those who wait on them are turned away, and an agent loses its seat. Returns whether there were any.
    pub fn close_invites(&mut self, which: &dyn Fn(&Invite) -> bool) -> bool {
        let before = self.invites.0.len();
        for closed in self.invites.0.extract_if(.., |invite| which(invite)) {
            self.requests.retain(|(request, _)| request.invite_id != closed.id);
            self.grants.retain(|grant| !(closed.agent && grant.invite_id == closed.id));
        }
        self.invites.0.len() < before
    }

    /// A request that the operator has left for too long.
    pub fn overdue(&self, now: Millis) -> Option<String> {
        self.requests.iter().find(|(_, expires_at)| now >= *expires_at).map(|(request, _)| request.id.clone())
    }

    pub fn next_deadline(&self) -> Option<Millis> {
        self.requests.iter().map(|(_, expires_at)| *expires_at).chain(self.invites.next_deadline()).min()
    }

    /// Takes a request off the list.
    fn settle(&mut self, request_id: &str) -> Option<AttachRequest> {
        let index = self.requests.iter().position(|(request, _)| request.id == request_id)?;
        self.settled.push(request_id.into());
        Some(self.requests.remove(index).0)
    }

    fn seat_of(&self, user_id: &str) -> Option<&Seat> {
        self.seats.iter().find(|seat| id_of(&seat.user) == user_id)
    }

    /// The role that the holder of `grant` gets when offered `wanted`.
    fn seat(&self, grant: &Grant, wanted: Role, policy: &Policy) -> Role {
        let user = self.seat_of(&grant.user_id).and_then(|seat| seat.user.as_ref());
        let is_agent = self.invites.get(&grant.invite_id).is_some_and(|invite| invite.agent);
        let highest = if is_agent {
            Role::Observer
        } else {
            user.map_or(Role::Driver, |user| highest_role(policy, user))
        };
        let others = self.grants.iter().filter(|other| other.user_id != grant.user_id);
        tabwire_rules::seat(
            policy,
            wanted.min(highest),
            others.filter(|other| other.role() == Role::Driver).count(),
        )
    }
}
