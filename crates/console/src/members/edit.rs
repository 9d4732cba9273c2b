//! Changing one member's name, email or subject.

use axum::{Form, extract::Query};
use maud::{Markup, html};
use serde::Deserialize;
use tabwire_proto::auth::{EditMemberRequest, Member};

use super::{
    parts::details,
    service::{change, current},
};
use crate::{
    admin::Admin,
    failure::{Failure, Result},
    layout,
    notice::Notice,
    view::{field, panel},
};

pub const ROUTE: &str = "/console/members/edit";

/// A field that the page does not offer is absent.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Input {
    id: String,
    name: Option<String>,
    email: Option<String>,
    subject: Option<String>,
    unbind: bool,
}

pub async fn show(admin: Admin, Query(Input { id, .. }): Query<Input>) -> Result {
    let member = current(&admin, &id).await?;
    let lead = "A member keeps their id, their bearer tokens and their history through any change.";
    let body = html! { (details(&member)) (form(&admin, &member)) };
    Ok(layout::page(&admin, lead, panel("Edit a member", body)))
}

pub async fn save(admin: Admin, Form(input): Form<Input>) -> Result {
    let Input { id, name, email, subject, unbind } = input;
    let user = current(&admin, &id).await?.id;
    if user == admin.member.id && (email.is_some() || subject.is_some() || unbind) {
        return Err(Failure::conflict("You cannot change how you sign in. Ask another administrator."));
    }
    let request = EditMemberRequest { user, name, email, subject, unbind, ..Default::default() };
    Ok(admin.done_and_return(Notice::MemberChanged(change(&admin, request).await?.name)))
}

fn form(admin: &Admin, member: &Member) -> Markup {
    let is_self = member.id == admin.member.id;
    let is_from_provider = member.source == "provider";
    let is_in_a_file = matches!(&*member.source, "declared" | "file");
    let can_unbind = !is_self && member.subject.is_empty() && !member.seen_subject.is_empty();
    let shown = |field, stored: &str| admin.typed(ROUTE, field).unwrap_or(stored).to_owned();
    html! {
        form.fields method="post" action=(admin.context.path(ROUTE)) autocomplete="off" {
            (admin.form_fields())
            input type="hidden" name="id" value=(member.id);
            (field("Name", html! {
                input name="name" value=(shown("name", &member.name)) required disabled[is_in_a_file];
            }))
            (field("Email", html! {
                input name="email" type="email" value=(shown("email", &member.email))
                    disabled[is_in_a_file || is_self || is_from_provider];
            }))
            (field("Subject", html! {
                input name="subject" value=(shown("subject", &member.subject)) autocapitalize="none"
                    placeholder=(member.seen_subject) spellcheck="false" disabled[is_in_a_file || is_self];
            }))
            @if can_unbind {
                label.check.full-width {
                    input type="checkbox" name="unbind" value="true" checked[admin.typed(ROUTE, "unbind") == Some("true")];
                    span { "Forget the account that signed in, so that the next one with this address is theirs" }
                }
            }
            div.actions.full-width {
                button.primary disabled[is_in_a_file && !can_unbind] { "Save" }
                a.button href=(admin.context.path(&admin.return_route())) { "Cancel" }
            }
        }
        p.hint {
            @if is_in_a_file { "Their name, email and subject are changed in the file that lists them." }
            @else if is_self { "Only another administrator can change how you sign in." }
            @else if is_from_provider { "The identity provider sets their email. A new subject signs their clients and browsers out." }
            @else { "A new email or subject signs their clients and browsers out. For someone else, add a new member." }
        }
    }
}
