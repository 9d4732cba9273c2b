//! The members whom the operator always allows on this site. The browser keeps the list, and the shell hands it in.

use tabwire_proto::link::{self, AttachRequest, Policy, Role, Roster};

use super::people::People;
use crate::outbox::{Effect, MemberEvent, Outbox};

#[derive(Clone, PartialEq)]
pub struct RememberedMember {
    pub entry: link::Remembered,
    /// The most that they are given.
    pub role: Role,
}

/// The relay can shorten the list, and never add to it.
#[derive(Default)]
pub struct Remembered {
    members: Vec<RememberedMember>,
    /// Those who have left the list, until the relay has forgotten them too.
    ended: Vec<link::Remembered>,
    /// Whether the operator may add to the list on this page.
    pub may_grow: bool,
}

impl Remembered {
    /// They get no role until the shell has confirmed them, since another tab may have forgotten them.
    pub fn restore(saved: Vec<link::Remembered>) -> Self {
        let mut restored = Self::default();
        for entry in saved {
            if entry.is_ended {
                restored.ended.push(entry);
            } else {
                restored.members.push(RememberedMember { entry, role: Role::Unspecified });
            }
        }
        restored
    }

    pub fn members(&self) -> &[RememberedMember] {
        &self.members
    }

    pub fn contains(&self, user_id: &str) -> bool {
        self.get(user_id).is_some()
    }

    pub fn get(&self, user_id: &str) -> Option<&RememberedMember> {
        self.members.iter().find(|member| member.entry.user_id == user_id)
    }

    /// As the relay is told them, with at most one for each user.
    pub fn entries(&self) -> Vec<link::Remembered> {
        let mut entries = Vec::new();
        for member in &self.members {
            entries.push(member.entry.clone());
        }
        for ended in self.ended.iter().filter(|ended| !self.contains(&ended.user_id)) {
            entries.push(ended.clone());
        }
        entries
    }

    /// Whoever has left the list loses their grant, and whoever is no longer a driver in it stops driving.
    pub(super) fn replace(&mut self, members: Vec<RememberedMember>, people: &mut People, policy: &Policy) {
        for before in std::mem::replace(&mut self.members, members) {
            match self.get(&before.entry.user_id).map(|member| member.role) {
                None => self.end(before.entry, people),
                Some(Role::Observer) if before.role != Role::Observer => {
                    people.set_role(&before.entry.user_id, Role::Observer, "", policy);
                }
                Some(_) => {}
            }
        }
    }

    /// `None` is everyone. Returns whether anyone was remembered.
    pub fn forget(&mut self, user_id: Option<&str>, people: &mut People, outbox: &mut Outbox) -> bool {
        let mut has_forgotten = false;
        let is_meant = |member: &RememberedMember| user_id.is_none_or(|id| id == member.entry.user_id);
        while let Some(index) = self.members.iter().position(is_meant) {
            let entry = self.members.remove(index).entry;
            outbox.push(Effect::Remembered(entry.user_id.clone(), MemberEvent::Forgotten));
            self.end(entry, people);
            has_forgotten = true;
        }
        has_forgotten
    }

    /// Takes what the relay has stored and forgotten. Returns whether the entries have changed.
    pub(super) fn sync(&mut self, roster: &Roster, people: &mut People, outbox: &mut Outbox) -> bool {
        let mut changed = false;
        for RememberedMember { entry, .. } in &mut self.members {
            if entry.is_new && roster.remembered_user_ids.contains(&entry.user_id) {
                entry.is_new = false;
                outbox.push(Effect::Remembered(entry.user_id.clone(), MemberEvent::Stored));
                changed = true;
            }
        }
        for user_id in &roster.forgotten_user_ids {
            // While a new one is on its way to the relay, a roster can only be speaking of an older one.
            let is_new = self.get(user_id).is_some_and(|member| member.entry.is_new);
            if !is_new || people.grant(user_id).is_none() {
                changed |= self.forget(Some(user_id), people, outbox);
            }
            changed |= self.drop_ended(user_id);
        }
        changed
    }

    fn end(&mut self, entry: link::Remembered, people: &mut People) {
        people.revoke(Some(&entry.user_id), false);
        self.drop_ended(&entry.user_id);
        self.ended.push(link::Remembered { is_new: false, is_ended: true, ..entry });
    }

    fn drop_ended(&mut self, user_id: &str) -> bool {
        let index = self.ended.iter().position(|ended| ended.user_id == user_id);
        index.map(|index| self.ended.swap_remove(index)).is_some()
    }
}

/// Whether a member asks in their own right. Only such a request is ever granted without the operator or an invite.
pub fn is_members_own(request: &AttachRequest) -> bool {
    request.invite_id.is_empty() && request.user.as_ref().is_some_and(|user| !user.guest && !user.agent)
}
