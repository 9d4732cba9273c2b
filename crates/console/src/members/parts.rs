//! Markup that the pages about members share.

use maud::{Markup, html};
use tabwire_proto::auth::Member;

use crate::{admin::Admin, listing::Cursor, view::field};

/// A name, with the email and id that tell two members of one name apart.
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
        form.fields role="search" action=(admin.context.path(route)) {
            (field("Find", html! {
                input type="search" name="search" value=(cursor.search) placeholder="Part of a name or an email, or an id";
            }))
            button { "Search" }
        }
    }
}

pub fn details(member: &Member) -> Markup {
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
