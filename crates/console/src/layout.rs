//! The page layout: the header and navigation, around a section, a question or a failure.

use std::sync::LazyLock;

use axum::{
    http::StatusCode,
    response::{IntoResponse as _, Response},
};
use maud::{Markup, html};
use tabwire_proto::DEFAULT_TENANT;
use tabwire_web::{Style, sign_out_form};

use crate::{admin::Admin, failure::Failure, report::Outcome, section::Section};

static STYLE: LazyLock<Style> =
    LazyLock::new(|| Style::new(include_str!("console.css"), Some("")).with_own_forms_only());

/// The page of the administrator's section.
pub fn page(admin: &Admin, lead: &str, body: Markup) -> Response {
    let title = admin.section.title();
    frame(admin, title, html! { h1 { (title) } p.lead { (lead) } (report(admin)) (body) })
}

pub fn failure_page(admin: &Admin, failure: &Failure) -> Response {
    let status = failure.status();
    let title = if status == StatusCode::NOT_FOUND { "There is nothing here" } else { "That did not work" };
    let main = html! {
        h1 { (title) }
        (alert(failure))
        // A change may have worked although the page after it did not load.
        @if let Some(notice) = admin.notice() { (notice) }
        div.actions {
            @if status.is_server_error() { a.button href=(admin.context.path(&admin.here)) { "Try again" } }
            a.button href=(admin.context.path(&admin.return_route())) { "Back to " (admin.section.title()) }
        }
    };
    (status, frame(admin, title, main)).into_response()
}

/// Asks before something that is hard to undo.
pub struct Confirmation<'a> {
    /// Such as "Remove this member". It is the question and the button.
    pub action: &'a str,
    pub consequences: Markup,
    /// Where the answer is posted, and with what.
    pub route: &'a str,
    pub fields: &'a [(&'a str, &'a str)],
}

impl Confirmation<'_> {
    pub fn ask(self, admin: &Admin) -> Response {
        let title = format!("{}?", self.action);
        let main = html! {
            form.panel.question method="post" action=(admin.context.path(self.route)) {
                h1 { (title) }
                (report(admin))
                (self.consequences)
                (admin.form_fields())
                input type="hidden" name="confirmed" value="true";
                @for (name, value) in self.fields { input type="hidden" name=(name) value=(value); }
                div.actions {
                    button.danger { (self.action) }
                    a.button href=(admin.context.path(&admin.return_route())) { "Cancel" }
                }
            }
        };
        frame(admin, &title, main)
    }
}

fn report(admin: &Admin) -> Markup {
    html! {
        @match admin.report.as_ref().map(|report| &report.outcome) {
            Some(Outcome::Done(notice)) => (notice),
            Some(Outcome::Failed(failure)) => (alert(failure)),
            Some(Outcome::SignedOut) => p.note.warn role="status" {
                "You had to sign in again, so nothing has changed yet. Check what you meant to send, and send it again."
            },
            None => {},
        }
    }
}

pub fn alert(failure: &Failure) -> Markup {
    html! { p.note.bad role="alert" { bdi { (failure.message) } } }
}

fn frame(admin: &Admin, title: &str, main: Markup) -> Response {
    let Admin { context, member, .. } = admin;
    let is_unnamed = context.name() == DEFAULT_TENANT && context.tenant.view.title.is_empty();
    let body = html! {
        header {
            a.skip href="#main" { "Skip to the content" }
            div.masthead {
                p { strong { bdi { (context.tenant.title()) } } " " span.muted { @if !is_unnamed { "Tabwire " } "console" } }
                a href=(context.path("/account")) { "Your clients" }
                (sign_out_form(context, member, Section::Overview.route()))
            }
            nav aria-label="Console" {
                @for section in Section::ALL {
                    a href=(context.path(section.route())) aria-current=[(section == admin.section).then_some("page")] {
                        (section.title())
                    }
                }
            }
        }
        main #main { (main) }
    };
    let status = match admin.report.as_ref().map(|report| &report.outcome) {
        Some(Outcome::Failed(failure)) => failure.status(),
        _ => StatusCode::OK,
    };
    let owner = if is_unnamed { "Console" } else { context.tenant.title() };
    (status, STYLE.page(&format!("{title} · {owner}"), body)).into_response()
}
