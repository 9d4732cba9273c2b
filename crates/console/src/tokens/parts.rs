//! Markup that the pages about tokens share.

use maud::{Markup, html};
use tabwire_proto::auth::Token;

use crate::view::{guest_tag, moment, named};

pub fn holder(token: &Token) -> Markup {
    html! { @if let Some(user) = &token.user { (named(&user.name)) (guest_tag(user)) } }
}

pub fn details(token: &Token) -> Markup {
    html! {
        p.details {
            code { (token.id) }
            @if let Some(user) = &token.user { span { "User " bdi { (user.id) } } }
            span { "Created " (moment(token.created_at_ms)) }
            span { @if let Some(at_ms) = token.expires_at_ms { "Expires " (moment(at_ms)) } @else { "Never expires" } }
        }
    }
}
