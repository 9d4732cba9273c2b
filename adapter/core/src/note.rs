//! Entries for the session record. `Note` in the adapter's record/note.ts describes each field.

use tabwire_proto::link::{Call, Confirmation, Proposal, TimeBox};
use tabwire_rules::{confirmation_name, status_name};

use crate::{json::Json, outbox::Effect, person::write_call};

pub fn record_note(page_id: &str, record: u32, session: Option<&TimeBox>) -> Effect {
    Effect::Note(Json::write(|json| {
        json.text("type", "record");
        json.text("pageId", page_id);
        json.number("record", record.into());
        json.object("session", session, |json, session| {
            json.text("sessionId", &session.id);
            json.text("label", &session.label);
        });
    }))
}

pub fn call_note(call: &Call, record: u32, confirmation: Confirmation, outcome: &str) -> Effect {
    Effect::Note(Json::write(|json| {
        json.text("type", "call");
        json.number("record", record.into());
        json.text("callId", &call.id);
        write_call(json, &call.tool, &call.user, &call.client);
        json.text_or_null("proposalId", &call.proposal_id);
        json.text_or_null("confirmedIn", confirmation_name(confirmation));
        json.text("outcome", outcome);
    }))
}

pub fn proposal_note(proposal: &Proposal) -> Effect {
    Effect::Note(Json::write(|json| {
        json.text("type", "proposal");
        json.text("proposalId", &proposal.id);
        write_call(json, &proposal.tool, &proposal.user, &proposal.client);
        json.text("status", status_name(proposal.status()));
    }))
}
