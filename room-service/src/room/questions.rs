//! Confirmations that are asked for in the caller's client. The room keeps each, so a yes counts once on any replica.

use rand::rngs::StdRng;
use serde_json::Value;
use tabwire_platform::{digest, random};
use tabwire_proto::link::{Binding, Reason, Refusal};
use tabwire_rules::Millis;

use super::{queue::Call, stored::Question};

const LIFE_MS: Millis = 120_000;
const MAX_WAITING_PER_USER: usize = 4;

#[derive(Default)]
pub struct Questions(pub Vec<Question>);

/// The order of an object's members does not make it another call.
fn subject(call: &Call) -> Vec<u8> {
    let mut arguments: Value = serde_json::from_str(&call.request.arguments).unwrap_or_default();
    arguments.sort_all_objects();
    let client = call.caller.client.clone().unwrap_or_default();
    digest([&client.name, &client.version, &call.request.tool, &arguments.to_string()]).to_vec()
}

impl Questions {
    /// Returns the new question's id.
    pub fn ask(&mut self, call: &Call, rng: &mut StdRng, now: Millis) -> Result<String, Refusal> {
        self.0.retain(|question| now < question.expires_at);
        let is_waiting =
            |question: &&Question| question.user_id == call.user_id() && question.used_by.is_empty();
        if self.0.iter().filter(is_waiting).count() >= MAX_WAITING_PER_USER {
            return Err(Refusal::at_limit(Reason::TooManyQuestions, MAX_WAITING_PER_USER));
        }
        let (id, user_id) = (random::id_from(rng, "ask_", 26), call.user_id().to_owned());
        self.0.push(Question {
            id: id.clone(),
            user_id,
            subject: subject(call),
            expires_at: now + LIFE_MS,
            used_by: String::new(),
            binding: call.binding,
        });
        Ok(id)
    }

    pub fn binding(&self, id: &str) -> Option<Binding> {
        self.0.iter().find(|question| question.id == id)?.binding
    }

    /// Uses the question up, and says whether `call` brings a yes to it.
    pub fn answer(&mut self, id: &str, call: &Call, now: Millis) -> bool {
        let is_its = |question: &Question| {
            question.id == id && question.user_id == call.user_id() && question.subject == subject(call)
        };
        let Some(index) = self.0.iter().position(is_its) else { return false };
        let question = &mut self.0[index];
        if !question.used_by.is_empty() {
            return question.used_by == call.request.id;
        }
        let is_yes = call.request.confirmed && now < question.expires_at;
        if is_yes {
            question.used_by.clone_from(&call.request.id);
        } else {
            self.0.remove(index);
        }
        is_yes
    }
}

#[cfg(test)]
mod tests {
    use rand::SeedableRng as _;
    use tabwire_proto::room::CallRequest;

    use super::*;

    #[test]
    fn a_yes_counts_for_one_call_with_those_arguments_within_two_minutes() {
        let call = |id: &str, arguments: &str| {
            Call::new(
                CallRequest {
                    id: id.into(),
                    arguments: arguments.into(),
                    confirmed: true,
                    ..CallRequest::default()
                },
                0,
            )
        };
        let (mut questions, mut rng) = (Questions::default(), StdRng::seed_from_u64(0));
        let [first, second, ..] =
            [(); 4].map(|()| questions.ask(&call("", r#"{"a":1,"b":2}"#), &mut rng, 0).unwrap());
        assert!(questions.ask(&call("", "{}"), &mut rng, 0).is_err());

        let same = r#"{"b":2, "a":1}"#;
        assert!(
            !questions.answer(&first, &call("1", r#"{"a":1}"#), 0)
                && !questions.answer("forged", &call("1", same), 0)
        );
        assert!(
            questions.answer(&first, &call("1", same), LIFE_MS - 1)
                && questions.answer(&first, &call("1", same), LIFE_MS)
        );
        assert!(
            !questions.answer(&first, &call("2", same), 0)
                && !questions.answer(&second, &call("3", same), LIFE_MS)
        );
    }
}
