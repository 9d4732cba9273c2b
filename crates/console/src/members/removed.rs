//! Those whom an administrator removed, and letting one back in.

use axum::{Form, extract::Query};
use maud::{Markup, html};
use tabwire_proto::auth::{Member, RestoreMemberRequest};

use super::{Target, batch, client, details, label, search_form};
use crate::{
    admin::Admin,
    failure::Result,
    listing::Cursor,
    notice::Notice,
    view::{self, named, panel, unseen},
};

pub const ROUTE: &str = "/console/members/removed";

pub async fn list(admin: Admin, Query(cursor): Query<Cursor>) -> Result {
    let members = batch(&admin, &cursor, true).await?;
    let list = html! {
        (search_form(&admin, ROUTE, &cursor))
        @if members.items.is_empty() { p.muted { "Nobody." } }
        @else { ul.rows { @for member in &members.items { (row(&admin, member)) } } }
    };
    let body = html! { (panel("Removed members", list)) (members.pager(&admin, ROUTE, &cursor)) };
    let lead = "Their subjects and emails stay out. Someone whom you restore is an ordinary member again, with no token.";
    Ok(view::page(&admin, None, lead, body))
}

pub async fn restore(admin: Admin, Form(Target { id, .. }): Form<Target>) -> Result {
    let request = RestoreMemberRequest { tenant: admin.tenant(), actor: admin.actor(), user_id: id };
    Ok(admin.done(Notice::MemberRestored(client(&admin).restore(request).await?.into_inner().name)))
}

fn row(admin: &Admin, member: &Member) -> Markup {
    html! {
        li.row {
            div { p { (named(&member.name)) } (details(member)) }
            form.actions method="post" action=(admin.site.path(ROUTE)) {
                button.quiet name="id" value=(member.id) { "Restore" (unseen(&label(member))) }
            }
        }
    }
}
