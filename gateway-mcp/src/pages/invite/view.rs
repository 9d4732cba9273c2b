//! The pages of `/i` that come before a seat.

use std::sync::LazyLock;

use axum::{http::StatusCode, response::Response};
use maud::{Markup, html};
use tabwire_proto::{auth::Member, link::Role, room::GetSeatReply};
use tabwire_web::{Problem, Style, form_key, shown_to, sign_out_form};

use super::recent::Opened;
use crate::{
    pages::{
        note::Note,
        seat::{STYLE, Tab, ability},
        visit::{INVITE_ROUTE, Visit, joining_as},
        words::NO_WATCHING_SEAT,
    },
    room_client::Invite,
};

static OPENING: LazyLock<Style> = LazyLock::new(|| Style::new("", Some(include_str!("open.js"))));

/// Who an invite is shown to.
pub enum Invitee<'a> {
    SignedIn(&'a Member),
    Anonymous { ticket: String },
}

fn is_refused(visit: &Visit) -> bool {
    matches!(visit.note, Some(Note::Refused { .. }))
}

pub fn paste(visit: &Visit, problem: Option<Problem>) -> Response {
    let problem = problem.filter(|_| !is_refused(visit));
    let status = problem.as_ref().map_or(StatusCode::OK, |problem| problem.status);
    let body = html! {
        @if let Some(problem) = problem { (Note::refused(problem, "")) }
        form #paste method="post" action=(visit.context.path(INVITE_ROUTE)) {
            (form_key())
            label for="link" { "Paste your invite's link" }
            input #link name="link" required inputmode="url" autocomplete="off" autocapitalize="none" spellcheck="false";
            button.primary { "Show the invite" }
        }
    };
    visit.card(&OPENING, status, "Join a shared page", body)
}

/// In place of a seat's page. `invite` is the route of the invite that led there.
pub fn signed_out(visit: &Visit, invite: Option<&str>, sign_in: &str) -> Response {
    let body = html! {
        p role="alert" { "This browser is not signed in. A guest comes back in by an invite's link." }
        p {
            a.button href=(visit.context.path(invite.unwrap_or(INVITE_ROUTE))) {
                @if invite.is_some() { "Open the invite again" } @else { "Open an invite" }
            }
        }
        p { a href=(sign_in) { "Sign in as a member instead" } }
    };
    visit.card(&STYLE, StatusCode::FORBIDDEN, "You are signed out", body)
}

pub fn invitation(
    visit: &Visit,
    opened: &Opened,
    invite: &Invite,
    seat: &GetSeatReply,
    invitee: Invitee,
) -> Response {
    let context = &visit.context;
    let join = |fields: Markup| {
        html! {
            form method="post" action=(context.path(INVITE_ROUTE)) {
                input type="hidden" name="link" value=(opened.secret);
                input type="hidden" name="choice" value="join";
                (form_key())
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
    let typed_name = match &visit.note {
        Some(Note::Refused { typed_name, .. }) => typed_name,
        _ => "",
    };
    let body = html! {
        dl {
            dt { "Site" } dd { (invite.origin) }
            @if !invite.title.is_empty() { dt { "Page" } dd { bdi { (invite.title) } } }
            @if !invite.label.is_empty() { dt { "Invite" } dd { bdi { (invite.label) } } }
            dt { "You can" }
            dd { (ability(invite.role, seat.may_propose)) @if invite.role == Role::Driver { ", if the person there agrees" } }
        }
        @if !is_refused(visit) { (obstacle(invite, seat)) }
        @match invitee {
            Invitee::SignedIn(member) => { (join(joining_as(member))) (sign_out_form(context, member, &opened.route())) }
            Invitee::Anonymous { ticket } if context.tenant.view.guests_use_provider => {
                p.muted { "The person at the tab will see the name on your account." }
                (sign_in(&ticket, html! {
                    button.primary name="choice" value="provider" { "Sign in to join" }
                    button.quiet name="choice" value="ask" { "Use a token instead" }
                }))
            }
            Invitee::Anonymous { ticket } => {
                (join(html! {
                    (shown_to(""))
                    label for="name" { "Your name" }
                    input #name name="name" value=(typed_name) required maxlength="64" autocomplete="name" aria-describedby="hint";
                    p #hint.muted { "The person at the tab will see it, marked as a guest." }
                }))
                (sign_in(&ticket, html! { button.quiet name="choice" value="ask" { "Sign in as a member instead" } }))
            }
        }
    };
    visit.card(&STYLE, StatusCode::OK, "You are invited", body)
}

/// What would refuse them now. Join stays, since it may pass before they have typed their name.
fn obstacle(invite: &Invite, seat: &GetSeatReply) -> Markup {
    let tab = Tab::of(seat);
    html! {
        @if !tab.is_connected() {
            p.note.warn role="status" { (tab.words().0) ". You can join only if it comes back." }
        } @else if seat.watchers_full && invite.role != Role::Driver {
            p.note.warn role="status" { "Every watching seat is taken. " (NO_WATCHING_SEAT) }
        }
    }
}
