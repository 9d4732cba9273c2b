//! One request for either page.

use std::sync::Arc;

use axum::{
    extract::FromRequestParts,
    http::{HeaderMap, StatusCode, request::Parts},
    response::{IntoResponse as _, Redirect, Response},
};
use maud::{Markup, html};
use tabwire_ids::PageId;
use tabwire_proto::{
    auth::Member,
    room::{Caller, GetSeatReply},
};
use tabwire_tenancy::TenantContext;
use tabwire_web::{Problem, Style, cookies::SetCookie, flash, shown_to, visitor};

use super::{note::Note, words::refused};
use crate::services::Services;

pub const INVITE_ROUTE: &str = "/i";
pub const PAIR_ROUTE: &str = "/pair";
const NOTE_COOKIE: &str = "note";

pub type Result<T = Response> = std::result::Result<T, Problem>;

/// Of a form that was sent.
#[derive(Clone, Copy)]
pub struct Sent<'a> {
    pub key: &'a str,
    /// What a new guest typed.
    pub name: &'a str,
    /// The id of whoever the page named. Empty if it asked for a new guest's name.
    pub shown_to: Option<&'a str>,
}

impl Sent<'_> {
    /// Refuses a form that would act as someone whom its page did not name.
    pub fn check_sender(&self, member: &Member) -> Result<()> {
        if self.shown_to.is_none_or(|id| id == member.id || id.is_empty() && member.is_guest()) {
            return Ok(());
        }
        let advice = "Someone else has signed in since that page was shown, so nothing was sent.";
        Err(Problem::new(StatusCode::CONFLICT, advice))
    }
}

/// For a form that asks for a seat. It goes above the button, since the browser's last user may still be signed in.
pub fn joining_as(member: &Member) -> Markup {
    html! { (shown_to(&member.id)) p { "You will join as " strong { bdi { (member.name) } } "." } }
}

pub struct Visit {
    pub services: Arc<Services>,
    pub context: TenantContext,
    pub headers: HeaderMap,
    /// What became of their last form, if they have not been told yet.
    pub note: Option<Note>,
}

impl FromRequestParts<Arc<Services>> for Visit {
    type Rejection = StatusCode;

    async fn from_request_parts(
        parts: &mut Parts,
        services: &Arc<Services>,
    ) -> std::result::Result<Self, StatusCode> {
        let context = TenantContext::from_request_parts(parts, services).await?;
        let note = flash::read(&context, &parts.headers, NOTE_COOKIE);
        Ok(Self { services: services.clone(), context, headers: parts.headers.clone(), note })
    }
}

impl Visit {
    /// The member or guest who is signed in.
    pub async fn member(&self) -> Result<Option<Member>> {
        visitor(&self.services.auth_service, &self.context, &self.headers).await
    }

    pub fn caller(&self, member: &Member) -> Caller {
        Caller { tenant: self.context.name().into(), user: Some(member.user()), client: None }
    }

    pub async fn seat(&self, member: Option<&Member>, page_id: &PageId) -> Result<GetSeatReply> {
        self.services
            .rooms
            .get_seat(self.context.name(), page_id, member.map(Member::user))
            .await
            .map_err(refused)
    }

    pub fn redirect(&self, route: &str) -> Response {
        Redirect::to(&self.context.path(route)).into_response()
    }

    pub fn keep(&self, note: &Note) -> SetCookie {
        flash::set(&self.context, NOTE_COOKIE, note, flash::BRIEFLY)
    }

    /// Leads back to the form, at `route`. One that has no key came from no page, so the answer is the problem itself.
    pub fn refuse(&self, problem: Problem, form: Sent, route: &str) -> Response {
        if form.key.is_empty() {
            return problem.into_response();
        }
        (self.keep(&Note::refused(problem, form.name)), self.redirect(route)).into_response()
    }

    /// Shows the note, which is then forgotten.
    pub fn card(&self, style: &Style, status: StatusCode, heading: &str, body: Markup) -> Response {
        let body = html! { @if let Some(note) = &self.note { (note) } (body) };
        let status = self.note.as_ref().and_then(Note::status).unwrap_or(status);
        let forget = self.note.as_ref().map(|_| flash::clear(&self.context, NOTE_COOKIE));
        (status, forget, style.card(self.context.tenant.title(), heading, body)).into_response()
    }
}

/// Keeps only what a code or an id can hold, which needs no escaping in a URL.
pub fn sanitize(text: &str) -> String {
    text.chars()
        .filter(|character| character.is_ascii_alphanumeric() || "-_".contains(*character))
        .take(32)
        .collect()
}
