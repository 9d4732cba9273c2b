//! Confirmations that are asked for in the caller's MCP client.

use serde_json::Value;
use tabwire_ids::{CallId, UserId, or_empty};
use tabwire_proto::link::{Binding, Reason, Refusal};
use tabwire_rules::Millis;

use super::request::ToolCall;
use crate::{
    context::Context,
    crypto::digest_parts,
    snapshot::{self, QUESTION_TTL_MS},
};

const MAX_OPEN_PER_USER: usize = 4;

struct Question {
    id: String,
    user: UserId,
    /// A digest of the client, the tool and the arguments.
    subject: Vec<u8>,
    expires_at: Millis,
    /// The call that brought its yes, which may come again as a repeat.
    used_by: Option<CallId>,
    binding: Option<Binding>,
}

/// A yes counts for one call, with the same user, client, tool and arguments. Questions are stored, so that
/// this holds on any replica.
#[derive(Default)]
pub struct Confirmations(Vec<Question>);

impl Confirmations {
    pub fn restore(stored: Vec<snapshot::Question>) -> Self {
        let restore = |stored: snapshot::Question| Question {
            id: stored.id,
            user: UserId::new(stored.user_id),
            subject: stored.subject,
            expires_at: stored.expires_at,
            used_by: CallId::parse(&stored.used_by),
            binding: stored.binding,
        };
        Self(stored.into_iter().map(restore).collect())
    }

    pub fn snapshot(&self) -> Vec<snapshot::Question> {
        let store = |question: &Question| snapshot::Question {
            id: question.id.clone(),
            user_id: question.user.to_string(),
            subject: question.subject.clone(),
            expires_at: question.expires_at,
            used_by: or_empty(question.used_by.as_ref()),
            binding: question.binding,
        };
        self.0.iter().map(store).collect()
    }

    /// Returns the new question's id.
    pub fn ask(
        &mut self,
        call: &ToolCall,
        binding: Option<Binding>,
        cx: &mut Context,
    ) -> Result<String, Refusal> {
        cx.revisions.bump();
        self.0.retain(|question| cx.now() < question.expires_at);
        let user = call.caller.id().clone();
        let open = self.0.iter().filter(|question| question.user == user && question.used_by.is_none());
        if open.count() >= MAX_OPEN_PER_USER {
            return Err(Refusal::at_limit(Reason::TooManyQuestions, MAX_OPEN_PER_USER));
        }
        let id = cx.random_id("ask_", 26);
        let expires_at = cx.now() + QUESTION_TTL_MS;
        self.0.push(Question {
            id: id.clone(),
            user,
            subject: subject(call),
            expires_at,
            used_by: None,
            binding,
        });
        Ok(id)
    }

    /// Uses the question up. If `call` brings a valid yes, returns what the question was bound to.
    pub fn answer(
        &mut self,
        id: &str,
        confirmed: bool,
        call: &ToolCall,
        now: Millis,
    ) -> Result<Option<Binding>, Reason> {
        let is_for_call = |question: &Question| {
            question.id == id && question.user == *call.caller.id() && question.subject == subject(call)
        };
        let index = self.0.iter().position(is_for_call).ok_or(Reason::NotConfirmed)?;
        let question = &mut self.0[index];
        if question.used_by.is_none() && !(confirmed && now < question.expires_at) {
            self.0.remove(index);
            return Err(Reason::NotConfirmed);
        }
        let used_by = question.used_by.get_or_insert_with(|| call.id.clone());
        if *used_by == call.id { Ok(question.binding) } else { Err(Reason::NotConfirmed) }
    }
}

/// The order of an object's members does not make it another call.
fn subject(call: &ToolCall) -> Vec<u8> {
    let mut arguments: Value = serde_json::from_str(&call.arguments).unwrap_or_default();
    arguments.sort_all_objects();
    let client = call.caller.client.clone().unwrap_or_default();
    digest_parts(&[&client.name, &client.version, &call.tool, &arguments.to_string()].map(String::as_bytes))
        .to_vec()
}
