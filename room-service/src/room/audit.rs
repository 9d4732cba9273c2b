//! What the audit log is told about a call.

use tabwire_proto::{
    audit::{Kind, Record},
    link::{Answer, Confirmation, answer::Outcome},
    room::CallRequest,
};
use tabwire_rules::{Millis, is_tool_name, outcome_name, role_name};

use super::queue::Call;
use crate::key::is_page_id;

pub(super) fn intent(call: &Call, origin: &str, now: Millis) -> Record {
    // The caller wrote these two, and may have put anything there by mistake, a secret included.
    let if_valid =
        |text: &str, is_valid: fn(&str) -> bool| if is_valid(text) { text.to_owned() } else { String::new() };
    Record {
        tenant: call.caller.tenant.clone(),
        kind: Kind::Intent.into(),
        id: call.request.id.clone(),
        at_ms: now,
        page_id: if_valid(&call.request.page_id, is_page_id),
        tool: if_valid(&call.request.tool, is_tool_name),
        origin: origin.to_owned(),
        user_id: call.user_id().to_owned(),
        client: call.caller.client.as_ref().map(|client| client.name.clone()).unwrap_or_default(),
        role: role_name(call.role).to_owned(),
        ..Record::default()
    }
}

pub(super) fn outcome(call: &Call, origin: &str, answer: &Answer, now: Millis) -> Record {
    let cause = match &answer.outcome {
        Some(Outcome::Refusal(refusal)) => {
            refusal.reason().as_str_name().trim_start_matches("REASON_").to_lowercase()
        }
        _ => String::new(),
    };
    let confirmed_in = match answer.confirmation() {
        Confirmation::Unspecified => "",
        Confirmation::Page => "page",
        Confirmation::Client => "client",
    };
    Record {
        kind: Kind::Outcome.into(),
        outcome: outcome_name(answer).to_owned(),
        confirmed_in: confirmed_in.to_owned(),
        duration_ms: now.saturating_sub(call.arrived),
        cause,
        ..intent(call, origin, now)
    }
}

/// For a call that was refused before it reached a room.
pub fn turned_away(request: CallRequest, answer: &Answer, now: Millis) -> Record {
    outcome(&Call::new(request, now), "", answer, now)
}
