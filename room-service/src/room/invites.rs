//! The invites and agent tokens that the tab has minted, and the seats that they lead to.

use tabwire_proto::{
    audit::{Kind, Record},
    link::{self, Reason, Refusal, Role, User, Via},
    room::Caller,
};
use tabwire_rules::{MAX_INVITE_MS, MAX_INVITES, Millis, allows_invite, cut, role_name};

use super::{
    Effect, Revision, Room, plain_text,
    stored::{Invite, Pass},
};

const MAX_LABEL_CHARS: usize = 60;
const MAX_BARRED: usize = 1_000;
const SEATS_KEPT_FOR_MEMBERS: usize = 2;
const DIGEST_CHARS: usize = 64;

/// Each with the revision that stores it.
#[derive(Default)]
pub struct Invites(Vec<(Invite, Revision)>);

impl Invite {
    pub fn is_live(&self, now: Millis) -> bool {
        now < self.terms.expires_at_ms && (self.terms.agent || self.terms.used < self.terms.uses)
    }

    /// Named after its digest, since a page chooses an invite's id, and could choose another page's.
    pub fn agent(&self) -> Option<User> {
        let name = if self.terms.label.is_empty() { "Agent".into() } else { self.terms.label.clone() };
        self.terms.agent.then(|| User {
            id: format!("agent_{:.20}", self.terms.digest),
            name,
            guest: true,
            agent: true,
        })
    }
}

impl Invites {
    pub fn restore(invites: Vec<Invite>) -> Self {
        Self(invites.into_iter().map(|invite| (invite, 0)).collect())
    }

    pub fn iter(&self) -> impl Iterator<Item = &Invite> {
        self.0.iter().map(|(invite, _)| invite)
    }

    pub fn stored_ids(&self, committed: Revision) -> Vec<String> {
        self.0
            .iter()
            .filter(|(_, needed)| *needed <= committed)
            .map(|(invite, _)| invite.terms.id.clone())
            .collect()
    }

    pub fn next_deadline(&self) -> Option<Millis> {
        self.iter().map(|invite| invite.terms.expires_at_ms).min()
    }

    fn has_room_for(&self, new: &link::Invite) -> bool {
        let is_twin = |invite: &Invite| invite.terms.id == new.id || invite.terms.digest == new.digest;
        !self.iter().any(is_twin)
            && self.iter().filter(|invite| invite.terms.agent == new.agent).count() < MAX_INVITES
    }
}

impl Room {
    /// Asks the tab, which needs no operator for a watching seat. [`Room::pairing_outcome`] has the answer.
    pub fn redeem_invite(&mut self, digest: &str, caller: &Caller) -> Result<(), Refusal> {
        let is_theirs = |invite: &&Invite| {
            let holder = caller.user.as_ref().filter(|user| user.agent).map(|user| user.id.clone());
            invite.terms.digest == digest && invite.agent().map(|agent| agent.id) == holder
        };
        let invite = self.invites.iter().find(is_theirs).cloned();
        let offered = invite.as_ref().map_or(Role::Observer, |invite| invite.terms.role());
        if self.is_waiting(caller) {
            return Ok(());
        }
        if self.note_use(caller) && self.roster.role(caller.user_id()) >= offered {
            // An invite that has closed may be the very one by which they were denied.
            if invite.is_some() {
                self.keep_seat(caller);
            }
            return Ok(());
        }
        let Invite { terms, sponsor, .. } = invite.ok_or(Reason::InviteInvalid)?;
        let promised =
            self.pairing.requests().iter().filter(|request| request.invite_id() == terms.id).count();
        if terms.barred.iter().any(|id| id == caller.user_id())
            || !terms.agent && terms.used as usize + promised >= terms.uses as usize
        {
            return Err(Reason::InviteInvalid.into());
        }
        if let Some(reason) = self.absence() {
            return Err(reason.into());
        }
        self.ask(
            caller,
            Via::Invite,
            Some(Pass { watching: terms.role() == Role::Observer, invite_id: terms.id, sponsor }),
        )
    }

    /// Those who wait count too, so that every request that the tab sees can be granted.
    pub(super) fn check_seat_for(&self, user: &User, pass: Option<&Pass>) -> Result<(), Refusal> {
        let is_watching = |pass: Option<&Pass>| pass.is_some_and(|pass| pass.watching);
        let seated = self.roster.iter().map(|seat| (&seat.user, seat.pass.as_ref()));
        let all = seated
            .chain(self.pairing.requests().iter().map(|request| (&request.user, request.pass.as_ref())));
        let rivals: Vec<_> = all
            .filter(|(other, its)| !other.agent && is_watching(*its) == is_watching(pass))
            .map(|(other, _)| other)
            .collect();
        let watchers = self
            .time_box
            .as_ref()
            .map_or(self.limits.watchers, |time_box| self.limits.watchers.min(time_box.watchers))
            as usize;
        let too_many_guests = user.guest
            && rivals.iter().filter(|other| other.guest).count() + SEATS_KEPT_FOR_MEMBERS
                >= self.limits.users;
        match is_watching(pass) {
            true if !user.agent && rivals.len() >= watchers => {
                Err(Refusal::at_limit(Reason::NoWatchingSeat, watchers))
            }
            false if too_many_guests || rivals.len() >= self.limits.users => {
                Err(Refusal::at_limit(Reason::RoomFull, self.limits.users))
            }
            _ => Ok(()),
        }
    }

    /// Takes in the tab's list. `tab_now` is its clock.
    pub(super) fn follow_invites(&mut self, listed: Vec<link::Invite>, tab_now: Millis) {
        self.close_invites(|invite| listed.iter().all(|terms| terms.id != invite.terms.id));
        for mut terms in listed {
            terms.barred.truncate(MAX_BARRED);
            for id in &mut terms.barred {
                cut(id, 255);
            }
            if let Some((Invite { terms: known, .. }, _)) =
                self.invites.0.iter_mut().find(|(known, _)| known.terms.id == terms.id)
            {
                if (known.used, &known.barred) != (terms.used, &terms.barred) {
                    (known.used, known.barred) = (terms.used, terms.barred);
                    self.revisions.touch();
                }
            } else if !terms.acknowledged {
                terms.expires_at_ms =
                    self.now + terms.expires_at_ms.saturating_sub(tab_now).min(MAX_INVITE_MS);
                self.add_invite(terms);
            }
        }
    }

    fn add_invite(&mut self, mut terms: link::Invite) {
        let is_sound = super::is_plain_id(&terms.id)
            && terms.digest.len() == DIGEST_CHARS
            && terms.digest.bytes().all(|byte| byte.is_ascii_hexdigit());
        let is_allowed = is_sound && allows_invite(&self.policy, &terms) && self.invites.has_room_for(&terms);
        let Some(sponsor) = self.sponsor().filter(|_| is_allowed).map(str::to_owned) else { return };
        terms.label = plain_text(&terms.label, MAX_LABEL_CHARS);
        let record = self.event(
            Kind::Grant,
            if terms.agent { "agent_token_made" } else { "invite_made" },
            sponsor.clone(),
            "",
        );
        self.effects.push(Effect::Audit(Record {
            role: role_name(terms.role()).into(),
            detail: terms.id.clone(),
            ..record
        }));
        self.invites.0.push((Invite { terms, sponsor, made_at: self.now }, self.revisions.touch()));
    }

    /// Without a member who answers for them, any script could use the tenant to invite strangers.
    pub(super) fn sponsor(&self) -> Option<&str> {
        let member = || self.roster.iter().find(|seat| !seat.user.guest).map(|seat| &*seat.user.id);
        Some(&*self.user_id).filter(|id| !id.is_empty()).or_else(member)
    }

    /// Those who wait on them are turned away, and an agent loses its seat. Other guests stay.
    pub(super) fn close_invites(&mut self, which: impl Fn(&Invite) -> bool) {
        for (invite, _) in self.invites.0.extract_if(.., |(invite, _)| which(invite)).collect::<Vec<_>>() {
            self.pairing.withdraw_requests(|request| request.invite_id() == invite.terms.id);
            if let Some(agent) = invite.agent() {
                self.expel("agent_token_ended", "", |user_id, _| user_id == agent.id);
            }
            let record = self.event(Kind::Revocation, "invite_closed", invite.sponsor, "");
            self.effects.push(Effect::Audit(Record { detail: invite.terms.id, ..record }));
            self.people_changed();
        }
    }
}
