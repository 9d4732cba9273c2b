//! `/i`, where an invite's link leads. Its secret arrives only in the body of a form.

mod seen;
mod view;

use std::{sync::Arc, time::Duration};

use axum::{
    Form, Router,
    extract::{Query, State},
    http::{HeaderMap, StatusCode},
    response::{IntoResponse as _, Redirect, Response},
    routing::get,
};
use serde::Deserialize;
use tabwire_platform::{grpc::Channel, hex_digest};
use tabwire_proto::{
    auth::{AdmitGuestRequest, IssueTicketRequest, Member, VerifySignInRequest, auth_client::AuthClient},
    link::{Reason, Refusal, Role},
    room::{Page, find_invite_reply::Invite},
};
use tabwire_tenancy::TenantContext;
use tabwire_web::{Problem, cookies, visitor};

use self::{
    seen::Seen,
    view::{Invitee, failed, refused},
};
use crate::{
    Gateway,
    admit::quota::Budget,
    admit::tokens::Failures,
    join::{
        joining::{LONG_POLL, caller, plain},
        secrets::{AGENT_TOKEN_PREFIX, invite_secret},
    },
};

const ROUTE: &str = "/i";
/// The tab lets a watcher in by itself, so they seldom need the waiting page.
const WATCHER_WAIT: Duration = Duration::from_secs(5);

type Result<T = Response> = std::result::Result<T, Problem>;
/// Of a request for a seat.
type Outcome = std::result::Result<Page, Refusal>;

#[derive(Default, Deserialize)]
#[serde(default)]
struct Place {
    /// Set once the request is made.
    page: String,
    /// Set once the browser has been given a guest's cookie.
    named: bool,
    /// Shows the seat that someone has kept, in place of the denial of another.
    kept: bool,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Fields {
    link: String,
    /// `join` or `token`. Anything else only shows the invite.
    choice: String,
    name: String,
    page: String,
}

struct Visit<'a> {
    gateway: &'a Gateway,
    site: &'a TenantContext,
    headers: &'a HeaderMap,
}

pub fn routes(gateway: Arc<Gateway>) -> Router {
    tabwire_web::protect(Router::new().route(ROUTE, get(show).post(submit)).with_state(gateway))
}

async fn show(
    State(gateway): State<Arc<Gateway>>,
    site: TenantContext,
    headers: HeaderMap,
    Query(place): Query<Place>,
) -> Response {
    if place.page.is_empty() {
        return view::paste(&site, None);
    }
    let visit = Visit { gateway: &gateway, site: &site, headers: &headers };
    visit
        .seat(&plain(&place.page), place.kept, false)
        .await
        .unwrap_or_else(|problem| view::paste(&site, Some(&problem)))
}

async fn submit(
    State(gateway): State<Arc<Gateway>>,
    site: TenantContext,
    headers: HeaderMap,
    Query(place): Query<Place>,
    Form(fields): Form<Fields>,
) -> Response {
    let visit = Visit { gateway: &gateway, site: &site, headers: &headers };
    let shown = match &*fields.choice {
        "token" => visit.seat(&plain(&fields.page), true, true).await,
        _ => visit.follow_link(&fields, place.named).await,
    };
    shown.unwrap_or_else(|problem| view::paste(&site, Some(&problem)))
}

/// From a whole link or its end, as a person may have pasted it.
fn secret_of(link: &str) -> Result<String> {
    let advice = match link.contains(AGENT_TOKEN_PREFIX) {
        true => "That is an agent token, not an invite. A client sends it as a bearer token.",
        false => "That is not a whole invite link. One ends in # and 32 letters and digits.",
    };
    invite_secret(link).ok_or_else(|| Problem::new(StatusCode::BAD_REQUEST, advice))
}

impl Visit<'_> {
    fn auth(&self) -> AuthClient<Channel> {
        AuthClient::new(self.gateway.auth.clone())
    }

    async fn follow_link(&self, fields: &Fields, is_named: bool) -> Result {
        let (secret, seen) = (secret_of(&fields.link)?, Seen::read(self.site, self.headers));
        let member = visitor(&self.gateway.auth, self.site, self.headers).await?;
        let invite = self.find(&secret).await?;
        let page_id = invite.as_ref().map(|invite| invite.page_id.clone()).or_else(|| seen.page_of(&secret));
        if let (Some(member), Some(page_id)) = (&member, page_id) {
            let offers_control = invite.as_ref().is_some_and(|invite| invite.role() == Role::Driver);
            let seat = self.gateway.rooms.inquire(&caller(self.site, member), &page_id, Duration::ZERO).await;
            if !offers_control && self.kept_seat(member, &page_id, &seat).await.is_some() {
                let kept = Redirect::to(&self.site.path(&format!("{ROUTE}?page={page_id}&kept=true")));
                return Ok((seen.add(self.site, &secret, &page_id), kept).into_response());
            }
            let is_beaten = offers_control && seat.as_ref().is_ok_and(|page| page.role() != Role::Driver);
            if !is_beaten && let Ok(shown) = self.lead_on(&page_id, seat) {
                return Ok((seen.add(self.site, &secret, &page_id), shown).into_response());
            }
        }
        let invite = invite.ok_or_else(|| refused(Reason::InviteInvalid))?;

        // A link alone joins nothing, or any site could attach its visitors to a page of its own.
        let joined = match &member {
            _ if fields.choice != "join" => None,
            Some(member) => Some(self.redeem(member, &secret, &invite).await),
            None if is_named => Some(Err(Problem::new(
                StatusCode::BAD_REQUEST,
                "This browser refuses cookies. Allow them for this site, and try again.",
            ))),
            None => Some(self.admit_guest(&fields.name, &secret).await),
        };
        let shown = match joined {
            Some(Ok(shown)) => shown,
            not_yet => {
                let invitee = match &member {
                    Some(member) => Invitee::SignedIn(member),
                    None => Invitee::Stranger { ticket: self.ticket(&secret).await?, name: &fields.name },
                };
                view::invitation(self.site, &secret, &invite, invitee, not_yet.and_then(Result::err).as_ref())
            }
        };
        Ok((seen.add(self.site, &secret, &invite.page_id), shown).into_response())
    }

    /// Each unknown invite costs a query, so an address may send only so many a minute.
    async fn find(&self, secret: &str) -> Result<Option<Invite>> {
        let (Failures { rates: misses, per_address: limit }, sender) =
            (&self.gateway.tokens.failures, format!("invites {} {}", self.site.name(), self.site.address));
        misses.peek(&sender, *limit).map_err(|_| {
            let advice = format!("The limit is {limit} unknown invites a minute from one address (MAX_SIGN_INS_PER_ADDRESS). Try again shortly.");
            Problem::new(StatusCode::TOO_MANY_REQUESTS, advice)
        })?;
        match self.gateway.rooms.find_invite(self.site.name(), secret).await {
            Ok(invite) => Ok(Some(invite).filter(|invite| invite.agent.is_none())),
            Err(refusal) if refusal.reason() == Reason::InviteInvalid => {
                misses.check(&sender, *limit).ok();
                Ok(None)
            }
            Err(refusal) => Err(refused(refusal)),
        }
    }

    async fn ticket(&self, secret: &str) -> Result<String> {
        let request = IssueTicketRequest { tenant: self.site.name().into(), invite: secret.into() };
        Ok(self.auth().issue_ticket(request).await.map_err(failed)?.into_inner().secret)
    }

    /// The browser posts the form again with its new cookie. So no use of the invite goes to a guest whose cookie was lost.
    async fn admit_guest(&self, name: &str, secret: &str) -> Result {
        let request = AdmitGuestRequest {
            tenant: self.site.name().into(),
            name: name.into(),
            invite_digest: hex_digest(secret),
            address: self.site.address.to_string(),
        };
        let session = self.auth().admit_guest(request).await.map_err(failed)?.into_inner();
        let again = Redirect::temporary(&self.site.path(&format!("{ROUTE}?named=true")));
        Ok((cookies::sign_in(self.site, &session), again).into_response())
    }

    async fn redeem(&self, member: &Member, secret: &str, invite: &Invite) -> Result {
        let spent =
            self.gateway.quotas.spend(&self.site.tenant, &member.user(), Budget::Calls).map_err(refused)?;
        let wait = if invite.role() == Role::Driver { Duration::ZERO } else { WATCHER_WAIT };
        let seat =
            self.gateway.rooms.redeem_invite(&caller(self.site, member), &invite.page_id, secret, wait).await;
        self.lead_on(&invite.page_id, spent.on(seat))
    }

    /// To an address that can be reloaded.
    fn lead_on(&self, page_id: &str, seat: Outcome) -> Result {
        match seat {
            Ok(_) => Ok(Redirect::to(&self.site.path(&format!("{ROUTE}?page={page_id}"))).into_response()),
            Err(refusal) if refusal.reason() == Reason::RequestPending => {
                Ok(view::waiting(self.site, page_id))
            }
            Err(refusal) => Err(refused(refusal)),
        }
    }

    /// Of someone whose request for another was denied.
    async fn kept_seat(&self, member: &Member, page_id: &str, outcome: &Outcome) -> Option<Page> {
        outcome.as_ref().err().filter(|refusal| refusal.reason() == Reason::RequestDenied)?;
        let pages = self.gateway.rooms.list_pages(&caller(self.site, member)).await.ok()?;
        pages.into_iter().find(|page| page.id == page_id)
    }

    async fn seat(&self, page_id: &str, or_kept: bool, with_token: bool) -> Result {
        let signed_out =
            Problem::new(StatusCode::FORBIDDEN, "This browser is not signed in. Open your invite's link.");
        let member = visitor(&self.gateway.auth, self.site, self.headers).await?.ok_or(signed_out)?;
        let mut outcome = self.gateway.rooms.inquire(&caller(self.site, &member), page_id, LONG_POLL).await;
        if or_kept && let Some(page) = self.kept_seat(&member, page_id, &outcome).await {
            outcome = Ok(page);
        }
        let page = match outcome {
            Ok(page) => page,
            not_seated => return self.lead_on(page_id, not_seated),
        };
        let mut token = None;
        if with_token {
            let secret = cookies::read(self.site, self.headers, cookies::SESSION).unwrap_or_default();
            let made = self
                .auth()
                .create_guest_token(VerifySignInRequest { tenant: self.site.name().into(), secret })
                .await;
            token = Some(made.map(tonic::Response::into_inner).map_err(failed));
        }
        Ok(view::seated(self.site, &member, &page, token))
    }
}
