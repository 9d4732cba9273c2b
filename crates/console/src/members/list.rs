//! The list of members: adding one, changing their role, and removing them.

use axum::{Form, extract::Query};
use maud::{Markup, html};
use serde::Deserialize;
use tabwire_proto::auth::{EditMemberRequest, Member, PutMemberRequest, RemoveMemberRequest};
use tabwire_web::idempotency_key;

use super::{
    edit,
    parts::{details, label},
    removed,
    service::{change, client, current},
};
use crate::{
    admin::Admin,
    failure::{Failure, Result},
    layout::{self, Confirmation},
    listing::{Cursor, Listed as _},
    notice::Notice,
    people::People,
    section::Section,
    view::{field, named, panel, visually_hidden},
};

const REMOVE: &str = "/console/members/remove";

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Input {
    name: String,
    email: String,
    subject: String,
    admin: bool,
    key: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Target {
    id: String,
    /// What they should become, when their role changes.
    admin: bool,
}

pub async fn index(admin: Admin, Query(cursor): Query<Cursor>) -> Result {
    let members = Member::batch(&admin, &cursor).await?;
    // Someone who was just added comes first, wherever their place in the list is.
    let added = match admin.notice() {
        Some(Notice::MemberAdded { id, .. }) => Member::find(&admin, id).await?,
        _ => None,
    };
    let others =
        members.items.iter().filter(|member| added.as_ref().is_none_or(|added| added.id != member.id));
    let shown: Vec<_> = added.iter().chain(others).collect();
    let route = Section::Members.route();
    let list = html! {
        (cursor.search_form(&admin, route))
        @if shown.is_empty() { p.muted { "No current member matches." } }
        @else { ul.rows { @for member in shown { (row(&admin, member)) } } }
    };
    let body = html! {
        (panel("Add a member", form(&admin)))
        (panel("Current members", list))
        (members.pager(&admin, route, &cursor))
        p { a href=(admin.link(removed::ROUTE, &[("search", &cursor.search)])) { "Removed members" } }
    };
    let lead = "Members can sign in and ask to pair with a page. Administrators can also use this console.";
    Ok(layout::page(&admin, lead, body))
}

pub async fn add(admin: Admin, Form(input): Form<Input>) -> Result {
    let Input { name, email, subject, admin: is_admin, key } = input;
    let request = PutMemberRequest {
        tenant: admin.tenant(),
        actor: admin.actor(),
        idempotency_key: idempotency_key(&key, &[&name, &email, &subject, &is_admin.to_string()]),
        member: Some(Member { name, email, subject, admin: is_admin, ..Member::default() }),
        create_only: true,
    };
    let Member { id, name, .. } = client(&admin).put(request).await?.into_inner();
    Ok(admin.done(Notice::MemberAdded { id, name }))
}

pub async fn set_role(admin: Admin, Form(target): Form<Target>) -> Result {
    refuse_self(&admin, &target.id)?;
    let id = current(&admin, &target.id).await?.id;
    let member =
        change(&admin, EditMemberRequest { user: id, admin: Some(target.admin), ..Default::default() })
            .await?;
    let notice = if member.admin { Notice::MemberPromoted } else { Notice::MemberDemoted };
    Ok(admin.done(notice(member.name)))
}

pub async fn confirm_removal(admin: Admin, Query(target): Query<Target>) -> Result {
    refuse_self(&admin, &target.id)?;
    let member = current(&admin, &target.id).await?;
    if member.source == "file" {
        return Err(Failure::conflict("This member is in the members file, and can be removed only there."));
    }
    let consequences = html! {
        p { (named(&member.name)) " loses every token and attachment at once, and cannot sign in until someone restores them." }
        (details(&member))
    };
    let fields = &[("id", &*member.id)];
    Ok(Confirmation { action: "Remove this member", consequences, route: REMOVE, fields }.ask(&admin))
}

/// The service takes a repeat as done.
pub async fn remove(admin: Admin, Form(Target { id, .. }): Form<Target>) -> Result {
    refuse_self(&admin, &id)?;
    let request =
        RemoveMemberRequest { tenant: admin.tenant(), actor: admin.actor(), user: id.clone(), by_id: true };
    client(&admin).remove(request).await?;
    let people = People::with_ids(&admin, [&*id]).await?;
    let name = people.get(&id).map_or(&id, |person| &person.name);
    Ok(admin.done_and_return(Notice::MemberRemoved(name.clone())))
}

fn refuse_self(admin: &Admin, id: &str) -> Result<()> {
    if id.trim() == admin.member.id {
        return Err(Failure::conflict("You cannot remove or demote yourself. Ask another administrator."));
    }
    Ok(())
}

fn form(admin: &Admin) -> Markup {
    let typed = |field| admin.typed(admin.section.route(), field);
    html! {
        form.fields method="post" action=(admin.home()) autocomplete="off" {
            (admin.form_fields())
            (field("Name", html! { input name="name" value=[typed("name")]; }))
            (field("Email", html! { input name="email" type="email" value=[typed("email")] aria-describedby="hint"; }))
            (field("Subject", html! {
                input name="subject" value=[typed("subject")] autocapitalize="none" spellcheck="false" aria-describedby="hint";
            }))
            div.actions.full-width {
                label.check { input type="checkbox" name="admin" value="true" checked[typed("admin") == Some("true")]; "Administrator" }
                button.primary { "Add member" }
            }
        }
        p.hint #hint {
            "Give the email or the subject (the user id) by which your identity provider or your app knows them. "
            "With neither, they sign in only with a token."
        }
    }
}

fn row(admin: &Admin, member: &Member) -> Markup {
    let is_self = member.id == admin.member.id;
    let whom = visually_hidden(&label(member));
    html! {
        li.row {
            div {
                p {
                    (named(&member.name))
                    @if member.admin { " " span.tag.accent { "Administrator" } }
                    @if is_self { " " span.tag { "You" } }
                }
                (details(member))
            }
            div.actions {
                a href=(admin.link(Section::Audit.route(), &[("user", &member.id)])) { "Activity" (whom) }
                a href=(admin.link_with_return(edit::ROUTE, &[("id", &member.id)])) { "Edit" (whom) }
                @if !is_self {
                    form method="post" action=(admin.context.path("/console/members/role")) {
                        (admin.form_fields())
                        input type="hidden" name="id" value=(member.id);
                        button.quiet name="admin" value=(!member.admin) {
                            @if member.admin { "Make ordinary member" } @else { "Make administrator" } (whom)
                        }
                    }
                    @if member.source != "file" {
                        a.danger href=(admin.link_with_return(REMOVE, &[("id", &member.id)])) { "Remove" (whom) }
                    }
                }
            }
        }
    }
}
