//! `/i`, where an invite's link leads: shows the invite, redeems it, and shows the seat that it led to.
//! Its secret is never in a request's URL.

mod link;
mod recent;
mod view;

use std::collections::HashSet;

use axum::{
    Form,
    extract::Query,
    http::StatusCode,
    response::{IntoResponse as _, Redirect},
};
use serde::Deserialize;
use tabwire_ids::PageId;
use tabwire_proto::{
    auth::{CreateGuestTokenRequest, Secret, auth_client::AuthClient},
    link::Reason,
};
use tabwire_web::{Problem, cookies, idempotency_key, sign_in_path};

use self::recent::RecentInvites;
use super::{
    note::Note,
    seat::{self, SeatPage},
    visit::{INVITE_ROUTE, Result, Sent, Visit},
    words::{failed, refused},
};

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Params {
    /// Which of the browser's recent invites to show.
    invite: String,
    /// Set once the browser has been given a guest's cookie.
    named: bool,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Fields {
    link: String,
    /// `join`, `token`, `leave` or `sign-out`. Anything else only shows the invite.
    choice: String,
    name: String,
    page: String,
    key: String,
    shown_to: Option<String>,
}

impl Fields {
    fn sent(&self) -> Sent<'_> {
        Sent { key: &self.key, name: &self.name, shown_to: self.shown_to.as_deref() }
    }
}

pub async fn show(visit: Visit, Query(params): Query<Params>, Query(seat): Query<seat::Params>) -> Result {
    let recent = RecentInvites::read(&visit);
    if !seat.page.is_empty() {
        return show_seat(&visit, &recent, &seat).await;
    }
    if params.invite.is_empty() {
        return Ok(view::paste(&visit, None));
    }
    let Some(mut opened) = recent.with_key(&params.invite).cloned() else {
        let advice = "This browser does not have that invite. Open its link again, or paste it here. \
            If you have just done so, the browser refuses cookies: allow them for this site.";
        return Ok(view::paste(&visit, Some(Problem::new(StatusCode::BAD_REQUEST, advice))));
    };
    let shown = link::show(&visit, &mut opened).await?;
    Ok((recent.add(&visit, &opened), shown).into_response())
}

pub async fn submit(visit: Visit, Query(params): Query<Params>, Form(fields): Form<Fields>) -> Result {
    match &*fields.choice {
        "token" => create_token(&visit, &fields).await,
        "leave" => seat::leave(&visit, INVITE_ROUTE, &fields.page).await,
        "sign-out" => sign_out(&visit).await,
        _ => follow_link(&visit, &fields, params.named).await,
    }
}

async fn follow_link(visit: &Visit, fields: &Fields, was_admitted: bool) -> Result {
    let recent = RecentInvites::read(visit);
    let mut opened = match link::secret_of(&fields.link) {
        Ok(secret) => recent.open(secret),
        Err(problem) => return Ok(visit.refuse(problem, fields.sent(), INVITE_ROUTE)),
    };
    let outcome = match link::find(visit, &mut opened).await {
        Ok(Some(invite)) if fields.choice == "join" => {
            link::join(visit, &opened.secret, &invite, fields.sent(), was_admitted).await
        }
        Ok(None) if opened.page_id().is_none() => {
            return Ok(visit.refuse(refused(Reason::InviteInvalid), fields.sent(), INVITE_ROUTE));
        }
        // If it is used up, its page knows whether that was by them.
        found => found.map(|_| visit.redirect(&opened.route())),
    };
    let response = outcome.unwrap_or_else(|problem| visit.refuse(problem, fields.sent(), &opened.route()));
    Ok((recent.add(visit, &opened), response).into_response())
}

async fn show_seat(visit: &Visit, recent: &RecentInvites, params: &seat::Params) -> Result {
    let page_id = seat::page_id(&params.page)?;
    let again = recent.for_page(&page_id).map(|opened| opened.route());
    let Some(member) = &visit.member().await? else {
        let sign_in = sign_in_path(&visit.context, &format!("{INVITE_ROUTE}?page={page_id}"));
        return Ok(params
            .signed_out()
            .unwrap_or_else(|| view::signed_out(visit, again.as_deref(), &sign_in)));
    };
    SeatPage { visit, member, route: INVITE_ROUTE, again }.show(&page_id, params).await
}

/// The same form gets the same token for a minute, because a double tap discards the first answer.
async fn create_token(visit: &Visit, fields: &Fields) -> Result {
    let Visit { services, context, headers, .. } = visit;
    let seat_route = format!("{INVITE_ROUTE}?page={}", seat::page_id(&fields.page)?);
    let request = CreateGuestTokenRequest {
        tenant: context.name().into(),
        secret: cookies::read(context, headers, cookies::SESSION).unwrap_or_default(),
        idempotency_key: idempotency_key(&fields.key, &[]),
    };
    let made = AuthClient::new(services.auth_service.clone()).create_guest_token(request).await;
    Ok(match made.map(tonic::Response::into_inner) {
        Ok(Secret { secret, expires_at_ms }) => {
            (visit.keep(&Note::Token { secret, expires_at_ms }), visit.redirect(&seat_route)).into_response()
        }
        Err(status) => visit.refuse(failed(status), fields.sent(), &seat_route),
    })
}

/// Frees a guest's seats, which nobody could use or give up afterwards. The auth service then gets the same form.
async fn sign_out(visit: &Visit) -> Result {
    if let Some(guest) = visit.member().await?.filter(|member| member.is_guest()) {
        let (rooms, caller) = (&visit.services.rooms, visit.caller(&guest));
        let seated = rooms.list_pages(&caller).await.map_err(refused)?;
        let mut page_ids: HashSet<_> = seated.iter().filter_map(|page| PageId::parse(&page.id)).collect();
        // A request that still waits is in no list.
        page_ids.extend(RecentInvites::read(visit).page_ids());
        for page_id in &page_ids {
            rooms.give_up_seat(&caller, page_id).await.map_err(refused)?;
        }
    }
    let onward = Redirect::temporary(&visit.context.path("/oauth/sign-out"));
    Ok((visit.keep(&Note::SignedOut), onward).into_response())
}
