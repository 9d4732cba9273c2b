//! The list of members: adding one, changing their role, and removing them.

use axum::{Form, extract::Query};
use maud::{Markup, html};
use serde::Deserialize;
use tabwire_proto::auth::{EditMemberRequest, Member, PutMemberRequest, RemoveMemberRequest};

use super::{
    edit,
    parts::{details, label, search_form},
    removed,
    service::{change, client, current},
};
use crate::{
    admin::Admin,
    failure::{Failure, Result},
    layout::{self, Confirmation},
    listing::{Cursor, Listed as _},
    notice::Notice,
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
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Target {
    id: String,
    /// What they should become, when their role changes.
    admin: bool,
}

pub async fn index(admin: Admin, Query(cursor): Query<Cursor>) -> Result {
    show(&admin, &cursor, &Input::default(), None).await
}

pub async fn add(admin: Admin, Form(input): Form<Input>) -> Result {
    match create(&admin, &input).await {
        Ok(member) => Ok(admin.done(Notice::MemberAdded(member.name))),
        Err(failure) => show(&admin, &Cursor::default(), &input, Some(&failure)).await,
    }
}

pub async fn set_role(admin: Admin, Form(target): Form<Target>) -> Result {
    let id = someone_else(&admin, &target.id).await?.id;
    let member =
        change(&admin, EditMemberRequest { user: id, admin: Some(target.admin), ..Default::default() })
            .await?;
    let notice = if member.admin { Notice::MemberPromoted } else { Notice::MemberDemoted };
    Ok(admin.done(notice(member.name)))
}

pub async fn confirm_removal(admin: Admin, Query(target): Query<Target>) -> Result {
    let member = removable(&admin, &target.id).await?;
    let consequences = html! {
        p { (named(&member.name)) " loses every token and attachment at once, and cannot sign in until someone restores them." }
        (details(&member))
    };
    let fields = &[("id", &*member.id)];
    Ok(Confirmation { action: "Remove this member", consequences, route: REMOVE, fields }.ask(&admin))
}

pub async fn remove(admin: Admin, Form(target): Form<Target>) -> Result {
    let Member { id, name, .. } = removable(&admin, &target.id).await?;
    client(&admin)
        .remove(RemoveMemberRequest { tenant: admin.tenant(), actor: admin.actor(), user: id, by_id: true })
        .await?;
    Ok(admin.done(Notice::MemberRemoved(name)))
}

async fn create(admin: &Admin, input: &Input) -> Result<Member> {
    let [name, email, subject] = [&input.name, &input.email, &input.subject].map(String::clone);
    let member = Some(Member { name, email, subject, admin: input.admin, ..Member::default() });
    let request = PutMemberRequest {
        tenant: admin.tenant(),
        actor: admin.actor(),
        member,
        create_only: true,
        idempotency_key: String::new(),
    };
    Ok(client(admin).put(request).await?.into_inner())
}

async fn someone_else(admin: &Admin, id: &str) -> Result<Member> {
    if id == admin.member.id {
        return Err(Failure::conflict("You cannot remove or demote yourself. Ask another administrator."));
    }
    current(admin, id).await
}

async fn removable(admin: &Admin, id: &str) -> Result<Member> {
    let member = someone_else(admin, id).await?;
    if member.source == "file" {
        return Err(Failure::conflict("This member is in the members file, and can be removed only there."));
    }
    Ok(member)
}

async fn show(admin: &Admin, cursor: &Cursor, input: &Input, failure: Option<&Failure>) -> Result {
    let members = Member::batch(admin, cursor).await?;
    let route = Section::Members.route();
    let list = html! {
        (search_form(admin, route, cursor))
        @if members.items.is_empty() { p.muted { "Nobody matches." } }
        @else { ul.rows { @for member in &members.items { (row(admin, member)) } } }
    };
    let body = html! {
        (panel("Add a member", form(admin, input)))
        (panel("Current members", list))
        (members.pager(admin, route, cursor))
        p { a href=(admin.context.path(removed::ROUTE)) { "Removed members" } }
    };
    let lead = "Members can sign in and ask to pair with a page. Administrators can also use this console.";
    Ok(layout::page(admin, failure, lead, body))
}

fn form(admin: &Admin, input: &Input) -> Markup {
    html! {
        form.fields method="post" action=(admin.home()) autocomplete="off" {
            (field("Name", html! { input name="name" value=(input.name); }))
            (field("Email", html! { input name="email" type="email" value=(input.email) aria-describedby="hint"; }))
            (field("Subject", html! {
                input name="subject" value=(input.subject) autocapitalize="none" spellcheck="false" aria-describedby="hint";
            }))
            div.actions.full-width {
                label.check { input type="checkbox" name="admin" value="true" checked[input.admin]; "Administrator" }
                button.primary { "Add member" }
            }
        }
        p.hint #hint {
            "Give the email or the subject by which your identity provider knows them. With neither, they sign in only with a token."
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
                a href=(admin.link(edit::ROUTE, &[("id", &member.id)])) { "Edit" (whom) }
                @if !is_self {
                    form method="post" action=(admin.context.path("/console/members/role")) {
                        input type="hidden" name="id" value=(member.id);
                        button.quiet name="admin" value=(!member.admin) {
                            @if member.admin { "Make ordinary member" } @else { "Make administrator" } (whom)
                        }
                    }
                    @if member.source != "file" {
                        a.danger href=(admin.link(REMOVE, &[("id", &member.id)])) { "Remove" (whom) }
                    }
                }
            }
        }
    }
}
