//! Who is attached, and in which role.

use std::collections::{BTreeMap, HashMap};

use tabwire_proto::link::{self, Client, Grant, Policy, Role};
use tabwire_rules::{Millis, highest_role};

use super::{
    Revision,
    stored::{Attachment, Request},
};

const MAX_CLIENTS: usize = 8;

#[derive(Default)]
pub struct Roster {
    /// In order of arrival.
    seats: Vec<Seat>,
    /// The roles that the audit log has been told of, by user.
    recorded: Box<[(String, Role)]>,
}

struct Seat {
    attachment: Attachment,
    clients: Vec<Client>,
    /// The value of `last_used` that is on its way to the database.
    stored_use: Millis,
    /// The approved request, and the revision that must be stored before the seat counts.
    joining: Option<Box<(Request, Revision)>>,
    /// The role that the tab last heard of.
    told: Role,
}

/// What a use of a seat changed.
pub struct Use {
    pub new_client: bool,
    pub worth_storing: bool,
}

impl Seat {
    fn new(attachment: Attachment) -> Self {
        Self {
            stored_use: attachment.last_used,
            attachment,
            clients: Vec::new(),
            joining: None,
            told: Role::Unspecified,
        }
    }

    fn is(&self, user_id: &str) -> bool {
        self.attachment.user.id == user_id
    }
}

impl Roster {
    pub fn restore(attachments: Vec<Attachment>) -> Self {
        let mut roster = Self { seats: attachments.into_iter().map(Seat::new).collect(), ..Self::default() };
        roster.take_changes();
        roster
    }

    /// Each user whose role is not what it was at the last call, with the old role and the new.
    pub fn take_changes(&mut self) -> Vec<(String, Role, Role)> {
        let seated = self.seats.iter().filter(|seat| seat.joining.is_none());
        let now = seated.map(|seat| (seat.attachment.user.id.clone(), seat.attachment.role())).collect();
        let mut before = BTreeMap::from_iter(std::mem::replace(&mut self.recorded, now));
        let changed = |&(ref id, role): &(String, Role)| {
            Some(before.remove(id).unwrap_or_default())
                .filter(|&old| old != role)
                .map(|old| (id.clone(), old, role))
        };
        let mut changes: Vec<_> = self.recorded.iter().filter_map(changed).collect();
        changes.extend(before.into_iter().map(|(id, role)| (id, role, Role::Unspecified)));
        changes
    }

    /// With those who are still joining.
    pub fn iter(&self) -> impl Iterator<Item = &Attachment> {
        self.seats.iter().map(|seat| &seat.attachment)
    }

    pub fn len(&self) -> usize {
        self.seats.len()
    }

    pub fn is_empty(&self) -> bool {
        self.seats.is_empty()
    }

    pub fn attachment(&self, user_id: &str) -> Option<&Attachment> {
        self.seats.iter().find(|seat| seat.is(user_id) && seat.joining.is_none()).map(|seat| &seat.attachment)
    }

    /// `Unspecified` for someone who is not attached.
    pub fn role(&self, user_id: &str) -> Role {
        self.attachment(user_id).map_or(Role::Unspecified, Attachment::role)
    }

    pub fn is_watcher(&self, user_id: &str) -> bool {
        self.attachment(user_id).is_some_and(|seat| seat.role() == Role::Observer && seat.pass.is_some())
    }

    pub fn is_uninvited_driver(&self, user_id: &str) -> bool {
        self.attachment(user_id).is_some_and(|seat| seat.role() == Role::Driver && seat.pass.is_none())
    }

    pub fn is_joining(&self, user_id: &str) -> bool {
        self.seats.iter().any(|seat| seat.is(user_id) && seat.joining.is_some())
    }

    pub fn is_told(&self, user_id: &str) -> bool {
        self.seats
            .iter()
            .find(|seat| seat.is(user_id))
            .is_none_or(|seat| seat.joining.is_some() || seat.told == seat.attachment.role())
    }

    /// Seats an approved request as an observer. [`Roster::follow`] then gives it its role.
    pub fn join(&mut self, request: Request, revision: Revision, now: Millis) {
        // An observer who was invited to control keeps their seat.
        if let Some(seat) = self.seats.iter_mut().find(|seat| seat.is(&request.user.id)) {
            (seat.attachment.pass, seat.attachment.wants_another) = (request.pass, false);
            return;
        }
        let seat = Seat::new(Attachment {
            user: request.user.clone(),
            role: Role::Observer.into(),
            last_used: now,
            position: self.seats.last().map_or(0, |last| last.attachment.position + 1),
            pass: request.pass.clone(),
            wants_another: false,
        });
        let clients = request.client.iter().cloned().collect();
        // Most rooms have one seat for good.
        self.seats.reserve_exact(1);
        self.seats.push(Seat { clients, joining: Some(Box::new((request, revision))), ..seat });
    }

    /// True if the user has a seat, and this is news.
    pub fn set_wants_another(&mut self, user_id: &str, wants: bool) -> bool {
        let seat = self.seats.iter_mut().find(|seat| seat.is(user_id));
        seat.is_some_and(|seat| std::mem::replace(&mut seat.attachment.wants_another, wants) != wants)
    }

    /// True if anyone got in.
    pub fn admit_stored(&mut self, committed: Revision) -> bool {
        self.seats
            .iter_mut()
            .filter_map(|seat| seat.joining.take_if(|joining| joining.1 <= committed))
            .count()
            > 0
    }

    /// Keeps the seats that the tab grants, in the roles that it grants. True if anything changed.
    pub fn follow(&mut self, grants: &[Grant], policy: &Policy) -> bool {
        let grants: HashMap<_, _> = grants.iter().map(|grant| (&*grant.user_id, grant.role())).collect();
        let granted = |seat: &Seat| grants.get(&*seat.attachment.user.id).copied().unwrap_or_default();
        let mut changed = self.seats.extract_if(.., |seat| granted(seat) == Role::Unspecified).count() > 0;

        // Those who drive already keep the wheel ahead of anyone new.
        let (driving, others): (Vec<_>, Vec<_>) =
            self.seats.iter_mut().partition(|seat| seat.attachment.role() == Role::Driver);
        let mut drivers = 0;
        for seat in driving.into_iter().chain(others) {
            let role = tabwire_rules::seat(
                policy,
                granted(seat).min(highest_role(policy, &seat.attachment.user)),
                drivers,
            );
            drivers += usize::from(role == Role::Driver);
            changed |= seat.attachment.role() != role;
            seat.attachment.set_role(role);
        }
        changed
    }

    /// True if a seat ended.
    pub fn remove(&mut self, which: impl Fn(&Attachment) -> bool) -> bool {
        self.seats.extract_if(.., |seat| which(&seat.attachment)).count() > 0
    }

    pub fn note_use(
        &mut self,
        user_id: &str,
        client: Option<&Client>,
        now: Millis,
        idle_ms: Millis,
    ) -> Option<Use> {
        let seat = self.seats.iter_mut().find(|seat| seat.is(user_id) && seat.joining.is_none())?;
        seat.attachment.last_used = now;
        // Storing every use would put SQL on the way of a read. A crash may now end a seat 2% early.
        let worth_storing = now >= seat.stored_use + idle_ms / 50;
        if worth_storing {
            seat.stored_use = now;
        }
        let new_client = client.filter(|client| !seat.clients.contains(client));
        if let Some(client) = new_client {
            seat.clients.truncate(MAX_CLIENTS - 1);
            seat.clients.insert(0, client.clone());
        }
        Some(Use { new_client: new_client.is_some(), worth_storing })
    }

    /// With the last use that was worth storing, so that a commit writes only the seats that changed.
    pub fn to_stored(&self) -> Vec<Attachment> {
        self.seats
            .iter()
            .map(|seat| Attachment { last_used: seat.stored_use, ..seat.attachment.clone() })
            .collect()
    }

    pub fn next_deadline(&self, idle_ms: Millis) -> Option<Millis> {
        self.iter().map(|seat| seat.last_used + idle_ms).min()
    }

    /// The seats and requests, for the tab.
    pub fn tell(&mut self, waiting: &[Request], now: Millis) -> link::Roster {
        let mut roster = link::Roster::default();
        for Seat { attachment, clients, joining, told, .. } in &mut self.seats {
            if let Some(joining) = joining {
                roster.requests.push(joining.0.to_frame(now));
            } else {
                *told = attachment.role();
                roster.seats.push(link::Seat {
                    user: Some(attachment.user.clone()),
                    role: attachment.role,
                    clients: clients.clone(),
                });
            }
        }
        roster.requests.extend(waiting.iter().map(|request| request.to_frame(now)));
        roster
    }
}
