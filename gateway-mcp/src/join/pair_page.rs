//! `/pair`, where the widget's QR leads. Whoever signs in there asks for a seat, which all their clients then share.

use std::{sync::Arc, time::Duration};

use axum::{
    Form, Router,
    extract::{Query, State},
    http::{HeaderMap, StatusCode},
    response::{IntoResponse as _, Response},
    routing::get,
};
use maud::html;
use serde::Deserialize;
use tabwire_proto::{
    auth::Member,
    link::{Reason, Refusal},
    room::{Caller, Page},
};
use tabwire_tenancy::TenantContext;
use tabwire_web::{card, sign_out_form, signed_in};

use crate::{
    Gateway,
    admit::quota::Budget,
    join::joining::{self, LONG_POLL, plain},
    text::wording,
};

#[derive(Default, Deserialize)]
#[serde(default)]
struct Fields {
    code: String,
    /// Set once the request is made.
    page: String,
}

struct Visit {
    site: TenantContext,
    member: Member,
    code: String,
}

pub fn routes(gateway: Arc<Gateway>) -> Router {
    tabwire_web::protect(Router::new().route("/pair", get(show).post(ask)).with_state(gateway))
}

/// A link alone asks for nothing, or any site could attach its visitors to a page of its own.
async fn show(
    State(gateway): State<Arc<Gateway>>,
    site: TenantContext,
    headers: HeaderMap,
    Query(fields): Query<Fields>,
) -> Result<Response, Response> {
    let visit = Visit::new(&gateway, site, &headers, &fields.code).await?;
    if fields.page.is_empty() {
        return Ok(visit.form(None));
    }
    let page_id = plain(&fields.page);
    Ok(visit.outcome(&page_id, gateway.rooms.inquire(&visit.caller(), &page_id, LONG_POLL).await))
}

async fn ask(
    State(gateway): State<Arc<Gateway>>,
    site: TenantContext,
    headers: HeaderMap,
    Form(fields): Form<Fields>,
) -> Result<Response, Response> {
    let visit = Visit::new(&gateway, site, &headers, &fields.code).await?;
    let caller = visit.caller();
    let found = async {
        let user = caller.user.clone().unwrap_or_default();
        let spent = gateway.quotas.spend(&visit.site.tenant, &user, Budget::Calls)?;
        spent.on(gateway.rooms.find_code(&caller, &visit.code).await)
    };
    Ok(match found.await {
        Ok(page_id) => visit.outcome(
            &page_id,
            gateway.rooms.request_seat(&caller, &page_id, &visit.code, Duration::ZERO).await,
        ),
        Err(refusal) => visit.form(Some(refusal)),
    })
}

impl Visit {
    async fn new(
        gateway: &Gateway,
        site: TenantContext,
        headers: &HeaderMap,
        code: &str,
    ) -> Result<Self, Response> {
        let code = plain(code);
        let route = format!("/pair?code={code}");
        let member = signed_in(&gateway.auth, &site, headers, &route).await?;
        if member.is_guest() {
            let body = html! {
                p role="alert" { (wording::for_a_person(&Reason::InviteRequired.into())) }
                (sign_out_form(&site, &member, &route))
            };
            return Err((StatusCode::FORBIDDEN, card(site.tenant.title(), "You need an invite", body))
                .into_response());
        }
        Ok(Self { site, member, code })
    }

    fn caller(&self) -> Caller {
        joining::caller(&self.site, &self.member)
    }

    fn form(&self, refusal: Option<Refusal>) -> Response {
        let status = if refusal.is_some() { StatusCode::BAD_REQUEST } else { StatusCode::OK };
        let body = html! {
            @if let Some(refusal) = &refusal { p.note.bad role="alert" { (wording::for_a_person(refusal)) } }
            form method="post" action=(self.site.path("/pair")) {
                label for="code" { "The code in the tab's widget" }
                input #code name="code" value=[refusal.is_none().then_some(&self.code)] required placeholder="XXXXX-XXXXX"
                    autocomplete="off" autocapitalize="characters" spellcheck="false";
                button.primary { "Ask to join" }
            }
            (sign_out_form(&self.site, &self.member, &format!("/pair?code={}", self.code)))
        };
        (status, card(self.site.tenant.title(), "Join a tab", body)).into_response()
    }

    fn outcome(&self, page_id: &str, outcome: Result<Page, Refusal>) -> Response {
        match outcome {
            Ok(page) => {
                let body = html! {
                    (joining::seat(&page))
                    p.muted { "With no client connected yet, add this URL to one: " code { (self.site.url("/mcp")) } }
                };
                card(self.site.tenant.title(), joining::SEATED, body)
            }
            Err(refusal) if refusal.reason() == Reason::RequestPending => {
                let (again, body) = joining::waiting(&self.site, "/pair", page_id);
                (again, card(self.site.tenant.title(), joining::WAITING, body)).into_response()
            }
            Err(refusal) => self.form(Some(refusal)),
        }
    }
}
