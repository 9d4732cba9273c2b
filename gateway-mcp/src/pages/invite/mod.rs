//! `/i`, where an invite's link leads: shows the invite, redeems it, and shows the seat that it led to.
//! Its secret arrives only in the body of a form.

mod recent;
mod view;

use std::{sync::Arc, time::Duration};

use axum::{
    Form,
    extract::{Query, State},
    http::{HeaderMap, StatusCode},
    response::{IntoResponse as _, Redirect, Response},
};
use serde::Deserialize;
use tabwire_ids::PageId;
use tabwire_platform::{grpc::Channel, hex_digest, rate::OverLimit};
use tabwire_proto::{
    auth::{AdmitGuestRequest, CreateGuestTokenRequest, IssueTicketRequest, Member, auth_client::AuthClient},
    link::{Reason, Refusal, Role},
    room::Page,
};
use tabwire_tenancy::TenantContext;
use tabwire_web::{Problem, cookies, visitor};

pub use self::view::ROUTE;
use self::{
    recent::RecentInvites,
    view::{Invitee, failed, refused},
};
use crate::{
    auth::secrets::{AGENT_TOKEN_PREFIX, invite_secret},
    limits::QuotaKind,
    pages::seat::{self, LONG_POLL, caller},
    room_client::Invite,
    services::Services,
};

/// The tab lets a watcher in by itself, so they seldom need the waiting page.
const WATCHER_WAIT: Duration = Duration::from_secs(5);

type Result<T = Response> = std::result::Result<T, Problem>;
/// What became of a request for a seat.
type Outcome = std::result::Result<Page, Refusal>;

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Params {
    /// Set once the request is made.
    page: String,
    /// Set once the browser has been given a guest's cookie.
    named: bool,
    /// Shows the seat that someone has kept, instead of the denial of another.
    kept: bool,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Fields {
    link: String,
    /// `join` or `token`. Anything else only shows the invite.
    choice: String,
    name: String,
    page: String,
}

#[derive(PartialEq)]
enum SeatView {
    /// The outcome of the visitor's last request.
    Requested,
    /// The same, but if that was denied, the seat that they had already.
    Kept,
    /// As `Kept`, with a new token for a guest's client.
    WithToken,
}

struct Visit<'a> {
    services: &'a Services,
    context: &'a TenantContext,
    headers: &'a HeaderMap,
}

pub async fn show(
    State(services): State<Arc<Services>>,
    context: TenantContext,
    headers: HeaderMap,
    Query(params): Query<Params>,
) -> Response {
    if params.page.is_empty() {
        return view::paste(&context, None);
    }
    let visit = Visit { services: &services, context: &context, headers: &headers };
    let seat_view = if params.kept { SeatView::Kept } else { SeatView::Requested };
    let shown = visit.show_seat(&params.page, seat_view).await;
    shown.unwrap_or_else(|problem| view::paste(&context, Some(&problem)))
}

pub async fn submit(
    State(services): State<Arc<Services>>,
    context: TenantContext,
    headers: HeaderMap,
    Query(params): Query<Params>,
    Form(fields): Form<Fields>,
) -> Response {
    let visit = Visit { services: &services, context: &context, headers: &headers };
    let shown = match &*fields.choice {
        "token" => visit.show_seat(&fields.page, SeatView::WithToken).await,
        _ => visit.follow_link(&fields, params.named).await,
    };
    shown.unwrap_or_else(|problem| view::paste(&context, Some(&problem)))
}

/// From a whole link or its end, as a person may have pasted it.
fn secret_of(link: &str) -> Result<String> {
    let advice = if link.contains(AGENT_TOKEN_PREFIX) {
        "That is an agent token, not an invite. A client sends it as a bearer token."
    } else {
        "That is not a whole invite link. One ends in # and 32 letters and digits."
    };
    invite_secret(link).ok_or_else(|| Problem::new(StatusCode::BAD_REQUEST, advice))
}

impl Visit<'_> {
    fn auth(&self) -> AuthClient<Channel> {
        AuthClient::new(self.services.auth_service.clone())
    }

    async fn follow_link(&self, fields: &Fields, has_cookie: bool) -> Result {
        let secret = secret_of(&fields.link)?;
        let recent = RecentInvites::read(self.context, self.headers);
        let member = visitor(&self.services.auth_service, self.context, self.headers).await?;
        let invite = self.find(&secret).await?;
        let page_id =
            invite.as_ref().map(|invite| invite.page_id.clone()).or_else(|| recent.page_of(&secret));
        if let (Some(member), Some(page_id)) = (&member, page_id)
            && let Some(shown) = self.existing_seat(member, &page_id, invite.as_ref()).await
        {
            return Ok((recent.add(self.context, &secret, &page_id), shown).into_response());
        }
        let invite = invite.ok_or_else(|| refused(Reason::InviteInvalid))?;

        // A link alone joins nothing, or any site could attach its visitors to a page of its own.
        let joined = match &member {
            _ if fields.choice != "join" => None,
            Some(member) => Some(self.redeem(member, &secret, &invite).await),
            None if has_cookie => Some(Err(Problem::new(
                StatusCode::BAD_REQUEST,
                "This browser refuses cookies. Allow them for this site, and try again.",
            ))),
            None => Some(self.admit_guest(&fields.name, &secret).await),
        };
        let shown = match joined {
            Some(Ok(shown)) => shown,
            not_joined => {
                let invitee = match &member {
                    Some(member) => Invitee::SignedIn(member),
                    None => Invitee::Anonymous { ticket: self.ticket(&secret).await?, name: &fields.name },
                };
                let problem = not_joined.and_then(Result::err);
                view::invitation(self.context, &secret, &invite, invitee, problem.as_ref())
            }
        };
        Ok((recent.add(self.context, &secret, &invite.page_id), shown).into_response())
    }

    /// Leads to the seat that the visitor has or waits for, unless the invite offers a better one.
    async fn existing_seat(
        &self,
        member: &Member,
        page_id: &PageId,
        invite: Option<&Invite>,
    ) -> Option<Response> {
        let offers_control = invite.is_some_and(|invite| invite.role == Role::Driver);
        let seat = self.poll_seat(member, page_id, Duration::ZERO).await;
        if !offers_control && self.kept_seat(member, page_id, &seat).await.is_some() {
            let kept = self.context.path(&format!("{ROUTE}?page={page_id}&kept=true"));
            return Some(Redirect::to(&kept).into_response());
        }
        if offers_control && seat.as_ref().is_ok_and(|page| page.role() != Role::Driver) {
            return None;
        }
        self.redirect_to_seat(page_id, seat).ok()
    }

    async fn find(&self, secret: &str) -> Result<Option<Invite>> {
        self.services.invite_guesses.check(self.context).map_err(|OverLimit { limit, .. }| {
            let advice = format!("The limit is {limit} unknown invites a minute from one address (MAX_SIGN_INS_PER_ADDRESS). Try again shortly.");
            Problem::new(StatusCode::TOO_MANY_REQUESTS, advice)
        })?;
        let found = self.services.rooms.find_invite(self.context.name(), secret).await;
        let Some(invite) = found.map_err(refused)? else {
            self.services.invite_guesses.count_miss(self.context);
            return Ok(None);
        };
        Ok(if invite.agent.is_none() { Some(invite) } else { None })
    }

    async fn ticket(&self, secret: &str) -> Result<String> {
        let request = IssueTicketRequest { tenant: self.context.name().into(), invite: secret.into() };
        Ok(self.auth().issue_ticket(request).await.map_err(failed)?.into_inner().secret)
    }

    /// The browser posts the form again with its new cookie. So no use of the invite goes to a guest whose cookie was lost.
    async fn admit_guest(&self, name: &str, secret: &str) -> Result {
        let request = AdmitGuestRequest {
            tenant: self.context.name().into(),
            name: name.into(),
            invite_digest: hex_digest(secret),
            idempotency_key: String::new(),
            address: self.context.address.to_string(),
        };
        let session = self.auth().admit_guest(request).await.map_err(failed)?.into_inner();
        let again = Redirect::temporary(&self.context.path(&format!("{ROUTE}?named=true")));
        Ok((cookies::sign_in(self.context, &session), again).into_response())
    }

    async fn redeem(&self, member: &Member, secret: &str, invite: &Invite) -> Result {
        let Services { quotas, rooms, .. } = self.services;
        let charge =
            quotas.charge(&self.context.tenant, &member.user(), QuotaKind::Calls).map_err(refused)?;
        let wait = if invite.role == Role::Driver { Duration::ZERO } else { WATCHER_WAIT };
        let seat =
            rooms.page(&caller(self.context, member), &invite.page_id).redeem_invite(secret, wait).await;
        self.redirect_to_seat(&invite.page_id, charge.refund_if_refused(seat))
    }

    /// A seat is shown at an address that can be reloaded.
    fn redirect_to_seat(&self, page_id: &PageId, seat: Outcome) -> Result {
        match seat {
            Ok(_) => Ok(Redirect::to(&self.context.path(&format!("{ROUTE}?page={page_id}"))).into_response()),
            Err(refusal) if refusal.reason() == Reason::RequestPending => {
                Ok(view::waiting(self.context, page_id))
            }
            Err(refusal) => Err(refused(refusal)),
        }
    }

    async fn poll_seat(&self, member: &Member, page_id: &PageId, wait: Duration) -> Outcome {
        self.services.rooms.page(&caller(self.context, member), page_id).poll_seat(wait).await
    }

    /// The seat that someone still has, if `outcome` is the denial of another.
    async fn kept_seat(&self, member: &Member, page_id: &PageId, outcome: &Outcome) -> Option<Page> {
        if !outcome.as_ref().is_err_and(|refusal| refusal.reason() == Reason::RequestDenied) {
            return None;
        }
        let pages = self.services.rooms.list_pages(&caller(self.context, member)).await.ok()?;
        pages.into_iter().find(|page| page.id == page_id.as_str())
    }

    async fn show_seat(&self, page: &str, seat_view: SeatView) -> Result {
        let signed_out =
            Problem::new(StatusCode::FORBIDDEN, "This browser is not signed in. Open your invite's link.");
        let member =
            visitor(&self.services.auth_service, self.context, self.headers).await?.ok_or(signed_out)?;
        let page_id = &seat::page_id(page).map_err(refused)?;
        let mut outcome = self.poll_seat(&member, page_id, LONG_POLL).await;
        if seat_view != SeatView::Requested
            && let Some(page) = self.kept_seat(&member, page_id, &outcome).await
        {
            outcome = Ok(page);
        }
        let page = match outcome {
            Ok(page) => page,
            not_seated => return self.redirect_to_seat(page_id, not_seated),
        };
        let mut token = None;
        if seat_view == SeatView::WithToken {
            let secret = cookies::read(self.context, self.headers, cookies::SESSION).unwrap_or_default();
            let request = CreateGuestTokenRequest {
                tenant: self.context.name().into(),
                secret,
                idempotency_key: String::new(),
            };
            let made = self.auth().create_guest_token(request).await;
            token = Some(made.map(tonic::Response::into_inner).map_err(failed));
        }
        Ok(view::seated(self.context, &member, &page, token))
    }
}
