//! The HTML of the member's page.

use std::sync::LazyLock;

use axum::response::Response;
use maud::{Markup, html};
use serde::{Deserialize, Serialize};
use tabwire_platform::clock::now_ms;
use tabwire_tenancy::TenantContext;
use tabwire_web::{Style, copyable, sign_out_form};

use super::activity::{DAYS, Event};
use crate::{
    browser::ACCOUNT_ROUTE,
    members::owner,
    model::Member,
    time::{DAY_MS, HOUR_MS, MINUTE_MS, rfc_3339},
    tokens::listing::Client,
};

pub const OWNER_TOKEN_ADVICE: &str = "To replace the owner token, delete its file and restart the relay.";
static STYLE: LazyLock<Style> = LazyLock::new(|| Style::new(include_str!("account.css"), Some("")));

#[derive(Clone, Copy, Deserialize, Serialize)]
pub enum Notice {
    Disconnected,
    NotDisconnected,
}

pub fn page(
    context: &TenantContext,
    member: &Member,
    notice: Option<Notice>,
    clients: &[Client],
    activity: Option<&[Event]>,
) -> Response {
    let body = html! {
        (sign_out_form(context, &member.clone().into(), ACCOUNT_ROUTE))
        @match notice {
            Some(Notice::Disconnected) => { p.note.good role="status" { "That client is disconnected." } }
            Some(Notice::NotDisconnected) => {
                p.note.warn role="alert" { "Your sign-in had ended, so nothing was disconnected. Press Disconnect again." }
            }
            None => {}
        }
        @if clients.is_empty() {
            p { "No client is connected. To connect an AI assistant, give it this address:" }
            (copyable("the address", &context.url("/mcp")))
        } @else {
            p { "These AI assistants and other programs can act as you, in the browser tabs that let you in." }
            ul.rows { @for client in clients { (client_row(context, member, client)) } }
        }
        h2 { "Recent activity" }
        @match activity {
            None => { p { "Your activity cannot be shown just now. " a href=(context.path(ACCOUNT_ROUTE)) { "Try again" } } }
            Some([]) => { p.muted { "Nothing in the last " (DAYS) " days." } }
            Some(events) => { ol.rows { @for event in events { (event_row(event)) } } }
        }
    };
    STYLE.card(context.tenant.title(), "Your connected clients", body)
}

fn client_row(
    context: &TenantContext,
    member: &Member,
    Client { token, refreshed_at_ms }: &Client,
) -> Markup {
    let name = html! {
        @if let Some(name) = &token.client_name { bdi { (name) } } @else { "Access token " (token.id) }
    };
    html! {
        li {
            div {
                p { strong { (name) } }
                p.muted {
                    @if token.client_name.is_some() { "Connected " } @else { "Made " } (ago(token.created_at_ms)) "."
                    @if let Some(at_ms) = refreshed_at_ms { " Last seen " (ago(*at_ms)) "." }
                    @if *token.id == *owner::ID { " " (OWNER_TOKEN_ADVICE) }
                }
            }
            @if *token.id != *owner::ID {
                form method="post" action=(context.path(ACCOUNT_ROUTE)) {
                    input type="hidden" name="user" value=(member.id);
                    input type="hidden" name="client" value=(token.id);
                    button { "Disconnect" span.unseen { " " (name) } }
                }
            }
        }
    }
}

fn event_row(Event { sentence, count, at_ms }: &Event) -> Markup {
    html! {
        li { div { p { (sentence) } p.muted { @if *count > 1 { (count) " times, most recently " } (ago(*at_ms)) } } }
    }
}

/// The relay does not know the reader's time zone.
fn ago(at_ms: u64) -> Markup {
    html! { time datetime=(rfc_3339(at_ms)) title=(rfc_3339(at_ms)) { (age(now_ms().saturating_sub(at_ms))) } }
}

fn age(ms: u64) -> String {
    let units = [(DAY_MS, "day"), (HOUR_MS, "hour"), (MINUTE_MS, "minute")];
    match units.into_iter().map(|(length, unit)| (ms / length, unit)).find(|(count, _)| *count > 0) {
        None => "just now".into(),
        Some((1, unit)) => format!("1 {unit} ago"),
        Some((count, unit)) => format!("{count} {unit}s ago"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_age_is_told_in_its_largest_unit() {
        let ages = [MINUTE_MS - 1, MINUTE_MS, DAY_MS - 1, 40 * DAY_MS].map(age);
        assert_eq!(ages, ["just now", "1 minute ago", "23 hours ago", "40 days ago"]);
    }
}
