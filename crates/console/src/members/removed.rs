//! Those whom an administrator removed, and letting one back in.

use axum::{Form, extract::Query};
use maud::{Markup, html};
use serde::Deserialize;
use tabwire_proto::auth::{Member, RestoreMemberRequest};

use super::{
    parts::{details, label},
    service::{batch, client, current},
};
use crate::{
    admin::Admin,
    failure::Result,
    layout,
    listing::Cursor,
    notice::Notice,
    view::{named, panel, visually_hidden},
};

pub const ROUTE: &str = "/console/members/removed";

#[derive(Deserialize)]
pub struct Target {
    #[serde(default)]
    id: String,
}

pub async fn list(admin: Admin, Query(cursor): Query<Cursor>) -> Result {
    let members = batch(&admin, &cursor, true).await?;
    let list = html! {
        (cursor.search_form(&admin, ROUTE))
        @if members.items.is_empty() { p.muted { @if cursor.search.is_empty() { "Nobody has been removed." } @else { "No removed member matches." } } }
        @else { ul.rows { @for member in &members.items { (row(&admin, member)) } } }
    };
    let body = html! { (panel("Removed members", list)) (members.pager(&admin, ROUTE, &cursor)) p { a href=(admin.home()) { "Current members" } } };
    let lead = "A removed member cannot sign in, or be added again. Someone whom you restore is an ordinary member again, with no token.";
    Ok(layout::page(&admin, lead, body))
}

pub async fn restore(admin: Admin, Form(Target { id }): Form<Target>) -> Result {
    let request = RestoreMemberRequest { tenant: admin.tenant(), actor: admin.actor(), user_id: id.clone() };
    let name = match client(&admin).restore(request).await {
        Ok(member) => member.into_inner().name,
        // They are a member already if the form came twice.
        Err(status) => current(&admin, &id).await.map_err(|_| status)?.name,
    };
    Ok(admin.done(Notice::MemberRestored(name)))
}

fn row(admin: &Admin, member: &Member) -> Markup {
    html! {
        li.row {
            div { p { (named(&member.name)) } (details(member)) }
            form.actions method="post" action=(admin.context.path(ROUTE)) {
                (admin.form_fields())
                button.quiet name="id" value=(member.id) { "Restore" (visually_hidden(&label(member))) }
            }
        }
    }
}
