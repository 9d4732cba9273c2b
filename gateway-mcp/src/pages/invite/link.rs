//! From an invite's link to a seat.

use std::time::Duration;

use axum::{
    http::StatusCode,
    response::{IntoResponse as _, Redirect},
};
use tabwire_platform::{hex_digest, rate::OverLimit};
use tabwire_proto::{
    auth::{AdmitGuestRequest, IssueTicketRequest, Member, auth_client::AuthClient},
    link::{Reason, Role},
    room::{GetSeatReply, Page},
};
use tabwire_web::{Problem, cookies, idempotency_key};

use super::{
    recent::Opened,
    view::{self, Invitee},
};
use crate::{
    auth::secrets::{AGENT_TOKEN_PREFIX, invite_secret},
    limits::QuotaKind,
    pages::{
        seat::{self, Cause, SeatPage, Status},
        visit::{INVITE_ROUTE, Result, Sent, Visit},
        words::{failed, refused},
    },
    room_client::Invite,
};

/// The tab lets a watcher in by itself, so they seldom need the waiting page.
const WATCHER_WAIT: Duration = Duration::from_secs(5);

/// From a whole link or its end, as a person may have pasted it.
pub fn secret_of(link: &str) -> Result<String> {
    let advice = if link.contains(AGENT_TOKEN_PREFIX) {
        "That is an agent token, not an invite. A client sends it as a bearer token."
    } else {
        "That is not a whole invite link. One ends in # and 32 letters and digits."
    };
    invite_secret(link).ok_or_else(|| Problem::new(StatusCode::BAD_REQUEST, advice))
}

/// A link alone joins nothing, or any site could attach its visitors to a page of its own.
pub async fn show(visit: &Visit, opened: &mut Opened) -> Result {
    let member = visit.member().await?;
    let invite = find(visit, opened).await?;
    let invalid = || view::paste(visit, Some(refused(Reason::InviteInvalid)));
    let Some(page_id) = opened.page_id() else { return Ok(invalid()) };
    let seat = visit.seat(member.as_ref(), &page_id).await?;
    if let Some(member) = &member {
        match Status::of(&seat) {
            Status::Out(cause) if cause == Cause::PageGone || cause.closes_invite() && invite.is_none() => {
                return Ok(SeatPage { visit, member, route: INVITE_ROUTE, again: None }.out(cause));
            }
            Status::Out(_) => {}
            Status::Seated(_) if offers_more(invite.as_ref(), &seat) => {}
            Status::Seated(_) | Status::Waiting => {
                return Ok(visit.redirect(&format!("{INVITE_ROUTE}?page={page_id}")));
            }
        }
    }
    let Some(invite) = invite else { return Ok(invalid()) };
    let invitee = match &member {
        Some(member) => Invitee::SignedIn(member),
        None => Invitee::Anonymous { ticket: ticket(visit, &opened.secret).await? },
    };
    Ok(view::invitation(visit, opened, &invite, &seat, invitee))
}

/// Someone who has a seat, or waits for one, uses nothing up. `was_admitted` says that the browser has just been
/// given a guest's cookie.
pub async fn join(
    visit: &Visit,
    secret: &str,
    invite: &Invite,
    form: Sent<'_>,
    was_admitted: bool,
) -> Result {
    let member = match visit.member().await? {
        Some(member) => member,
        None if was_admitted => {
            let advice = "This browser refuses cookies. Allow them for this site, and try again.";
            return Err(Problem::new(StatusCode::BAD_REQUEST, advice));
        }
        None => return admit_guest(visit, secret, form).await,
    };
    form.check_sender(&member)?;
    let Visit { services, context, .. } = visit;
    let charge =
        services.quotas.charge(&context.tenant, &member.user(), QuotaKind::Calls).map_err(refused)?;
    let wait = if invite.role == Role::Driver { Duration::ZERO } else { WATCHER_WAIT };
    let caller = visit.caller(&member);
    let outcome = services.rooms.page(&caller, &invite.page_id).redeem_invite(secret, wait).await;
    match seat::requested(charge.refund_if_refused(outcome)) {
        Ok(()) => Ok(visit.redirect(&format!("{INVITE_ROUTE}?page={}", invite.page_id))),
        Err(refusal) if refusal.reason() == Reason::InviteInvalid => {
            Err(not_for_them(visit, &member, invite).await?)
        }
        Err(refusal) => Err(refused(refusal)),
    }
}

/// Why an invite that is open did not let someone in.
async fn not_for_them(visit: &Visit, member: &Member, invite: &Invite) -> Result<Problem> {
    let seat = visit.seat(Some(member), &invite.page_id).await?;
    if Status::of(&seat) != Status::Out(Cause::Revoked) {
        return Ok(refused(Reason::InviteInvalid));
    }
    let advice = "You were removed from this page, so this invite no longer lets you in. Ask the person at the tab for a new one.";
    Ok(Problem::new(StatusCode::FORBIDDEN, advice))
}

fn offers_more(invite: Option<&Invite>, seat: &GetSeatReply) -> bool {
    invite.is_some_and(|invite| invite.role == Role::Driver)
        && seat.page.as_ref().map(Page::role) != Some(Role::Driver)
}

/// Also notes in `opened` which page it leads to.
pub async fn find(Visit { services, context, .. }: &Visit, opened: &mut Opened) -> Result<Option<Invite>> {
    services.invite_guesses.check(context).map_err(|OverLimit { retry_after_ms, .. }| {
        let seconds = retry_after_ms.div_ceil(1_000).max(1);
        let advice = format!("Too many links have been tried from your network. Try again in {seconds} s.");
        Problem::new(StatusCode::TOO_MANY_REQUESTS, advice)
    })?;
    let found = services.rooms.find_invite(context.name(), &opened.secret).await.map_err(refused)?;
    if found.is_none() {
        services.invite_guesses.count_miss(context);
    }
    Ok(found.filter(|invite| invite.agent.is_none()).inspect(|invite| opened.leads_to(&invite.page_id)))
}

async fn ticket(Visit { services, context, .. }: &Visit, secret: &str) -> Result<String> {
    let request = IssueTicketRequest { tenant: context.name().into(), invite: secret.into() };
    let ticket = AuthClient::new(services.auth_service.clone()).issue_ticket(request).await;
    Ok(ticket.map_err(failed)?.into_inner().secret)
}

/// The browser posts the form again with its new cookie. So no use of the invite goes to a guest whose cookie was lost.
async fn admit_guest(Visit { services, context, .. }: &Visit, secret: &str, form: Sent<'_>) -> Result {
    let request = AdmitGuestRequest {
        tenant: context.name().into(),
        name: form.name.into(),
        invite_digest: hex_digest(secret),
        address: context.address.to_string(),
        idempotency_key: idempotency_key(form.key, &[form.name, secret]),
    };
    let session =
        AuthClient::new(services.auth_service.clone()).admit_guest(request).await.map_err(failed)?;
    let again = Redirect::temporary(&context.path(&format!("{INVITE_ROUTE}?named=true")));
    Ok((cookies::sign_in(context, session.get_ref()), again).into_response())
}
