//! How people ask for a seat, and whether there is one for them.

use tabwire_proto::link::{Reason, Refusal, Role, Via};

use super::{
    code::CodeUse,
    request::{Invitation, JoinRequest},
    roster::Members,
};
use crate::{
    context::Context,
    page::Page,
    sharing::{Invite, Sharing},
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

/// One person's try to join, with all that it reads and changes.
pub struct Joining<'a> {
    pub members: &'a mut Members,
    pub caller: &'a Caller,
    pub page: &'a Page,
    pub sharing: &'a Sharing,
    pub cx: &'a mut Context,
}

impl Joining<'_> {
    /// `repeat` says that an earlier try may have used the code up, under another owner.
    pub fn request_seat(mut self, credential: Credential, repeat: bool) -> Result<(), Refusal> {
        let user = self.caller.id();
        match credential {
            Credential::Invite(digest) => self.redeem_invite(digest),
            _ if repeat && self.members.is_waiting(user) => Ok(()),
            _ if self.caller.user.profile.guest => Err(Reason::InviteRequired.into()),
            Credential::PageToken if self.page.user() == Some(user) => self.request_own_seat(Via::PageToken),
            Credential::PageToken => Err(Reason::NoOwnPage.into()),
            Credential::Code(typed) => self.redeem_code(typed, repeat),
        }
    }

    /// Asks the tab to grant what it remembers. That takes the place of a request that waits for the operator.
    pub fn request_remembered_seat(mut self, digest: &str) -> Result<(), Refusal> {
        let user = self.caller.id();
        match self.members.requests.iter_mut().find(|request| request.caller.id() == user) {
            Some(request) if request.invitation.is_some() => {}
            Some(request) => {
                request.via = Via::Remembered;
                request.remembered = Some(digest.into());
                self.cx.store_access_change();
            }
            None => {
                let request = JoinRequest::new(self.caller, Via::Remembered, self.cx);
                self.add_request(JoinRequest { remembered: Some(digest.into()), ..request })?;
            }
        }
        Ok(())
    }

    fn redeem_code(&mut self, typed: &str, repeat: bool) -> Result<(), Refusal> {
        let user = self.caller.id();
        let is_seated = self.members.seats.get_any(user).is_some();
        match self.members.codes.redeem(typed, user, self.cx.now) {
            Some(CodeUse::Open) => {
                self.request_own_seat(Via::Code)?;
                let next = if self.members.has_request(user) { CodeUse::Requested } else { CodeUse::Granted };
                self.members.codes.advance(user, CodeUse::Open, next);
                Ok(())
            }
            Some(CodeUse::Requested) => Ok(()),
            Some(CodeUse::Granted) if is_seated => Ok(()),
            None if repeat && is_seated => Ok(()),
            _ => Err(Reason::CodeInvalid.into()),
        }
    }

    /// Asks for a seat that depends on no invite.
    fn request_own_seat(&mut self, via: Via) -> Result<(), Refusal> {
        let user = self.caller.id();
        self.members.seats.record_activity(self.caller, self.cx);
        if self.members.is_waiting(user) {
            return Ok(());
        }
        if self.members.seats.get(user).is_some_and(|seat| seat.invitation.is_none()) {
            // They ask for no more than they have, so an earlier denial is no longer their answer.
            self.members.seats.set_wants_another(user, false, self.cx);
            return Ok(());
        }
        let request = JoinRequest::new(self.caller, via, self.cx);
        self.add_request(request)
    }

    fn redeem_invite(&mut self, digest: &str) -> Result<(), Refusal> {
        let user = self.caller.id();
        if self.members.is_waiting(user) {
            return Ok(());
        }
        self.members.seats.record_activity(self.caller, self.cx);
        let invite = self.sharing.invite_for(digest, self.caller);
        let offered = invite.map_or(Role::Observer, |invite| invite.terms.role());
        if self.members.role(user).is_some_and(|role| role >= offered) {
            // An invite that has closed may be the very one by which they were denied.
            if invite.is_some() {
                self.members.seats.set_wants_another(user, false, self.cx);
            }
            return Ok(());
        }
        let invite = invite.ok_or(Reason::InviteInvalid)?;
        self.check_invite(invite)?;
        let invitation = Invitation {
            invite_id: invite.id.clone(),
            digest: digest.into(),
            sponsor: invite.sponsor.clone(),
            watching: offered == Role::Observer,
        };
        let request = JoinRequest::new(self.caller, Via::Invite, self.cx);
        self.add_request(JoinRequest { invitation: Some(invitation), ..request })
    }

    /// A request that waits reserves a use.
    fn check_invite(&self, Invite { id, terms, .. }: &Invite) -> Result<(), Refusal> {
        let uses = terms.uses as usize;
        let is_by_it = |invitation: Option<&Invitation>| invitation.is_some_and(|it| it.invite_id == *id);
        let seated = self.members.seats.all().iter().filter(|seat| is_by_it(seat.invitation.as_ref()));
        let waiting = self.members.requests.iter().filter(|it| is_by_it(it.invitation.as_ref())).count();
        if terms.barred.iter().any(|barred| barred == self.caller.id().as_str()) {
            Err(Reason::InviteInvalid.into())
        } else if terms.agent {
            Ok(())
        } else if terms.reusable && seated.count() + waiting >= uses {
            Err(Refusal::at_limit(Reason::NoWatchingSeat, uses))
        } else if !terms.reusable && terms.used as usize + waiting >= uses {
            Err(Reason::InviteInvalid.into())
        } else {
            Ok(())
        }
    }

    fn add_request(&mut self, request: JoinRequest) -> Result<(), Refusal> {
        if self.page.link().is_unreachable(self.cx.now) {
            return Err(self.page.link().refusal());
        }
        if !is_watching(&request.invitation) {
            check_user_capacity(self.members, &self.caller.user, self.cx)?;
        } else if !self.caller.user.profile.agent {
            check_watcher_capacity(self.members, self.sharing, self.cx)?;
        }
        self.members.requests.push(request);
        self.members.seats.set_wants_another(self.caller.id(), true, self.cx);
        self.cx.store_access_change();
        Ok(())
    }
}

pub fn check_watcher_capacity(members: &Members, sharing: &Sharing, cx: &Context) -> Result<(), Refusal> {
    let most = cx.limits.watchers;
    let limit = sharing.session().map_or(most, |session| session.watchers.min(most)) as usize;
    if people(members, true).count() >= limit {
        return Err(Refusal::at_limit(Reason::NoWatchingSeat, limit));
    }
    Ok(())
}

fn check_user_capacity(members: &Members, user: &User, cx: &Context) -> Result<(), Refusal> {
    let limit = cx.limits.users;
    let guests = people(members, false).filter(|other| other.profile.guest).count();
    if people(members, false).count() >= limit
        || user.profile.guest && guests + SEATS_KEPT_FOR_MEMBERS >= limit
    {
        return Err(Refusal::at_limit(Reason::RoomFull, limit));
    }
    Ok(())
}

/// The watchers, or else the users, whether seated or waiting. Agents are neither.
fn people(members: &Members, watching: bool) -> impl Iterator<Item = &User> {
    let seated = members.seats.all().iter().map(|seat| (&seat.user, &seat.invitation));
    let waiting = members.requests.iter().map(|request| (&request.caller.user, &request.invitation));
    seated
        .chain(waiting)
        .filter(move |(user, invitation)| !user.profile.agent && is_watching(invitation) == watching)
        .map(|(user, _)| user)
}

fn is_watching(invitation: &Option<Invitation>) -> bool {
    invitation.as_ref().is_some_and(|invitation| invitation.watching)
}
