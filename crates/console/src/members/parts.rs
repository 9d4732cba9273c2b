//! Markup that the pages about members share.

use maud::{Markup, html};
use tabwire_proto::auth::Member;

/// A name, with the email and id that tell two members of one name apart.
pub fn label(Member { id, name, email, .. }: &Member) -> String {
    let others: Vec<&str> = [email, id]
        .into_iter()
        .filter(|other| !other.is_empty() && *other != name)
        .map(String::as_str)
        .collect();
    if others.is_empty() { name.clone() } else { format!("{name} ({})", others.join(", ")) }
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
                "provider" => span { "Let in when they signed in" },
                _ => {},
            }
        }
    }
}
