//! Entries for the session record. `Note` in the adapter's record/note.ts describes each field.

use serde::Serialize;
use tabwire_proto::link::{self, Confirmation, TimeBox};
use tabwire_rules::status_name;

use crate::person::{Person, non_empty};

#[derive(Debug, PartialEq)]
pub enum Note {
    Record {
        page_id: String,
        record: u32,
        session: Option<TimeBox>,
    },
    /// Without its arguments.
    Call {
        call: link::Call,
        record: u32,
        confirmation: Confirmation,
        outcome: &'static str,
    },
    Proposal(link::Proposal),
}

/// One JSON shape for all three kinds, which keeps the download small.
#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Fields<'a> {
    r#type: &'static str,
    page_id: &'a str,
    record: u32,
    session: Option<Session<'a>>,
    call_id: &'a str,
    proposal_id: Option<&'a str>,
    caller: Person<'a>,
    tool: &'a str,
    confirmed_in: Option<&'a str>,
    outcome: &'a str,
    status: &'a str,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Session<'a> {
    session_id: &'a str,
    label: &'a str,
}

impl Note {
    pub(crate) fn call(
        frame: &link::Call,
        record: u32,
        confirmation: Confirmation,
        outcome: &'static str,
    ) -> Self {
        let call = link::Call { arguments: String::new(), ..frame.clone() };
        Self::Call { call, record, confirmation, outcome }
    }

    pub fn fields(&self) -> Fields<'_> {
        match self {
            Self::Record { page_id, record, session } => {
                let session = session
                    .as_ref()
                    .map(|session| Session { session_id: &session.id, label: &session.label });
                Fields { r#type: "record", page_id, record: *record, session, ..Fields::default() }
            }
            Self::Call { call, record, confirmation, outcome } => Fields {
                r#type: "call",
                record: *record,
                call_id: &call.id,
                proposal_id: non_empty(&call.proposal_id),
                caller: Person::caller(&call.user, &call.client),
                tool: &call.tool,
                confirmed_in: non_empty(tabwire_rules::confirmation_name(*confirmation)),
                outcome,
                ..Fields::default()
            },
            Self::Proposal(proposal) => Fields {
                r#type: "proposal",
                proposal_id: Some(&proposal.id),
                caller: Person::caller(&proposal.user, &proposal.client),
                tool: &proposal.tool,
                status: status_name(proposal.status()),
                ..Fields::default()
            },
        }
    }
}
