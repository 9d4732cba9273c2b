//! `?page=ID` on either page: how the visitor stands with that page now.

mod status;

use std::{sync::LazyLock, time::Duration};

use axum::{
    http::{StatusCode, header},
    response::{IntoResponse as _, Response},
};
use maud::{Markup, html};
use serde::Deserialize;
use tabwire_ids::PageId;
use tabwire_platform::{clock::now_ms, hex_digest};
use tabwire_proto::{
    auth::Member,
    link::{Reason, Refusal},
    room::{GetSeatReply, Page, get_seat_reply::Standing},
};
use tabwire_web::{Problem, Style, copyable, form_key, sign_out_form};

pub use self::status::{Cause, Status, Tab, ability};
use super::{
    note::Note,
    visit::{INVITE_ROUTE, Result, Visit, sanitize},
    words::refused,
};

/// The waiting page stays on the screen while its reload waits this long for the answer.
const LONG_POLL: Duration = Duration::from_secs(20);
const HOUR_MS: u64 = 3_600_000;
pub static STYLE: LazyLock<Style> =
    LazyLock::new(|| Style::new("", Some(include_str!("watch.js"))).with_own_requests());

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Params {
    pub page: String,
    /// Answers once the tab has.
    wait: bool,
    /// From the page's script: the digest of what it shows.
    seen: Option<String>,
}

/// The page of one person's seat.
pub struct SeatPage<'a> {
    pub visit: &'a Visit,
    pub member: &'a Member,
    /// Of the page that they came in by.
    pub route: &'a str,
    /// Where they can ask for a seat again.
    pub again: Option<String>,
}

pub fn page_id(text: &str) -> Result<PageId> {
    PageId::parse(&sanitize(text))
        .ok_or_else(|| Problem::new(StatusCode::NOT_FOUND, "There is no such page."))
}

/// Passes on a refusal that left no request. The seat's page tells any other outcome.
pub fn requested(outcome: std::result::Result<Page, Refusal>) -> std::result::Result<(), Refusal> {
    match outcome {
        Err(refusal) if !matches!(refusal.reason(), Reason::RequestPending | Reason::RequestDenied) => {
            Err(refusal)
        }
        _ => Ok(()),
    }
}

/// Frees the seat, and leads to its page.
pub async fn leave(visit: &Visit, route: &str, page: &str) -> Result {
    let page_id = page_id(page)?;
    if let Some(member) = visit.member().await? {
        visit.services.rooms.give_up_seat(&visit.caller(&member), &page_id).await.map_err(refused)?;
    }
    Ok(visit.redirect(&format!("{route}?page={page_id}")))
}

impl Params {
    /// The answer to the page's script, if that is who asks, for someone who has been signed out.
    pub fn signed_out(&self) -> Option<Response> {
        self.seen.as_ref().map(|_| StatusCode::RESET_CONTENT.into_response())
    }
}

impl SeatPage<'_> {
    pub async fn show(&self, page_id: &PageId, params: &Params) -> Result {
        let Self { visit, member, route, .. } = self;
        let here = format!("{route}?page={page_id}");
        if params.wait {
            visit.services.rooms.page(&visit.caller(member), page_id).poll_seat(LONG_POLL).await.ok();
            return Ok(visit.redirect(&here));
        }
        let seat = visit.seat(Some(member), page_id).await?;
        let status = Status::of(&seat);
        // The title is left out: some pages change theirs all the time, and a reload would take a token away.
        let role = seat.page.as_ref().map(Page::role);
        let digest = format!("{:.12}", hex_digest(&format!("{status:?} {role:?} {}", seat.may_propose)));
        if let Some(seen) = &params.seen {
            return Ok(if *seen == digest { StatusCode::NO_CONTENT } else { StatusCode::RESET_CONTENT }
                .into_response());
        }
        let here = visit.context.path(&here);
        Ok(match status {
            Status::Waiting => {
                ([(header::REFRESH, format!("1; url={here}&wait=true"))], self.waiting(&seat)).into_response()
            }
            Status::Seated(tab) => self.seated(&seat, tab, &format!("{here}&seen={digest}")),
            Status::Out(cause) => self.out(cause),
        })
    }

    fn card(&self, status: StatusCode, heading: &str, body: Markup) -> Response {
        let body = html! { (body) (sign_out_form(&self.visit.context, self.member, self.route)) };
        self.visit.card(&STYLE, status, heading, body)
    }

    fn waiting(&self, seat: &GetSeatReply) -> Response {
        let body = html! {
            p role="status" {
                @if Tab::of(seat).is_connected() { "Your request is on the tab. The person there has a minute to let you in." }
                @else { "The tab is not connected just now. It will show your request if it comes back within a minute." }
            }
        };
        self.card(StatusCode::OK, "Waiting for the tab", body)
    }

    pub fn out(&self, cause: Cause) -> Response {
        let (heading, sentence) = cause.words();
        let again = self.again.as_ref().filter(|_| self.route != INVITE_ROUTE || !cause.closes_invite());
        let body = html! {
            p role=(if cause == Cause::Left { "status" } else { "alert" }) { (sentence) }
            p {
                @match (again, self.route) {
                    (Some(route), INVITE_ROUTE) => a.button href=(self.visit.context.path(route)) { "Open the invite again" },
                    (Some(route), _) => a.button href=(self.visit.context.path(route)) { "Type a new code" },
                    (None, route) => a.button href=(self.visit.context.path(route)) { "Open another invite" },
                }
            }
        };
        self.card(cause.http_status(), heading, body)
    }

    fn seated(&self, seat: &GetSeatReply, tab: Tab, watch: &str) -> Response {
        let context = &self.visit.context;
        let page = seat.page.clone().unwrap_or_default();
        let (heading, sentence) = tab.words();
        let body = html! {
            dl {
                @if !page.title.is_empty() { dt { "Page" } dd { bdi { (page.title) } } }
                dt { "Site" } dd { (page.origin) }
                @if tab.is_connected() { dt { "You can" } dd { (ability(page.role(), seat.may_propose)) } }
            }
            @if matches!(seat.standing(), Standing::Denied | Standing::Unanswered) {
                p.note.warn { "When you last asked, the tab did not let you in. You keep the place that you had." }
            }
            p.note.(if tab == Tab::Ready { "good" } else { "warn" }) role="status" data-watch=(watch) { (sentence) }
            @if tab.is_connected() {
                h2 { "Connect your client" }
                p { "If it is not connected yet, add this URL to your MCP client, and allow it in this browser." }
                (copyable("the MCP URL", &context.url("/mcp")))
                @if self.member.is_guest() { (self.token(&page)) }
            }
            form.links method="post" action=(context.path(self.route)) {
                a href=(context.path("/account")) { "Your connected clients" }
                input type="hidden" name="page" value=(page.id);
                button.quiet name="choice" value="leave" { "Leave this page" }
            }
        };
        self.card(StatusCode::OK, heading, body)
    }

    fn token(&self, page: &Page) -> Markup {
        html! {
            h2 { "On another device, or in a script" }
            @if let Some(Note::Token { secret, expires_at_ms }) = &self.visit.note {
                @let hours = expires_at_ms.saturating_sub(now_ms()).div_ceil(HOUR_MS).min(24);
                p {
                    "Paste this where the client's sign-in asks for a token, or send it as a bearer token. "
                    "It acts as you for up to " (hours) " h, and is shown only now."
                }
                div #token tabindex="-1" autofocus { (copyable("the token", secret)) }
            } @else {
                form method="post" action=(self.visit.context.path(INVITE_ROUTE)) {
                    input type="hidden" name="page" value=(page.id);
                    (form_key())
                    button name="choice" value="token" { "Show a token" }
                }
            }
        }
    }
}
