//! Creating a bearer token.

use axum::Form;
use maud::{Markup, html};
use serde::Deserialize;
use tabwire_proto::auth::{CreateTokenReply, CreateTokenRequest, Member};
use tabwire_web::idempotency_key;
use tonic::Code;

use super::service::client;
use crate::{
    admin::Admin,
    failure::{Failure, Result},
    listing::{Cursor, Listed as _},
    members,
    notice::Notice,
    section::Section,
    view::{counted, field},
};

const LIFETIMES_IN_DAYS: [u64; 5] = [1, 7, 30, 90, 365];
const USUAL_DAYS: u64 = 30;
const DAY_MS: u64 = 86_400_000;

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Input {
    member: String,
    days: Option<u64>,
    key: String,
}

/// The same form gets the same secret for a minute, because a double click discards the first answer.
pub async fn create(admin: Admin, Form(Input { member, days, key }): Form<Input>) -> Result {
    let days = days.unwrap_or(USUAL_DAYS);
    if !LIFETIMES_IN_DAYS.contains(&days) {
        return Err(Failure::invalid("Choose one of the lifetimes in the list."));
    }
    let request = CreateTokenRequest {
        tenant: admin.tenant(),
        actor: admin.actor(),
        idempotency_key: idempotency_key(&key, &[&member, &days.to_string()]),
        user_name: member,
        by_id: true,
        lifetime_ms: Some(days * DAY_MS),
    };
    let created = client(&admin).create(request).await.map_err(|status| match status.code() {
        Code::AlreadyExists => Failure::conflict(
            "This form has made its token already, and a secret is not shown again. If you do not have it, revoke that token below and create another.",
        ),
        _ => status.into(),
    });
    let CreateTokenReply { token, secret, .. } = created?.into_inner();
    let user = token.and_then(|token| token.user).unwrap_or_default();
    let member = members::label(&Member { id: user.id, name: user.name, ..Member::default() });
    // The newest token is at the start of the whole list.
    Ok(admin.done_at(Section::Tokens.route(), Notice::TokenCreated { member, secret }))
}

/// With too many members for one list, it offers those whom `search` finds.
pub async fn form(admin: &Admin, search: &str) -> Result<Markup> {
    let mut members = Member::batch(admin, &Cursor::default()).await?;
    let is_partial = members.more;
    if is_partial && !search.is_empty() {
        members = Member::batch(admin, &Cursor { search: search.into(), ..Cursor::default() }).await?;
    }
    let mut choices: Vec<_> =
        members.items.iter().map(|member| (members::label(member), &*member.id)).collect();
    choices.sort_by_cached_key(|(label, _)| label.to_lowercase());
    let typed = |field| admin.typed(Section::Tokens.route(), field);
    let chosen_days = typed("days").and_then(|days| days.parse().ok()).unwrap_or(USUAL_DAYS);
    Ok(html! {
        form.fields method="post" action=(admin.home()) autocomplete="off" {
            (admin.form_fields())
            (field("Member", html! {
                select name="member" required aria-describedby="hint" {
                    option value="" { @if choices.is_empty() { "Nobody matches" } @else { "Choose one" } }
                    @for (label, id) in choices { option value=(id) selected[typed("member") == Some(id)] { (label) } }
                }
            }))
            (field("Expires after", html! {
                select name="days" {
                    @for days in LIFETIMES_IN_DAYS {
                        option value=(days) selected[days == chosen_days] { (counted(days, "day")) }
                    }
                }
            }))
            button.primary { "Create token" }
        }
        p.hint #hint {
            @if is_partial { "There are too many members to list. The search below narrows this choice too. " }
            "For a script or someone new, first " a href=(admin.context.path(Section::Members.route())) { "add a member" } "."
        }
    })
}
