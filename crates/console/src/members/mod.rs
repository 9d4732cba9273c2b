//! The tenant's members, and which of them are administrators.

pub mod edit;
pub mod removed;

use axum::{Form, extract::Query};
use maud::{Markup, html};
use serde::Deserialize;
use tabwire_platform::grpc::Channel;
use tabwire_proto::auth::{
    EditMemberRequest, ListMembersReply, ListMembersRequest, Member, PutMemberRequest, RemoveMemberRequest,
    members_client::MembersClient,
};

use crate::{
    admin::Admin,
    failure::{Failure, Result},
    listing::{Batch, Cursor, Listed},
    notice::Notice,
    section::Section,
    view::{self, Confirmation, field, named, panel, unseen},
};

const REMOVE: &str = "/console/members/remove";

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Draft {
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

impl Listed for Member {
    fn id(&self) -> &str {
        &self.id
    }

    async fn batch(admin: &Admin, cursor: &Cursor) -> Result<Batch<Self>> {
        batch(admin, cursor, false).await
    }
}

async fn batch(admin: &Admin, Cursor { after, search }: &Cursor, removed: bool) -> Result<Batch<Member>> {
    let request =
        ListMembersRequest { tenant: admin.tenant(), after: after.clone(), search: search.clone(), removed };
    let ListMembersReply { members, more } = client(admin).list(request).await?.into_inner();
    Ok(Batch { items: members, more })
}

/// A name, with what tells its bearer from a namesake.
pub fn label(Member { id, name, email, .. }: &Member) -> String {
    if email.is_empty() || email == name {
        format!("{name} ({id})")
    } else {
        format!("{name} ({email}, {id})")
    }
}

/// Narrows the members that `route` shows.
pub fn search_form(admin: &Admin, route: &str, cursor: &Cursor) -> Markup {
    html! {
        form.fields role="search" action=(admin.site.path(route)) {
            (field("Find", html! {
                input type="search" name="search" value=(cursor.search) placeholder="Part of a name or an email, or an id";
            }))
            button { "Search" }
        }
    }
}

pub async fn list(admin: Admin, Query(cursor): Query<Cursor>) -> Result {
    show(&admin, &cursor, &Draft::default(), None).await
}

pub async fn add(admin: Admin, Form(draft): Form<Draft>) -> Result {
    match create(&admin, &draft).await {
        Ok(member) => Ok(admin.done(Notice::MemberAdded(member.name))),
        Err(failure) => show(&admin, &Cursor::default(), &draft, Some(&failure)).await,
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
        .remove(RemoveMemberRequest { tenant: admin.tenant(), actor: admin.actor(), user: id })
        .await?;
    Ok(admin.done(Notice::MemberRemoved(name)))
}

fn client(admin: &Admin) -> MembersClient<Channel> {
    MembersClient::new(admin.services.auth.clone())
}

async fn change(admin: &Admin, request: EditMemberRequest) -> Result<Member> {
    let request = EditMemberRequest { tenant: admin.tenant(), actor: admin.actor(), ..request };
    Ok(client(admin).edit(request).await?.into_inner())
}

async fn create(admin: &Admin, draft: &Draft) -> Result<Member> {
    let [name, email, subject] = [&draft.name, &draft.email, &draft.subject].map(String::clone);
    let member = Some(Member { name, email, subject, admin: draft.admin, ..Member::default() });
    let request =
        PutMemberRequest { tenant: admin.tenant(), actor: admin.actor(), member, create_only: true };
    Ok(client(admin).put(request).await?.into_inner())
}

/// Takes only an id. The service would also take a name or an email, such as the administrator's own.
async fn current(admin: &Admin, id: &str) -> Result<Member> {
    let member = Member::find(admin, id).await?;
    member.ok_or_else(|| Failure::not_found("There is no such member. They may have been removed already."))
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

async fn show(admin: &Admin, cursor: &Cursor, draft: &Draft, failure: Option<&Failure>) -> Result {
    let (members, route) = (Member::batch(admin, cursor).await?, Section::Members.route());
    let list = html! {
        (search_form(admin, route, cursor))
        @if members.items.is_empty() { p.muted { "Nobody matches." } }
        @else { ul.rows { @for member in &members.items { (row(admin, member)) } } }
    };
    let body = html! {
        (panel("Add a member", form(admin, draft)))
        (panel("Current members", list))
        (members.pager(admin, route, cursor))
        p { a href=(admin.site.path(removed::ROUTE)) { "Removed members" } }
    };
    let lead = "Members can sign in and ask to pair with a page. Administrators can also use this console.";
    Ok(view::page(admin, failure, lead, body))
}

fn form(admin: &Admin, draft: &Draft) -> Markup {
    html! {
        form.fields method="post" action=(admin.home()) autocomplete="off" {
            (field("Name", html! { input name="name" value=(draft.name); }))
            (field("Email", html! { input name="email" type="email" value=(draft.email) aria-describedby="hint"; }))
            (field("Subject", html! {
                input name="subject" value=(draft.subject) autocapitalize="none" spellcheck="false" aria-describedby="hint";
            }))
            div.actions.whole {
                label.check { input type="checkbox" name="admin" value="true" checked[draft.admin]; "Administrator" }
                button.primary { "Add member" }
            }
        }
        p.hint #hint {
            "Give the email or the subject by which your identity provider knows them. With neither, they sign in only with a token."
        }
    }
}

fn details(member: &Member) -> Markup {
    html! {
        p.details {
            code { bdi { (member.id) } }
            @if !member.email.is_empty() { bdi { (member.email) } }
            @if !member.account().is_empty() { span { "Subject " bdi { (member.account()) } } }
            @match member.source.as_str() {
                "file" => span { "From the members file" },
                "declared" => span { "From the tenants file, which sets their role" },
                "provider" => span { "Let in by the identity provider" },
                _ => {},
            }
        }
    }
}

fn row(admin: &Admin, member: &Member) -> Markup {
    let (is_self, whom) = (member.id == admin.member.id, unseen(&label(member)));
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
                    form method="post" action=(admin.site.path("/console/members/role")) {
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
