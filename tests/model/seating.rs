//! Who may be in the room, knowing only what the operator did and saw, and who held which link.

use std::collections::{BTreeMap, BTreeSet};

use tabwire_adapter_core::Snapshot;
use tabwire_proto::link::Role;
use tabwire_rules::Millis;

pub type User = &'static str;
pub const USERS: [User; 5] = ["a", "b", "c", "guest1", "guest2"];
pub const MEMBERS: [User; 3] = ["a", "b", "c"];
pub const GUESTS: [User; 2] = ["guest1", "guest2"];

#[derive(Clone, Copy, PartialEq)]
pub enum Standing {
    /// The approval may yet be lost on its way.
    Approved,
    /// The user has been told that they are in, so only the operator, a session's end or they can end that.
    Seated,
    /// Either outcome is right, as when their own detaching may have been lost.
    Unsure,
}

pub struct Grant {
    pub role: Role,
    pub standing: Standing,
    pub is_invited: bool,
    /// The room has been held since, and the operator has not said to go on.
    pub is_held: bool,
    /// The pages on which the operator let them in or said to go on, and those to which their calls led.
    pub pages: BTreeSet<u8>,
}

/// Its id is its place in `invites`.
pub struct Invite {
    role: Role,
    uses: usize,
    expires_at: Millis,
    is_closed: bool,
    is_reusable: bool,
    /// Those who tried it while it was open, and have not been put out since.
    holders: BTreeSet<User>,
    barred: BTreeSet<String>,
    admitted: BTreeSet<String>,
    /// When the room must have put its guests out, even if it hears no more from the tab.
    ends_by: Option<Millis>,
}

pub struct Session {
    length_ms: Millis,
    drivers: usize,
    /// When the operator first saw it, by which time the room had begun to count.
    shown_at: Option<Millis>,
}

#[derive(Default)]
pub struct Seating {
    pub grants: BTreeMap<String, Grant>,
    /// Those who are always allowed, in whatever room and on whatever page.
    pub remembered: BTreeSet<String>,
    /// Which page of the site the tab is on.
    pub page: u8,
    pub invites: Vec<Invite>,
    session: Option<Session>,
    /// A session may have made observers of some drivers.
    pub was_narrowed: bool,
}

impl Seating {
    pub fn invited(&mut self, role: Role, uses: u32, expires_at: Millis) {
        let (holders, barred, admitted) = Default::default();
        let uses = uses as usize;
        let invite = Invite {
            role,
            uses,
            expires_at,
            is_closed: false,
            is_reusable: false,
            holders,
            barred,
            admitted,
            ends_by: None,
        };
        self.invites.push(invite);
    }

    pub fn closed(&mut self, invite: usize) {
        self.invites[invite].is_closed = true;
    }

    pub fn tried(&mut self, invite: usize, user: User, now: Millis) {
        let invite = &mut self.invites[invite];
        if !invite.is_closed && now < invite.expires_at && !invite.barred.contains(user) {
            invite.holders.insert(user);
        }
    }

    pub fn approved(&mut self, user: String, role: Role, is_invited: bool) {
        let holds_one = |invite: &Invite| invite.role == Role::Driver && invite.holders.contains(&*user);
        assert!(!is_invited || self.invites.iter().any(holds_one), "{user} asked by no open invite");
        assert!(is_invited || !GUESTS.contains(&&*user), "{user} asked by a code");
        // Until it is stored, a new owner may still take their seat for an invited one.
        let leaves_an_invite =
            !is_invited && self.invites.iter().any(|invite| invite.holders.contains(&*user));
        let standing = if leaves_an_invite { Standing::Unsure } else { Standing::Approved };
        self.grants
            .insert(user, Grant { role, standing, is_invited, is_held: false, pages: [self.page].into() });
    }

    pub fn forgotten(&mut self, user: &str) {
        self.remembered.remove(user);
        self.grants.remove(user);
    }

    /// Only the remembered are allowed in a new room.
    pub fn room_opened(&mut self) {
        let Self { mut grants, remembered, page, .. } = std::mem::take(self);
        grants.retain(|user, _| remembered.contains(user));
        grants.values_mut().for_each(|grant| grant.standing = Standing::Approved);
        *self = Self { grants, remembered, page, ..Self::default() };
    }

    pub fn go_on(&mut self) {
        for grant in self.grants.values_mut() {
            grant.is_held = false;
            grant.pages.insert(self.page);
        }
    }

    pub fn is_allowed_here(&self, user: User) -> bool {
        self.remembered.contains(user) || self.grants[user].pages.contains(&self.page)
    }

    /// `invite` is the one that the roster showed beside them.
    pub fn revoked(&mut self, user: User, invite: Option<usize>) {
        self.grants.remove(user);
        if let Some(invite) = invite.map(|id| &mut self.invites[id]) {
            invite.holders.remove(user);
            invite.barred.insert(user.into());
        }
    }

    pub fn session_started(&mut self, length_ms: u32, drivers: u32) {
        self.invites.last_mut().expect("its link").is_reusable = true;
        self.session =
            Some(Session { length_ms: length_ms.into(), drivers: drivers as usize, shown_at: None });
        self.was_narrowed |= (drivers as usize) < USERS.len();
    }

    /// The room may have ended it already, or may not hear of this in time.
    pub fn session_extended(&mut self, more_ms: u32) {
        self.session.iter_mut().for_each(|session| session.length_ms += Millis::from(more_ms));
    }

    pub fn session_ended(&mut self) {
        if self.session.take().is_some() {
            self.grants.retain(|_, grant| !grant.is_invited);
            for invite in &mut self.invites {
                (invite.is_closed, invite.holders) = (true, BTreeSet::new());
            }
        }
    }

    /// The tab lets watchers in by itself, so the operator first sees them in the roster.
    pub fn shown(&mut self, snapshot: Snapshot, now: Millis) {
        for (_, shown) in snapshot.roster() {
            let user = shown.user_id.as_str();
            if !shown.invite_id.is_empty() {
                let invite = &mut self.invites[crate::world::number(&shown.invite_id)];
                assert!(invite.holders.contains(user), "{user} is in by an invite that was not open to them");
                // A driver's invite waits for a free seat, and a session's link counts only those who are in.
                if shown.role() >= invite.role {
                    invite.admitted.insert(user.into());
                }
                if invite.is_reusable {
                    let is_in = |user: &String| {
                        snapshot
                            .roster()
                            .any(|(_, it)| it.user_id == *user && it.invite_id == shown.invite_id)
                    };
                    invite.admitted.retain(is_in);
                }
                assert!(invite.admitted.len() <= invite.uses, "an invite let too many in");
                if invite.role == Role::Observer {
                    let watcher = Grant {
                        role: Role::Observer,
                        standing: Standing::Approved,
                        is_invited: true,
                        is_held: false,
                        pages: [self.page].into(),
                    };
                    let grant = self.grants.entry(user.into()).or_insert(watcher);
                    grant.is_invited = true;
                    // An earlier approval as a driver may have been lost.
                    if shown.role() == Role::Observer {
                        grant.role = Role::Observer;
                    }
                }
            }
            let granted = self.grants.get(user).map(|grant| grant.role);
            assert!(granted >= Some(shown.role()), "{user} has more than was granted");
        }
        let Some(session) = &mut self.session else { return };
        let drivers = snapshot.roster().filter(|(_, shown)| shown.role() == Role::Driver).count();
        assert!(drivers <= session.drivers, "more drive than the session allows");
        if snapshot.has_session() {
            let ends_by = *session.shown_at.get_or_insert(now) + session.length_ms;
            let open =
                self.invites.iter_mut().filter(|invite| !invite.holders.is_empty() || !invite.is_closed);
            open.for_each(|invite| invite.ends_by = Some(ends_by));
        }
    }

    /// Whether the room must have put this guest out by its own clock.
    pub fn is_out_of_time(&self, guest: User, now: Millis) -> bool {
        let mut theirs = self.invites.iter().filter(|invite| invite.holders.contains(guest)).peekable();
        theirs.peek().is_some() && theirs.all(|invite| invite.ends_by.is_some_and(|at| now >= at))
    }
}
