//! How people join a room, and how they leave it.

mod code;
mod request;
mod seats;

use std::collections::HashMap;

use tabwire_ids::{RequestId, UserId};
use tabwire_proto::link::{self, Grant, Reason, Refusal, Role, Via, relay_frame};
use tabwire_rules::Millis;

pub use self::code::{CODE_TTL_MS, code_digest};
use self::{
    code::PairingCode,
    request::{Invitation, JoinRequest},
    seats::Seats,
};
use crate::{
    context::Context,
    page::Page,
    revisions::Revision,
    sharing::{Invite, Sharing},
    snapshot::{self, REQUEST_TTL_MS},
    user::{Caller, User},
};

const SEATS_KEPT_FOR_MEMBERS: usize = 2;

/// What someone shows to ask for a seat.
#[derive(Clone, Copy)]
pub enum Credential<'a> {
    /// The pairing code, as they typed it.
    Code(&'a str),
    /// The digest of an invite's secret, or of an agent token.
    Invite(&'a str),
    /// They are the user whom the page's token names.
    PageToken,
}

/// A seat needs both a request that the room accepted and a grant from the tab. A user has at most one
/// request, and requests count against the limits on seats, so that the tab can grant any that it sees.
#[derive(Default)]
pub struct Members {
    pub seats: Seats,
    requests: Vec<JoinRequest>,
    /// As the tab last sent them.
    grants: HashMap<UserId, Role>,
    code: Option<PairingCode>,
}

impl Members {
    pub fn restore(seats: Vec<snapshot::Seat>, requests: Vec<snapshot::JoinRequest>) -> Self {
        let requests = requests.into_iter().map(JoinRequest::restore).collect();
        Self { seats: Seats::restore(seats), requests, ..Self::default() }
    }

    pub fn requests(&self) -> &[JoinRequest] {
        &self.requests
    }

    /// `None` for someone who is not attached.
    pub fn role(&self, user: &UserId) -> Option<Role> {
        self.seats.get(user).map(|seat| seat.role)
    }

    pub fn is_waiting(&self, user: &UserId) -> bool {
        self.requests.iter().any(|request| request.caller.id() == user)
            || self.seats.all().iter().any(|seat| seat.user.id == *user && seat.is_joining())
    }

    /// Those with a seat who are not guests.
    pub fn tenant_members(&self) -> impl Iterator<Item = &UserId> {
        self.seats.all().iter().filter(|seat| !seat.user.profile.guest).map(|seat| &seat.user.id)
    }

    /// The member who is accountable for new invites and for the session.
    pub fn sponsor<'a>(&'a self, page: &'a Page) -> Option<&'a UserId> {
        page.user().or_else(|| self.tenant_members().next())
    }

    pub fn to_frame(&self, now: Millis) -> link::Roster {
        let mut roster = self.seats.to_frame(now);
        roster.requests.extend(self.requests.iter().map(|request| request.to_frame(now)));
        roster
    }

    pub fn deadlines(&self, idle_ms: Millis) -> impl Iterator<Item = Millis> {
        let seats = self.seats.all().iter().map(move |seat| seat.last_used + idle_ms);
        let requests = self.requests.iter().map(|request| request.expires_at);
        seats.chain(requests).chain(self.code.as_ref().map(PairingCode::expires_at))
    }

    pub fn expire(&mut self, cx: &mut Context) {
        let now = cx.now;
        self.code.take_if(|code| now >= code.expires_at());
        cx.changes.access |= self.remove_requests(|request| now >= request.expires_at);
        if self.seats.remove(|seat| now >= seat.last_used + cx.limits.attachment_idle_ms) {
            cx.store_access_change();
            self.seats.audit_changes("idled_out", None, cx);
        }
    }

    pub fn ensure_code(&mut self, page: &Page, cx: &mut Context) {
        if self.code.is_none() && page.link().is_awake() {
            self.code = Some(PairingCode::publish(cx));
        }
    }

    pub fn handle_code_published(&mut self, digest: &str, page: &Page, cx: &mut Context) {
        if let Some(frame) = self.code.as_mut().and_then(|code| code.handle_published(digest, cx.now)) {
            page.send(relay_frame::Kind::PairingCode(frame), cx);
        }
    }

    pub fn withdraw_code(&mut self) {
        self.code = None;
    }

    /// `repeat` says that an earlier try may have used the code up.
    pub fn request_seat(
        &mut self,
        caller: &Caller,
        credential: Credential,
        repeat: bool,
        page: &Page,
        sharing: &Sharing,
        cx: &mut Context,
    ) -> Result<(), Refusal> {
        match credential {
            Credential::Invite(digest) => self.redeem_invite(caller, digest, page, sharing, cx),
            _ if repeat && self.is_waiting(caller.id()) => Ok(()),
            Credential::PageToken if page.user() == Some(caller.id()) && !page.link().is_gone() => {
                self.request_own_seat(caller, Via::PageToken, sharing, cx)
            }
            Credential::PageToken => Err(Reason::NoOwnPage.into()),
            Credential::Code(typed) => {
                if self.code.take_if(|code| code.matches(typed)).is_some() {
                    self.request_own_seat(caller, Via::Code, sharing, cx)
                } else if repeat && self.role(caller.id()).is_some() {
                    Ok(())
                } else {
                    Err(Reason::CodeInvalid.into())
                }
            }
        }
    }

    /// Asks for a seat that depends on no invite.
    fn request_own_seat(
        &mut self,
        caller: &Caller,
        via: Via,
        sharing: &Sharing,
        cx: &mut Context,
    ) -> Result<(), Refusal> {
        if caller.user.profile.guest {
            return Err(Reason::InviteRequired.into());
        }
        self.seats.record_activity(caller, cx);
        if self.is_waiting(caller.id()) {
            return Ok(());
        }
        if self.seats.get(caller.id()).is_some_and(|seat| seat.invitation.is_none()) {
            // They ask for no more than they have, so an earlier denial is no longer their answer.
            self.seats.set_wants_another(caller.id(), false, cx);
            return Ok(());
        }
        self.add_request(caller, via, None, sharing, cx)
    }

    fn redeem_invite(
        &mut self,
        caller: &Caller,
        digest: &str,
        page: &Page,
        sharing: &Sharing,
        cx: &mut Context,
    ) -> Result<(), Refusal> {
        if self.is_waiting(caller.id()) {
            return Ok(());
        }
        self.seats.record_activity(caller, cx);
        let invite = sharing.invite_for(digest, caller);
        let offered = invite.map_or(Role::Observer, |invite| invite.terms.role());
        if self.role(caller.id()).is_some_and(|role| role >= offered) {
            // An invite that has closed may be the very one by which they were denied.
            if invite.is_some() {
                self.seats.set_wants_another(caller.id(), false, cx);
            }
            return Ok(());
        }
        let Invite { id, terms, sponsor, .. } = invite.ok_or(Reason::InviteInvalid)?;
        let reserved = self.requests.iter().filter(|request| request.invite_id() == Some(id)).count();
        let is_used_up = !terms.agent && terms.used as usize + reserved >= terms.uses as usize;
        if is_used_up || terms.barred.iter().any(|barred| barred == caller.id().as_str()) {
            return Err(Reason::InviteInvalid.into());
        }
        if let Some(reason) = page.link().unreachable(cx.now) {
            return Err(reason.into());
        }
        let invitation = Invitation {
            invite_id: id.clone(),
            sponsor: sponsor.clone(),
            watching: offered == Role::Observer,
        };
        self.add_request(caller, Via::Invite, Some(invitation), sharing, cx)
    }

    fn add_request(
        &mut self,
        caller: &Caller,
        via: Via,
        invitation: Option<Invitation>,
        sharing: &Sharing,
        cx: &mut Context,
    ) -> Result<(), Refusal> {
        self.check_capacity(&caller.user, is_watching(&invitation), sharing, cx)?;
        let id = RequestId::new(cx.random_id("req_", 12));
        let expires_at = cx.now + REQUEST_TTL_MS;
        self.requests.push(JoinRequest { id, caller: caller.clone(), via, invitation, expires_at });
        self.seats.set_wants_another(caller.id(), true, cx);
        cx.store_access_change();
        Ok(())
    }

    /// Watchers and users have separate limits. Agents count against neither.
    fn check_capacity(
        &self,
        user: &User,
        watching: bool,
        sharing: &Sharing,
        cx: &Context,
    ) -> Result<(), Refusal> {
        let seated = self.seats.all().iter().map(|seat| (&seat.user, &seat.invitation));
        let waiting = self.requests.iter().map(|request| (&request.caller.user, &request.invitation));
        let others = seated
            .chain(waiting)
            .filter(|(other, invitation)| !other.profile.agent && is_watching(invitation) == watching);
        let limits = cx.limits;
        if watching {
            let limit =
                sharing.session().map_or(limits.watchers, |session| session.watchers.min(limits.watchers));
            if !user.profile.agent && others.count() >= limit as usize {
                return Err(Refusal::at_limit(Reason::NoWatchingSeat, limit as usize));
            }
        } else {
            let guests = others.clone().filter(|(other, _)| other.profile.guest).count();
            if others.count() >= limits.users
                || user.profile.guest && guests + SEATS_KEPT_FOR_MEMBERS >= limits.users
            {
                return Err(Refusal::at_limit(Reason::RoomFull, limits.users));
            }
        }
        Ok(())
    }

    pub fn deny(&mut self, request_id: &str, cx: &mut Context) {
        if self.take_request(request_id).is_some() {
            cx.store_access_change();
        }
    }

    /// Seats the requests that the grants approve, and unseats whoever has no grant.
    pub fn set_grants(&mut self, grants: &[Grant], page: &Page, cx: &mut Context) {
        for grant in grants {
            if let Some(request) = self.take_request(&grant.request_id) {
                self.seats.join(request, cx);
            }
        }
        self.grants =
            grants.iter().filter_map(|grant| Some((UserId::parse(&grant.user_id)?, grant.role()))).collect();
        self.apply_grants(page, cx);
    }

    pub fn apply_grants(&mut self, page: &Page, cx: &mut Context) {
        self.seats.apply_grants(&self.grants, page.policy(), cx);
        cx.changes.access = true;
    }

    /// Ends the seats and requests of those who match. If there were any, returns the revision that holds that.
    pub fn remove(
        &mut self,
        action: &str,
        actor: Option<&UserId>,
        who: impl Fn(&UserId, Option<&Invitation>) -> bool,
        cx: &mut Context,
    ) -> Option<Revision> {
        let had_seat = self.seats.remove(|seat| who(&seat.user.id, seat.invitation.as_ref()));
        let had_request =
            self.remove_requests(|request| who(request.caller.id(), request.invitation.as_ref()));
        if !had_seat && !had_request {
            return None;
        }
        self.seats.audit_changes(action, actor, cx);
        Some(cx.store_access_change())
    }

    /// Requests by these invites are refused, and their agents lose their seats. Other guests stay.
    pub fn handle_invites_closed(&mut self, invites: Vec<Invite>, cx: &mut Context) {
        for invite in invites {
            self.remove_requests(|request| request.invite_id() == Some(&invite.id));
            if let Some(agent) = invite.agent() {
                self.remove("agent_token_ended", None, |user, _| user.as_str() == agent.id, cx);
            }
            invite.audit_closed(cx);
            cx.store_access_change();
        }
    }

    /// Seats stay, so that their users can still see that the page is gone.
    pub fn handle_page_gone(&mut self) {
        self.code = None;
        self.requests = Vec::new();
    }

    fn take_request(&mut self, id: &str) -> Option<JoinRequest> {
        let index = self.requests.iter().position(|request| request.id.as_str() == id)?;
        let request = self.requests.remove(index);
        self.requests.shrink_to_fit();
        Some(request)
    }

    /// True if there were any.
    fn remove_requests(&mut self, which: impl Fn(&JoinRequest) -> bool) -> bool {
        self.requests.extract_if(.., |request| which(request)).count() > 0
    }
}

fn is_watching(invitation: &Option<Invitation>) -> bool {
    invitation.as_ref().is_some_and(|invitation| invitation.watching)
}
