//! `/pair`, where the widget's QR leads. Whoever signs in there asks for a seat, which all their clients then share.

use std::{sync::Arc, time::Duration};

use axum::{
    Form,
    extract::{Query, State},
    http::{HeaderMap, StatusCode},
    response::{IntoResponse as _, Response},
};
use maud::html;
use serde::Deserialize;
use tabwire_ids::PageId;
use tabwire_proto::{
    auth::Member,
    link::{Reason, Refusal},
    room::{Caller, Page},
};
use tabwire_tenancy::TenantContext;
use tabwire_web::{card, sign_out_form, signed_in};

use super::seat::{self, LONG_POLL};
use crate::{limits::QuotaKind, services::Services, text::wording};

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Fields {
    code: String,
    /// Set once the request is made.
    page: String,
}

struct Visit {
    context: TenantContext,
    member: Member,
    code: String,
}

/// A link alone asks for nothing, or any site could attach its visitors to a page of its own.
pub async fn show(
    State(services): State<Arc<Services>>,
    context: TenantContext,
    headers: HeaderMap,
    Query(fields): Query<Fields>,
) -> Result<Response, Response> {
    let visit = Visit::new(&services, context, &headers, &fields.code).await?;
    if fields.page.is_empty() {
        return Ok(visit.form(None));
    }
    let page_id = seat::page_id(&fields.page).map_err(|refusal| visit.form(Some(refusal)))?;
    let outcome = services.rooms.page(&visit.caller(), &page_id).poll_seat(LONG_POLL).await;
    Ok(visit.outcome(&page_id, outcome))
}

pub async fn submit(
    State(services): State<Arc<Services>>,
    context: TenantContext,
    headers: HeaderMap,
    Form(fields): Form<Fields>,
) -> Result<Response, Response> {
    let visit = Visit::new(&services, context, &headers, &fields.code).await?;
    let caller = visit.caller();
    let refused = |refusal| visit.form(Some(refusal));
    let charge = services.quotas.charge(&visit.context.tenant, &visit.member.user(), QuotaKind::Calls);
    let charge = charge.map_err(refused)?;
    let found = services.rooms.find_code(&caller, &visit.code).await;
    let page_id = charge.refund_if_refused(found).map_err(refused)?;
    let outcome = services.rooms.page(&caller, &page_id).redeem_code(&visit.code, Duration::ZERO).await;
    Ok(visit.outcome(&page_id, outcome))
}

impl Visit {
    async fn new(
        services: &Services,
        context: TenantContext,
        headers: &HeaderMap,
        code: &str,
    ) -> Result<Self, Response> {
        let code = seat::sanitize(code);
        let route = format!("/pair?code={code}");
        let member = signed_in(&services.auth_service, &context, headers, &route).await?;
        if member.is_guest() {
            let body = html! {
                p role="alert" { (wording::for_a_person(&Reason::InviteRequired.into())) }
                (sign_out_form(&context, &member, &route))
            };
            return Err((StatusCode::FORBIDDEN, card(context.tenant.title(), "You need an invite", body))
                .into_response());
        }
        Ok(Self { context, member, code })
    }

    fn caller(&self) -> Caller {
        seat::caller(&self.context, &self.member)
    }

    fn form(&self, refusal: Option<Refusal>) -> Response {
        let status = if refusal.is_some() { StatusCode::BAD_REQUEST } else { StatusCode::OK };
        let body = html! {
            @if let Some(refusal) = &refusal { p.note.bad role="alert" { (wording::for_a_person(refusal)) } }
            form method="post" action=(self.context.path("/pair")) {
                label for="code" { "The code in the tab's widget" }
                input #code name="code" value=[refusal.is_none().then_some(&self.code)] required placeholder="XXXXX-XXXXX"
                    autocomplete="off" autocapitalize="characters" spellcheck="false";
                button.primary { "Ask to join" }
            }
            (sign_out_form(&self.context, &self.member, &format!("/pair?code={}", self.code)))
        };
        (status, card(self.context.tenant.title(), "Join a tab", body)).into_response()
    }

    fn outcome(&self, page_id: &PageId, outcome: Result<Page, Refusal>) -> Response {
        match outcome {
            Ok(page) => {
                let body = html! {
                    (seat::details(&page))
                    p.muted { "With no client connected yet, add this URL to one: " code { (self.context.url("/mcp")) } }
                };
                card(self.context.tenant.title(), seat::SEATED, body)
            }
            Err(refusal) if refusal.reason() == Reason::RequestPending => {
                let (again, body) = seat::waiting(&self.context, "/pair", page_id);
                (again, card(self.context.tenant.title(), seat::WAITING, body)).into_response()
            }
            Err(refusal) => self.form(Some(refusal)),
        }
    }
}
