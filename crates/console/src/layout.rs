//! The page layout: the header and navigation, around a section, a question or a failure.

use std::sync::LazyLock;

use axum::response::{IntoResponse as _, Response};
use maud::{Markup, html};
use tabwire_web::{Style, sign_out_form};

use crate::{admin::Admin, failure::Failure, section::Section};

static STYLE: LazyLock<Style> =
    LazyLock::new(|| Style::new(include_str!("console.css"), Some("")).with_own_forms_only());

/// The page of the administrator's section. `failure` is why its form was refused.
pub fn page(admin: &Admin, failure: Option<&Failure>, lead: &str, body: Markup) -> Response {
    let title = admin.section.title();
    let main = html! {
        h1 { (title) }
        p.lead { (lead) }
        @if let Some(failure) = failure { (alert(failure)) }
        @if let Some(notice) = &admin.notice { (notice) }
        (body)
    };
    (failure.map(|failure| failure.status).unwrap_or_default(), frame(admin, title, main)).into_response()
}

pub fn failure_page(admin: &Admin, failure: &Failure) -> Response {
    let title = "That did not work";
    let main = html! {
        h1 { (title) }
        (alert(failure))
        // A change may have worked although the page after it did not load.
        @if let Some(notice) = &admin.notice { (notice) }
        p { a href=(admin.home()) { "Back to " (admin.section.title()) } }
    };
    (failure.status, frame(admin, title, main)).into_response()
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
                (self.consequences)
                @for (name, value) in self.fields { input type="hidden" name=(name) value=(value); }
                div.actions {
                    button.danger { (self.action) }
                    a.button href=(admin.home()) { "Cancel" }
                }
            }
        };
        frame(admin, &title, main)
    }
}

fn alert(failure: &Failure) -> Markup {
    html! { p.note.bad role="alert" { bdi { (failure.message) } } }
}

fn frame(admin: &Admin, title: &str, main: Markup) -> Response {
    let Admin { context, member, .. } = admin;
    let body = html! {
        header {
            a.skip href="#main" { "Skip to the content" }
            div.masthead {
                p { strong { bdi { (context.tenant.title()) } } " " span.muted { "Tabwire console" } }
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
    STYLE.page(&format!("{title} · {}", context.tenant.title()), body)
}
