//! A member's part of the audit log, in plain words.

use std::time::Duration;

use maud::{Markup, html};
use tabwire_ids::{TenantId, UserId};
use tabwire_platform::{clock::now_ms, grpc::Channel};
use tabwire_proto::audit::{Filter, Kind, ListRequest, Record, audit_client::AuditClient};
use tokio::time::timeout;

use crate::time::DAY_MS;

pub const DAYS: u64 = 30;
/// Many records have no sentence, or repeat the one before.
const MAX_RECORDS: u32 = 500;
const MAX_EVENTS: usize = 30;
const TIMEOUT: Duration = Duration::from_secs(3);

pub struct Event {
    pub sentence: Markup,
    /// How often it happened in a row, and when it last did.
    pub count: usize,
    pub at_ms: u64,
}

/// Newest first. `None` if the log cannot be read, which must not keep anyone from disconnecting a client.
pub async fn recent(audit: &Channel, tenant: &TenantId, user: &UserId) -> Option<Vec<Event>> {
    let since_ms = now_ms().saturating_sub(DAYS * DAY_MS);
    let request = ListRequest {
        tenant: tenant.to_string(),
        filter: Some(Filter { user_id: user.to_string(), since_ms, ..Filter::default() }),
        newest_first: true,
        limit: MAX_RECORDS,
        ..ListRequest::default()
    };
    let reply = timeout(TIMEOUT, AuditClient::new(audit.clone()).list(request)).await.ok()?.ok()?;
    let records = reply.into_inner().entries.into_iter().filter_map(|entry| entry.record);
    // The filter also finds what they did to others, as an administrator.
    Some(events(records.filter(|record| record.user_id == **user)))
}

fn events(records: impl Iterator<Item = Record>) -> Vec<Event> {
    let mut events: Vec<Event> = Vec::new();
    for record in records {
        let Some(sentence) = sentence(&record) else { continue };
        match events.last_mut() {
            Some(last) if last.sentence.0 == sentence.0 => last.count += 1,
            _ => events.push(Event { sentence, count: 1, at_ms: record.at_ms }),
        }
    }
    events.truncate(MAX_EVENTS);
    events
}

fn sentence(record: &Record) -> Option<Markup> {
    let client =
        html! { @if record.client.is_empty() { "A client" } @else { strong { bdi { (record.client) } } } };
    let tool = html! { @if record.tool.is_empty() { "a tool" } @else { code { bdi { (record.tool) } } } };
    let site = record.origin.split_once("://").map_or(&*record.origin, |(_, host)| host);
    let on_site = html! { @if !site.is_empty() { " on " bdi { (site) } } };
    if record.kind() == Kind::Outcome {
        let (verb, ending) = describe_call(&record.outcome);
        return Some(html! { (client) " " (verb) " " (tool) (on_site) (ending) });
    }
    let access = if record.role == "driver" { "read and make changes" } else { "only read" };
    Some(match &*record.action {
        "client_allowed" => html! { (client) " was connected." },
        "client_signed_out" => html! { (client) " signed out." },
        "token_created" => html! { "An access token was made for you." },
        "token_revoked" if !record.client.is_empty() => html! { (client) " was disconnected." },
        "token_revoked" => html! { "An access token or a browser's sign-in was ended." },
        "provider_signed_out" | "provider_refused" if !record.client.is_empty() => {
            html! { (client) " was disconnected, because your sign-in ended." }
        }
        "code_reused" | "refresh_token_reused" => {
            html! { (client) " was disconnected, because someone may have copied its sign-in." }
        }
        "attached" => html! { "A tab" (on_site) " let your clients in. They can " (access) " there." },
        "role_changed" => html! { "Your clients can now " (access) " in a tab" (on_site) "." },
        "remembered" => html! { "Your clients are now always allowed" (on_site) ", in one browser." },
        "forgotten" => html! { "A browser no longer always allows your clients" (on_site) "." },
        "detached" => html! { "Your clients left a tab" (on_site) "." },
        "revoked" => html! { "A tab" (on_site) " removed your clients." },
        "attachment_ended" => html! { "An administrator removed your clients from a tab" (on_site) "." },
        "idled_out" | "session_over" => html! { "Your clients' time in a tab" (on_site) " ran out." },
        "proposal_accepted" => html! { "The proposal to use " (tool) (on_site) " was accepted." },
        "proposal_dismissed" => html! { "The proposal to use " (tool) (on_site) " was dismissed." },
        _ => return None,
    })
}

/// What comes before the tool's name, and what ends the sentence.
fn describe_call(outcome: &str) -> (&'static str, &'static str) {
    let ending = match outcome {
        "ok" => return ("used", "."),
        "tool_error" => return ("used", ", and the page reported an error."),
        "proposed" => return ("proposed to use", "."),
        "denied_by_operator" | "not_confirmed" => ", and that was declined.",
        "not_answered" => ", and nobody answered the prompt.",
        "role_denied" | "not_attached" => ", and was not allowed to.",
        "page_asleep" | "page_gone" | "page_busy" => ", and the tab was closed, asleep or busy.",
        "invalid_arguments" | "tool_not_found" | "rate_limited" => ", and the request was refused.",
        "cancelled" => ", and then cancelled. It may have run.",
        "outcome_unknown" | "timeout" => ", and got no answer. It may have run.",
        _ => ", and that did not work.",
    };
    ("asked to use", ending)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tells_each_call_once_and_keeps_names_as_text() {
        let call = |kind: Kind, outcome: &str, at_ms| Record {
            kind: kind.into(),
            outcome: outcome.into(),
            at_ms,
            client: "<i>".into(),
            tool: "add".into(),
            origin: "https://app.test".into(),
            ..Record::default()
        };
        let records = [
            call(Kind::Outcome, "ok", 4),
            call(Kind::Intent, "", 3),
            call(Kind::Outcome, "ok", 2),
            call(Kind::Outcome, "outcome_unknown", 1),
        ];
        let [repeated, unknown] = &events(records.into_iter())[..] else { panic!("two events") };
        assert_eq!((repeated.count, repeated.at_ms, unknown.count), (2, 4, 1));
        assert_eq!(
            repeated.sentence.0,
            "<strong><bdi>&lt;i&gt;</bdi></strong> used <code><bdi>add</bdi></code> on <bdi>app.test</bdi>."
        );
        assert!(unknown.sentence.0.ends_with("It may have run."));
    }
}
