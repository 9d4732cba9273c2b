//! The list of tokens, by kind.

use axum::extract::Query;
use maud::{Markup, html};
use tabwire_proto::auth::{Token, token::Kind};

use super::{
    create,
    parts::{details, holder},
    revoke,
};
use crate::{
    admin::Admin,
    failure::Result,
    layout,
    listing::{Cursor, Listed as _},
    section::Section,
    view::{panel, visually_hidden},
};

/// Each with its heading, and what to say when there is none.
const KINDS: [(Kind, &str, &str); 3] = [
    (Kind::Bearer, "Bearer tokens", "None. Create one for a script, or for a client that cannot sign in."),
    (Kind::Client, "Signed-in clients", "None. An MCP client appears here once its user has signed in."),
    (Kind::Browser, "Signed-in browsers", "None."),
];

pub async fn list(admin: Admin, Query(cursor): Query<Cursor>) -> Result {
    let tokens = Token::batch(&admin, &cursor).await?;
    let create_form = create::form(&admin, &cursor.search).await?;
    let is_all = !tokens.more && cursor.after.is_empty() && cursor.search.is_empty();
    let route = Section::Tokens.route();
    let body = html! {
        (panel("Create a bearer token", create_form))
        div.panel {
            (cursor.search_form(&admin, route))
            @if tokens.items.is_empty() && !is_all { p.muted { "No token matches." } }
        }
        @for (kind, heading, if_none) in KINDS {
            @let of_kind: Vec<_> = tokens.items.iter().filter(|token| token.kind() == kind).collect();
            @if !of_kind.is_empty() {
                (panel(heading, html! { ul.rows { @for token in of_kind { (row(&admin, token)) } } }))
            } @else if is_all {
                (panel(heading, html! { p.muted { (if_none) } }))
            }
        }
        (tokens.pager(&admin, route, &cursor))
    };
    Ok(layout::page(
        &admin,
        "Whoever holds one of these acts as its member or guest. The newest come first.",
        body,
    ))
}

fn row(admin: &Admin, token: &Token) -> Markup {
    let name = token.user.as_ref().map_or("", |user| &user.name);
    html! {
        li.row {
            div {
                p { (holder(token)) @if !token.client.is_empty() { " in " bdi { (token.client) } } }
                (details(token))
            }
            div.actions {
                a.danger href=(admin.link_with_return(revoke::ROUTE, &[("id", &token.id)])) {
                    "Revoke" (visually_hidden(name)) (visually_hidden(&token.id))
                }
            }
        }
    }
}
