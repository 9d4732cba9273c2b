//! Remembered grants, as the browser and the room service keep them, and what must be true of them.

use std::collections::BTreeMap;

use tabwire_adapter_core::{MemberEvent, RememberedMember};
use tabwire_ids::UserId;
use tabwire_proto::link::{self, AttachRequest, Role, Roster, Seat, Via, relay_frame};
use tabwire_room_core::{Lookup, RememberedGrant};

use crate::{seating::USERS, world::World};

/// The room service's table, by digest. `None` is a grant that has been forgotten for good.
#[derive(Default)]
pub struct Digests(BTreeMap<String, Option<link::User>>);

impl Digests {
    /// With a user, it is stored first.
    pub fn look_up(&mut self, grant: &RememberedGrant, user: Option<link::User>) -> Lookup {
        if user.is_some() {
            self.0.entry(grant.digest.clone()).or_insert(user);
        }
        self.0.get(&grant.digest).cloned().flatten().map_or(Lookup::Unknown, Lookup::Stored)
    }

    pub fn forget(&mut self, grant: &RememberedGrant) {
        self.0.insert(grant.digest.clone(), None);
    }
}

impl World {
    /// The operator has just approved this user, and always allows them.
    pub fn remember(&mut self, user_id: String, role: Role) {
        self.serial += 1;
        let secret = format!("{:032}", self.serial);
        let entry = link::Remembered { user_id: user_id.clone(), secret, is_new: true, is_ended: false };
        self.browser.insert(user_id.clone(), RememberedMember { entry, role });
        self.model.seating.remembered.insert(user_id);
        self.share_remembered();
    }

    /// In the browser's storage, which the tab has yet to read.
    pub fn forget(&mut self, user_id: &str) -> Option<()> {
        self.browser.remove(user_id)?;
        self.model.seating.forgotten(user_id);
        Some(())
    }

    pub fn share_remembered(&mut self) {
        let members = self.browser.values().cloned().collect();
        self.in_tab(|tab| tab.set_remembered(members, true));
    }

    pub fn handle_member_event(&mut self, user_id: &str, event: MemberEvent) {
        match event {
            MemberEvent::Stored => self.browser.get_mut(user_id).expect("a member").entry.is_new = false,
            MemberEvent::Used => assert!(self.browser.contains_key(user_id), "{user_id} was forgotten"),
            MemberEvent::Forgotten => _ = self.forget(user_id),
        }
    }

    /// Once all is calm, whoever the browser remembers is in, and whoever has detached is forgotten.
    pub fn probe_remembered(&mut self) {
        for (user_id, member) in &self.browser {
            assert!(
                member.entry.is_new || self.room.view().is_attached(&UserId::new(user_id)),
                "{user_id} is not in"
            );
            assert!(
                !self.detached_secrets.contains(&member.entry.secret),
                "{user_id} is back after detaching"
            );
        }
    }

    /// The relay claims that everyone is a remembered member, and then that they drive.
    pub fn probe_with_lies(&mut self) {
        let user = |id: &str| Some(link::User { id: id.into(), ..link::User::default() });
        let request = |id| AttachRequest {
            id: format!("lie_{id}"),
            user: user(id),
            via: Via::Remembered.into(),
            ttl_ms: 60_000,
            ..AttachRequest::default()
        };
        let seat = |id| Seat { user: user(id), role: Role::Driver.into(), clients: Vec::new() };
        let remembered_user_ids = USERS.map(String::from).into();
        let was_held =
            self.tab.snapshot().held().is_some_and(|cause| cause != "moved") && !self.browser.is_empty();
        for roster in [
            Roster { requests: USERS.map(request).into(), remembered_user_ids, ..Roster::default() },
            Roster { seats: USERS.map(seat).into(), ..Roster::default() },
        ] {
            self.receive(relay_frame::Kind::Roster(roster));
        }
        for (_, grant) in
            self.tab.snapshot().roster().filter(|(_, grant)| grant.request_id.starts_with("lie"))
        {
            let listed = self.browser.get(&grant.user_id).map(|member| member.role);
            assert!(!was_held && listed >= Some(grant.role()), "{grant:?} came of a lie");
        }
    }
}
