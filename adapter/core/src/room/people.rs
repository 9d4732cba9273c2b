//! Who is in the room, and in which role.

use tabwire_proto::link::{AttachRequest, Grant, Invite, Policy, Role, Roster, Seat, User};
use tabwire_rules::{Millis, highest_role};

use super::{invites::Invites, requests::Requests};
use crate::{notice::Topic, outbox::Outbox, person::id_of};

/// Whether someone can be a driver now.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Driving {
    Free,
    /// They could, if another driver made way.
    Taken,
    Forbidden,
}

/// A person has access only with both a grant, which the tab makes, and a seat, which the relay reports.
#[derive(Default)]
pub struct People {
    /// One for each user, in order of joining.
    grants: Vec<Grant>,
    /// `None` until the first roster.
    seats: Option<Vec<Seat>>,
    pub invites: Invites,
    pub requests: Requests,
}

impl People {
    pub fn restore(grants: Vec<Grant>, invites: Vec<Invite>, seats: Vec<Seat>) -> Self {
        // Version 0.1.0 saved no seats.
        let seats = if seats.is_empty() { None } else { Some(seats) };
        Self { grants, seats, invites: Invites::restore(invites), requests: Requests::default() }
    }

    pub fn grants(&self) -> &[Grant] {
        &self.grants
    }

    pub fn grant(&self, user_id: &str) -> Option<&Grant> {
        self.grants.iter().find(|grant| grant.user_id == user_id)
    }

    pub fn seats(&self) -> &[Seat] {
        self.seats.as_deref().unwrap_or_default()
    }

    pub fn knows_seats(&self) -> bool {
        self.seats.is_some()
    }

    /// Those who have both a seat and a grant.
    pub fn seated(&self) -> impl Iterator<Item = (&Seat, &Grant)> {
        self.seats().iter().filter_map(|seat| Some((seat, self.grant(id_of(&seat.user))?)))
    }

    /// Whether no invite is open, and everyone who is in matches.
    pub fn has_only(&self, who: &dyn Fn(&str) -> bool) -> bool {
        self.invites.all().is_empty() && self.grants.iter().all(|grant| who(&grant.user_id))
    }

    pub fn is_empty(&self) -> bool {
        self.has_only(&|_| false)
    }

    pub fn has_member(&self) -> bool {
        self.seated().any(|(seat, _)| seat.user.as_ref().is_some_and(|user| !user.guest))
    }

    pub fn is_invited(&self, user_id: &str) -> bool {
        self.grant(user_id).is_some_and(|grant| !grant.invite_id.is_empty())
    }

    /// The lower of the tab's grant and the relay's seat.
    pub fn role(&self, user_id: &str) -> Role {
        let granted = self.grant(user_id).map_or(Role::Unspecified, Grant::role);
        granted.min(self.seat_of(user_id).map_or(Role::Unspecified, Seat::role))
    }

    /// For someone who comes, or came, by this invite.
    pub fn driving(&self, user: &Option<User>, invite_id: &str, policy: &Policy) -> Driving {
        let is_agent = self.invites.get(invite_id).is_some_and(|invite| invite.agent);
        let is_other_driver = |grant: &&Grant| grant.role() == Role::Driver && grant.user_id != id_of(user);
        let other_drivers = self.grants.iter().filter(is_other_driver).count();
        if is_agent || user.as_ref().is_some_and(|user| highest_role(policy, user) < Role::Driver) {
            Driving::Forbidden
        } else if tabwire_rules::seat(policy, Role::Driver, other_drivers) == Role::Driver {
            Driving::Free
        } else {
            Driving::Taken
        }
    }

    /// As the relay describes them, or else by their id alone.
    pub fn user(&self, user_id: &str) -> Option<User> {
        match self.seat_of(user_id) {
            Some(seat) => seat.user.clone(),
            None => Some(User { id: user_id.into(), ..User::default() }),
        }
    }

    /// Takes the relay's roster, and admits those whom a watching invite lets in. Returns whether the grants changed.
    pub(super) fn sync(&mut self, roster: Roster, policy: &Policy, now: Millis) -> bool {
        let Roster { seats, requests, invite_ids, .. } = roster;
        let before = self.grants.len();
        self.invites.acknowledge(&invite_ids);
        self.close_invites(&|invite| invite.acknowledged && !invite_ids.contains(&invite.id));
        self.remove_grants(&|grant| {
            !seats.iter().any(|seat| id_of(&seat.user) == grant.user_id)
                && !requests.iter().any(|request| request.id == grant.request_id)
        });
        let mut changed = self.invites.recount(&self.grants) || self.grants.len() != before;
        self.seats = Some(seats);
        self.requests.reset(&requests);

        for mut request in requests {
            let is_granted = self.grants.iter().any(|grant| grant.request_id == request.id);
            if is_granted || self.requests.deny_if_answered(&request) {
                continue;
            }
            let is_watcher = match (self.invites.usable_by(&request), &mut request.user) {
                (Some(invite), Some(user)) if invite.agent || invite.used < invite.uses => {
                    // The tab's own invite says whether this is an agent, whatever the relay says.
                    user.agent = invite.agent;
                    user.guest |= invite.agent;
                    invite.role() == Role::Observer && !invite.agent
                }
                (_, Some(_)) if request.invite_id.is_empty() => false,
                // The room drops it once it learns that the invite is closed.
                _ => continue,
            };
            let id = request.id.clone();
            self.requests.add(request, now);
            if is_watcher && let Some(request) = self.requests.answer(&|request| request.frame.id == id) {
                self.admit(&request, Role::Observer, "", policy);
                changed = true;
            }
        }
        changed
    }

    /// Grants a request that has been taken off the list. They drive only if that is wanted, and this returns `Free`.
    pub(super) fn admit(
        &mut self,
        request: &AttachRequest,
        wanted: Role,
        replace: &str,
        policy: &Policy,
    ) -> Driving {
        let AttachRequest { id, user, invite_id, .. } = request;
        self.remove_grants(&|old| old.user_id == id_of(user));
        self.grants.push(Grant {
            user_id: id_of(user).into(),
            role: Role::Observer.into(),
            request_id: id.clone(),
            invite_id: invite_id.clone(),
        });
        let driving = self.assign(user, invite_id, wanted, replace, policy);
        // An invite to drive stays open until there is a seat for it.
        if driving != Driving::Taken || !self.invites_to_drive(invite_id) {
            self.invites.count_use(invite_id);
        }
        driving
    }

    /// As [`People::admit`], for someone who is in. `None` if there was nothing to change.
    pub(super) fn set_role(
        &mut self,
        user_id: &str,
        wanted: Role,
        replace: &str,
        policy: &Policy,
    ) -> Option<Driving> {
        let invite_id = self.grant(user_id).filter(|grant| grant.role() != wanted)?.invite_id.clone();
        let driving = self.assign(&self.user(user_id), &invite_id, wanted, replace, policy);
        if wanted == Role::Driver && driving == Driving::Free && self.invites_to_drive(&invite_id) {
            self.invites.count_use(&invite_id);
        }
        Some(driving)
    }

    /// Makes observers of the drivers who joined last, if there are too many. Returns whether there were.
    pub(super) fn demote_excess_drivers(&mut self, policy: &Policy) -> bool {
        let mut demoted = false;
        for mut grant in std::mem::take(&mut self.grants) {
            let driving = self.driving(&self.user(&grant.user_id), &grant.invite_id, policy);
            if grant.role() == Role::Driver && driving != Driving::Free {
                grant.set_role(Role::Observer);
                demoted = true;
            }
            self.grants.push(grant);
        }
        demoted
    }

    /// Returns whether there was such a request.
    pub fn deny(&mut self, request_id: &str) -> bool {
        let denied = self.requests.deny(&|request| request.frame.id == request_id);
        denied.map(|request| self.invites.count_refusal(&request.invite_id)).is_some()
    }

    /// Denies the requests that the operator has not answered in time. Returns whether there were any.
    pub fn expire_requests(&mut self, outbox: &mut Outbox, now: Millis) -> bool {
        let mut has_denied = false;
        while let Some(request) = self.requests.deny_expired(now) {
            match request.user {
                // Its token stays open, since nobody has said no.
                Some(User { agent: true, name, .. }) => {
                    outbox.notify(Topic::AgentUnanswered, &name, &request.invite_id)
                }
                _ => self.invites.count_refusal(&request.invite_id),
            }
            has_denied = true;
        }
        has_denied
    }

    /// `None` is everyone. An invited user is also barred from every invite that is open now.
    pub fn revoke(&mut self, user_id: Option<&str>, close_invite: bool) -> bool {
        let mut changed = false;
        while let Some(index) =
            self.grants.iter().position(|grant| user_id.is_none_or(|id| grant.user_id == id))
        {
            let grant = self.grants.remove(index);
            if !grant.invite_id.is_empty() {
                self.invites.bar(&grant.user_id);
            }
            self.close_invites(&|invite| invite.id == grant.invite_id && (close_invite || invite.agent));
            changed = true;
        }
        changed | (user_id.is_none() && close_invite && self.close_invites(&|_| true))
    }

    /// Closes every invite, and revokes everyone who joined by one.
    pub(super) fn remove_invited(&mut self) {
        self.close_invites(&|_| true);
        self.remove_grants(&|grant| !grant.invite_id.is_empty());
    }

    /// Also drops the requests that name them, and the grants of agents. Returns whether any closed.
    pub fn close_invites(&mut self, which: &dyn Fn(&Invite) -> bool) -> bool {
        let mut has_closed = false;
        while let Some(invite) = self.invites.remove_first(which) {
            self.requests.drop_by_invite(&invite.id);
            self.remove_grants(&|grant| invite.agent && grant.invite_id == invite.id);
            has_closed = true;
        }
        has_closed
    }

    pub(super) fn recount_invites(&mut self) -> bool {
        self.invites.recount(&self.grants)
    }

    /// Gives them `wanted`, or else makes them an observer. The driver `replace` makes way if that frees the seat.
    fn assign(
        &mut self,
        user: &Option<User>,
        invite_id: &str,
        wanted: Role,
        replace: &str,
        policy: &Policy,
    ) -> Driving {
        if wanted == Role::Driver && self.driving(user, invite_id, policy) == Driving::Taken {
            self.write_role(replace, Role::Observer);
        }
        let driving = self.driving(user, invite_id, policy);
        self.write_role(id_of(user), if driving == Driving::Free { wanted } else { Role::Observer });
        driving
    }

    fn write_role(&mut self, user_id: &str, role: Role) {
        if let Some(grant) = self.grants.iter_mut().find(|grant| grant.user_id == user_id) {
            grant.set_role(role);
        }
    }

    fn remove_grants(&mut self, which: &dyn Fn(&Grant) -> bool) {
        self.grants.retain(|grant| !which(grant));
    }

    fn invites_to_drive(&self, invite_id: &str) -> bool {
        self.invites.get(invite_id).is_some_and(|invite| invite.role() == Role::Driver)
    }

    fn seat_of(&self, user_id: &str) -> Option<&Seat> {
        self.seats().iter().find(|seat| id_of(&seat.user) == user_id)
    }
}
