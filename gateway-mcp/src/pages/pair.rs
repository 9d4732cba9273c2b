//! `/pair`, where the widget's QR leads. Whoever signs in there asks for a seat, which all their clients then share.

use std::time::Duration;

use axum::{
    Form,
    extract::Query,
    http::StatusCode,
    response::{IntoResponse as _, Response},
};
use maud::html;
use serde::Deserialize;
use tabwire_ids::PageId;
use tabwire_proto::{
    auth::Member,
    link::{Reason, Refusal},
};
use tabwire_web::{form_key, sign_in_redirect, sign_out_form};

use super::{
    seat::{self, STYLE, SeatPage},
    visit::{PAIR_ROUTE, Result, Sent, Visit, joining_as, sanitize},
    words::refused,
};
use crate::limits::QuotaKind;

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Fields {
    code: String,
    /// `leave`, for this page. Anything else asks for a seat.
    choice: String,
    page: String,
    key: String,
    shown_to: Option<String>,
}

/// A link alone asks for nothing, or any site could attach its visitors to a page of its own.
pub async fn show(visit: Visit, Query(fields): Query<Fields>, Query(params): Query<seat::Params>) -> Result {
    if !params.page.is_empty() {
        return show_seat(&visit, &params).await;
    }
    let code = sanitize(&fields.code);
    reserve(&visit, &code).await;
    Ok(match visit.member().await? {
        Some(member) => form(&visit, &member, &code),
        None => sign_in_redirect(&visit.context, &route_with(&code)).into_response(),
    })
}

pub async fn submit(visit: Visit, Form(fields): Form<Fields>) -> Result {
    if fields.choice == "leave" {
        return seat::leave(&visit, PAIR_ROUTE, &fields.page).await;
    }
    let code = sanitize(&fields.code);
    let sent = Sent { key: &fields.key, name: "", shown_to: fields.shown_to.as_deref() };
    let member = match visit.member().await {
        Ok(Some(member)) if !member.is_guest() => member,
        // That page has them sign in, and keeps the code.
        Ok(_) => return Ok(visit.redirect(&route_with(&code))),
        Err(problem) => return Ok(visit.refuse(problem, sent, &route_with(&code))),
    };
    if let Err(problem) = sent.check_sender(&member) {
        return Ok(visit.refuse(problem, sent, &route_with(&code)));
    }
    Ok(match request_seat(&visit, &member, &code).await {
        Ok(page_id) => visit.redirect(&format!("{PAIR_ROUTE}?page={page_id}")),
        Err(refusal) => visit.refuse(refused(refusal), sent, &route_with(&code)),
    })
}

fn route_with(code: &str) -> String {
    if code.is_empty() { PAIR_ROUTE.into() } else { format!("{PAIR_ROUTE}?code={code}") }
}

/// The tab renews its code sooner than some people can sign in. If this fails, the code only has its usual time.
async fn reserve(Visit { services, context, .. }: &Visit, code: &str) {
    if !code.is_empty() && services.invite_guesses.check(context).is_ok() {
        services.invite_guesses.count_miss(context);
        services.rooms.reserve_code(context.name(), code).await.ok();
    }
}

async fn request_seat(visit: &Visit, member: &Member, code: &str) -> std::result::Result<PageId, Refusal> {
    let Visit { services, context, .. } = visit;
    let caller = visit.caller(member);
    let charge = services.quotas.charge(&context.tenant, &member.user(), QuotaKind::Calls)?;
    let page_id = charge.refund_if_refused(services.rooms.find_code(&caller, code).await)?;
    seat::requested(services.rooms.page(&caller, &page_id).redeem_code(code, Duration::ZERO).await)?;
    Ok(page_id)
}

async fn show_seat(visit: &Visit, params: &seat::Params) -> Result {
    let page_id = seat::page_id(&params.page)?;
    let Some(member) = &visit.member().await? else {
        let sign_in =
            || sign_in_redirect(&visit.context, &format!("{PAIR_ROUTE}?page={page_id}")).into_response();
        return Ok(params.signed_out().unwrap_or_else(sign_in));
    };
    SeatPage { visit, member, route: PAIR_ROUTE, again: Some(PAIR_ROUTE.into()) }.show(&page_id, params).await
}

fn form(visit: &Visit, member: &Member, code: &str) -> Response {
    let sign_out = sign_out_form(&visit.context, member, &route_with(code));
    if member.is_guest() {
        let problem = refused(Reason::InviteRequired);
        let body = html! { p role="alert" { (problem.advice) } (sign_out) };
        return visit.card(&STYLE, problem.status, "You need an invite", body);
    }
    let body = html! {
        form method="post" action=(visit.context.path(PAIR_ROUTE)) {
            (form_key())
            label for="code" { "The code in the tab's widget" }
            input #code name="code" value=(code) required placeholder="XXXXX-XXXXX"
                autocomplete="off" autocapitalize="characters" spellcheck="false";
            (joining_as(member))
            button.primary { "Ask to join" }
        }
        (sign_out)
    };
    visit.card(&STYLE, StatusCode::OK, "Join a tab", body)
}
