//! How people get into a room, and their roles: by the operator's word, by the policy, or as remembered.

use tabwire_proto::link::{AttachRequest, Invite, Role, Roster, User, Via};
use tabwire_rules::Millis;

use super::{
    Room,
    people::Driving,
    remembered::{RememberedMember, is_members_own},
    requests::Request,
};
use crate::{notice::Topic, outbox::Outbox, person::id_of};

impl Room {
    pub fn sync_roster(&mut self, roster: Roster, outbox: &mut Outbox, now: Millis) -> bool {
        self.remembered.sync(&roster, &mut self.people, outbox) | self.people.sync(roster, &self.policy, now)
    }

    pub fn approve(&mut self, request_id: &str, role: Role, replace: &str, outbox: &mut Outbox) -> bool {
        let Some(request) = self.people.requests.answer(&|request| request.frame.id == request_id) else {
            return false;
        };
        let driving = self.people.admit(&request, role, replace, &self.policy);
        self.following.restart();
        self.following.exempt(id_of(&request.user));
        has_role(&request.user, role, driving, outbox);
        true
    }

    pub fn set_role(&mut self, user_id: &str, role: Role, replace: &str, outbox: &mut Outbox) -> bool {
        let driving = self.people.set_role(user_id, role, replace, &self.policy);
        driving.is_some_and(|driving| has_role(&self.people.user(user_id), role, driving, outbox))
    }

    pub fn add_invite(&mut self, invite: Invite) {
        self.people.invites.add(invite);
        self.following.restart();
    }

    pub fn can_remember(&self, request: &AttachRequest) -> bool {
        self.remembered.may_grow && self.account_hold.is_none() && is_members_own(request)
    }

    pub fn set_remembered(&mut self, members: Vec<RememberedMember>, may_grow: bool) -> bool {
        self.remembered.may_grow = may_grow;
        let changed = members != self.remembered.members();
        if changed {
            self.remembered.replace(members, &mut self.people, &self.policy);
        }
        changed
    }

    /// `None` is everyone. It also forgets them.
    pub fn revoke(&mut self, user_id: Option<&str>, close_invite: bool, outbox: &mut Outbox) -> bool {
        self.people.revoke(user_id, close_invite) | self.remembered.forget(user_id, &mut self.people, outbox)
    }

    /// Admits the members who are remembered, or whom the policy lets in. Returns whether there were any.
    pub(super) fn answer_members(&mut self) -> bool {
        let is_held = self.is_held();
        let Self { people, remembered, following, policy, .. } = self;
        let listed = |request: &AttachRequest| {
            remembered.get(id_of(&request.user)).filter(|_| is_members_own(request)).map(|member| member.role)
        };
        let role_for = |request: &AttachRequest| match listed(request) {
            Some(_) if is_held => Role::Unspecified,
            Some(role) => role,
            None if policy.auto_approve_observers && is_members_own(request) => Role::Observer,
            None => Role::Unspecified,
        };
        let is_made_up =
            |Request { frame, .. }: &Request| frame.via() == Via::Remembered && listed(frame).is_none();
        while people.requests.deny(&is_made_up).is_some() {}

        let mut has_admitted = false;
        while let Some(request) =
            people.requests.answer(&|request| role_for(&request.frame) != Role::Unspecified)
        {
            people.admit(&request, role_for(&request), "", policy);
            if listed(&request).is_none() {
                following.restart();
            }
            has_admitted = true;
        }
        has_admitted
    }
}

/// Whether they got the role that was wanted. If not, the operator is told why.
fn has_role(user: &Option<User>, wanted: Role, driving: Driving, outbox: &mut Outbox) -> bool {
    let topic = match (wanted, driving) {
        (Role::Driver, Driving::Taken) => Topic::SeatTaken,
        (Role::Driver, Driving::Forbidden) => Topic::MayNotDrive,
        _ => return true,
    };
    outbox.notify(topic, user.as_ref().map_or("", |user| &user.name), id_of(user));
    false
}
