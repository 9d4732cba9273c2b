//! Those whom an administrator removed, and letting one back in.

use axum::{Form, extract::Query};
use maud::{Markup, html};
use serde::Deserialize;
use tabwire_proto::auth::{Member, RestoreMemberRequest};

use super::{
    parts::{details, label, search_form},
    service::{batch, client},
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
        (search_form(&admin, ROUTE, &cursor))
        @if members.items.is_empty() { p.muted { "Nobody." } }
        @else { ul.rows { @for member in &members.items { (row(&admin, member)) } } }
    };
    let body = html! { (panel("Removed members", list)) (members.pager(&admin, ROUTE, &cursor)) };
    let lead = "Their subjects and emails stay out. Someone whom you restore is an ordinary member again, with no token.";
    Ok(layout::page(&admin, None, lead, body))
}

pub async fn restore(admin: Admin, Form(Target { id }): Form<Target>) -> Result {
    let request = RestoreMemberRequest { tenant: admin.tenant(), actor: admin.actor(), user_id: id };
    Ok(admin.done(Notice::MemberRestored(client(&admin).restore(request).await?.into_inner().name)))
}

fn row(admin: &Admin, member: &Member) -> Markup {
    html! {
        li.row {
            div { p { (named(&member.name)) } (details(member)) }
            form.actions method="post" action=(admin.context.path(ROUTE)) {
                button.quiet name="id" value=(member.id) { "Restore" (visually_hidden(&label(member))) }
            }
        }
    }
}
