//! The pages of `/i`, and its words for each refusal.

use std::sync::LazyLock;

use axum::{
    http::StatusCode,
    response::{IntoResponse as _, Response},
};
use maud::{Markup, html};
use tabwire_ids::PageId;
use tabwire_platform::clock::now_ms;
use tabwire_proto::{
    auth::{Member, Secret},
    link::{Reason, Refusal, Role},
    room::Page,
};
use tabwire_tenancy::TenantContext;
use tabwire_web::{Problem, Style, copyable, sign_out_form};
use tonic::{Code, Status};

use crate::{pages::seat, room_client::Invite, text::wording};

pub const ROUTE: &str = "/i";
const HOUR_MS: u64 = 3_600_000;
static STYLE: LazyLock<Style> = LazyLock::new(|| Style::new("", Some(include_str!("open.js"))));

pub fn refused(refusal: impl Into<Refusal>) -> Problem {
    let refusal = refusal.into();
    let (status, advice) = match refusal.reason() {
        Reason::InviteInvalid => (StatusCode::NOT_FOUND, None),
        Reason::RequestDenied | Reason::NotAttached => (
            StatusCode::FORBIDDEN,
            Some("The tab did not let you in, or your place there has ended. Ask the person at the tab."),
        ),
        Reason::PageGone => {
            (StatusCode::GONE, Some("The page has closed, and its invites with it. Ask for a new link."))
        }
        Reason::PageAsleep => (
            StatusCode::SERVICE_UNAVAILABLE,
            Some(
                "The tab is not connected just now. Ask the person there to bring it to the front, then try again.",
            ),
        ),
        Reason::RelayUnavailable => return Problem::unavailable(),
        Reason::TooManyRequestsAMinute | Reason::OverCallQuota => (StatusCode::TOO_MANY_REQUESTS, None),
        _ => (StatusCode::CONFLICT, None),
    };
    Problem::new(status, advice.map_or_else(|| wording::for_a_person(&refusal), Into::into))
}

/// For what the auth service answered.
pub fn failed(status: Status) -> Problem {
    let code = match status.code() {
        Code::InvalidArgument | Code::FailedPrecondition => StatusCode::BAD_REQUEST,
        Code::ResourceExhausted => StatusCode::TOO_MANY_REQUESTS,
        Code::Unauthenticated => {
            return Problem::new(
                StatusCode::FORBIDDEN,
                "Only a guest who is signed in can get a token here.",
            );
        }
        _ => return Problem::unavailable(),
    };
    Problem::new(code, format!("That did not work: {}.", status.message()))
}

fn card(context: &TenantContext, title: &str, problem: Option<&Problem>, body: Markup) -> Response {
    let body =
        html! { @if let Some(problem) = problem { p.note.bad role="alert" { (problem.advice) } } (body) };
    let status = problem.map_or(StatusCode::OK, |problem| problem.status);
    (status, STYLE.card(context.tenant.title(), title, body)).into_response()
}

pub fn paste(context: &TenantContext, problem: Option<&Problem>) -> Response {
    let body = html! {
        form #paste method="post" action=(context.path(ROUTE)) {
            label for="link" { "Paste your invite's link" }
            input #link name="link" required inputmode="url" autocomplete="off" autocapitalize="none" spellcheck="false";
            button.primary { "Show the invite" }
        }
    };
    card(context, "Join a shared page", problem, body)
}

/// Who an invite is shown to.
pub enum Invitee<'a> {
    SignedIn(&'a Member),
    Anonymous { ticket: String, name: &'a str },
}

pub fn invitation(
    context: &TenantContext,
    secret: &str,
    invite: &Invite,
    invitee: Invitee,
    problem: Option<&Problem>,
) -> Response {
    let join = |fields: Markup| {
        html! {
            form method="post" action=(context.path(ROUTE)) {
                input type="hidden" name="link" value=(secret);
                input type="hidden" name="choice" value="join";
                (fields)
                button.primary { "Join" }
            }
        }
    };
    let sign_in = |ticket: &str, button: Markup| {
        html! {
            form method="post" action=(context.path("/oauth/sign-in")) { input type="hidden" name="ticket" value=(ticket); (button) }
        }
    };
    let body = html! {
        dl {
            dt { "Site" } dd { (invite.origin) }
            @if !invite.title.is_empty() { dt { "Page" } dd { bdi { (invite.title) } } }
            @if !invite.label.is_empty() { dt { "Invite" } dd { bdi { (invite.label) } } }
            dt { "You can" } dd { @if invite.role == Role::Driver { "control it, if the person there agrees" } @else { "watch" } }
        }
        @match invitee {
            Invitee::SignedIn(member) => { (join(html! {})) (sign_out_form(context, member, &format!("{ROUTE}#{secret}"))) }
            Invitee::Anonymous { ticket, .. } if context.tenant.view.guests_use_provider => {
                p.muted { "The person at the tab will see the name on your account." }
                (sign_in(&ticket, html! {
                    button.primary name="choice" value="provider" { "Sign in to join" }
                    button.quiet name="choice" value="ask" { "Use a token instead" }
                }))
            }
            Invitee::Anonymous { ticket, name } => {
                (join(html! {
                    label for="name" { "Your name" }
                    input #name name="name" value=(name) required maxlength="64" autocomplete="name" aria-describedby="hint";
                    p #hint.muted { "The person at the tab will see it, marked as a guest." }
                }))
                (sign_in(&ticket, html! { button.quiet name="choice" value="ask" { "Sign in as a member instead" } }))
            }
        }
    };
    card(context, "You are invited", problem, body)
}

pub fn waiting(context: &TenantContext, page_id: &PageId) -> Response {
    let (again, body) = seat::waiting(context, ROUTE, page_id);
    (again, card(context, seat::WAITING, None, body)).into_response()
}

pub fn seated(
    context: &TenantContext,
    member: &Member,
    page: &Page,
    token: Option<Result<Secret, Problem>>,
) -> Response {
    let body = html! {
        (seat::details(page))
        h2 { "Connect your client" }
        p { "Add this URL to your MCP client, and allow it in this browser." }
        (copyable("the MCP URL", &context.url("/mcp")))
        @if member.is_guest() {
            h2 { "On another device, or in a script" }
            @if let Some(Ok(token)) = &token {
                @let hours = token.expires_at_ms.saturating_sub(now_ms()).div_ceil(HOUR_MS).min(24);
                p { "Paste this where the client's sign-in asks for a token, or send it as a bearer token. It acts as you for up to " (hours) " h, and is shown only now." }
                div #token tabindex="-1" autofocus { (copyable("the token", &token.secret)) }
            } @else {
                form method="post" action=(context.path(ROUTE)) {
                    input type="hidden" name="page" value=(page.id);
                    button name="choice" value="token" { "Show a token" }
                }
            }
        }
        (sign_out_form(context, member, ROUTE))
    };
    card(context, seat::SEATED, token.and_then(Result::err).as_ref(), body)
}
