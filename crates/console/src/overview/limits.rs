//! A tenant's quota and ceiling, in words.

use maud::{Markup, html};
use tabwire_proto::{
    auth::TenantView,
    link::policy::{Consequential, Invites, Proposers},
};

use crate::view::grouped;

const UNBOUNDED: &str = "Up to the page";

pub fn describe(tenant: &TenantView) -> Markup {
    let quota = tenant.quota.unwrap_or_default();
    let ceiling = tenant.ceiling.unwrap_or_default();
    let at_most = |limit: u32, otherwise: &str| match limit {
        0 => otherwise.to_owned(),
        _ => format!("At most {}", grouped(limit.into())),
    };
    let forbidden = |is_forbidden| if is_forbidden { "Not allowed" } else { UNBOUNDED }.to_owned();
    let consequential = match ceiling.consequential.map(|_| ceiling.consequential()) {
        Some(Consequential::Deny) => "Not allowed",
        Some(Consequential::Confirm) => "Only if confirmed",
        Some(Consequential::Allow) | None => UNBOUNDED,
    };
    let invites = match ceiling.invites.map(|_| ceiling.invites()) {
        Some(Invites::Off) => "Not allowed",
        Some(Invites::Watch) => "Only to watch",
        Some(Invites::All) | None => UNBOUNDED,
    };
    let proposals = match ceiling.proposals.map(|_| ceiling.proposals()) {
        Some(Proposers::Off) => "Not allowed",
        Some(Proposers::Members) => "Only from members",
        Some(Proposers::All) | None => UNBOUNDED,
    };
    let limits = [
        ("Calls a minute", at_most(quota.calls_per_minute, "No limit")),
        ("Live pages", at_most(quota.pages, "No limit")),
        ("Drivers on a page", at_most(ceiling.max_drivers, UNBOUNDED)),
        ("Consequential tools", consequential.to_owned()),
        ("Automatic approval", forbidden(ceiling.no_auto_approve)),
        ("Confirming in the client", forbidden(ceiling.no_confirming_in_client)),
        ("Invites", invites.to_owned()),
        ("Guests", if tenant.guests_use_provider { "Must sign in" } else { "Give a name" }.to_owned()),
        ("Proposals", proposals.to_owned()),
    ];
    html! {
        p.muted { "Whoever runs the relay sets these. A page's own policy can only be stricter." }
        dl.facts { @for (name, value) in limits { div { dt { (name) } dd { (value) } } } }
    }
}
