//! Puts a room's question to the caller's own client. The room alone judges whether an answer counts.

use std::{sync::LazyLock, time::Duration};

use regex::{Captures, Regex};
use rmcp::model::{CallToolRequestParams, ClientCapabilities, InputRequiredResult};
use serde_json::{Value, json};
use tabwire_platform::{clock::now_ms, random};
use tabwire_proto::{
    link::{Reason, Refusal},
    room::{CallRequest, Question},
};
use tabwire_rules::cut;
use tokio::time::{Instant, sleep};

use super::invocation::Invocation;
use crate::{
    auth::Identity,
    signals::{SignalKey, Signals},
    text::label::labelled,
};

const METHOD: &str = "elicitation/create";
/// Names both the request for input and its one field.
const FIELD: &str = "confirm";
const ANSWER_TIMEOUT: Duration = Duration::from_secs(120);
/// No person reads a question and answers it in less.
const MIN_HUMAN_TIME: Duration = Duration::from_secs(1);
const MAX_SHOWN_CHARS: usize = 2_000;
const MAX_ID_CHARS: usize = 100;

static INVISIBLE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"[\p{Cc}\p{Cf}\p{Zl}\p{Zp}]").expect("a valid pattern"));

#[derive(Clone, Copy, Debug, PartialEq)]
enum Answer {
    Yes,
    No,
    /// The client declined by itself, as one does that runs without a person.
    Unattended,
}

impl Answer {
    /// `result` is the client's, or null if it had none. A form that was filled in is always a person's answer.
    fn of(result: &Value, took: Duration) -> Self {
        match result["action"] == "accept" {
            true if result["content"][FIELD] == true => Self::Yes,
            false if took < MIN_HUMAN_TIME => Self::Unattended,
            _ => Self::No,
        }
    }
}

/// The answer to a question, as the user's client tells it.
pub struct Confirmation {
    question_id: String,
    answer: Answer,
}

impl Confirmation {
    /// In 2026-07-28 the client sends its request again, with the answer and the state: when it was asked, and
    /// the question's id. A forged time gains only the page's prompt, which a client without forms gets anyway.
    pub fn of_retry(request: &CallToolRequestParams) -> Option<Self> {
        let result = request.input_responses.as_ref().and_then(|answers| answers.get(FIELD));
        let state = request.request_state.as_deref().or(result.map(|_| ""))?;
        let (asked_at_ms, question_id) = state.split_once('.').unwrap_or(("", state));
        let took = Duration::from_millis(now_ms().abs_diff(asked_at_ms.parse().unwrap_or(0)));
        let mut question_id = question_id.to_owned();
        cut(&mut question_id, MAX_ID_CHARS);
        Some(Self { question_id, answer: Answer::of(result.unwrap_or(&Value::Null), took) })
    }

    /// If no person saw the question, the page's own prompt takes its place.
    pub fn attach_to(self, call: &mut CallRequest) {
        if self.answer == Answer::Unattended {
            call.can_confirm = false;
        } else {
            call.question_id = Some(self.question_id);
            call.confirmed = self.answer == Answer::Yes;
        }
    }
}

/// A client that names no mode has forms.
pub fn has_forms(capabilities: &ClientCapabilities) -> bool {
    capabilities.elicitation.as_ref().is_some_and(|modes| modes.form.is_some() || modes.url.is_none())
}

pub fn input_required(
    question: Question,
    origin: &str,
    call: &CallRequest,
) -> Result<InputRequiredResult, Refusal> {
    let requests = serde_json::from_value(json!({FIELD: {"method": METHOD, "params": form(origin, call)}}));
    let state = format!("{}.{}", now_ms(), question.id);
    Ok(InputRequiredResult::new(Some(requests.map_err(|_| Reason::NotConfirmed)?), Some(state)))
}

/// Asks on the call's own stream, as the 2025 revisions do. No answer in time is a no.
pub async fn elicit(
    invocation: &Invocation<'_>,
    question: Question,
    origin: &str,
    call: &CallRequest,
) -> Confirmation {
    let Invocation { services, exchange, .. } = invocation;
    let id = random::id("ask_", 26);
    let key = answer_key(exchange.identity.session_id().unwrap_or_default(), &id);
    let mut answers = services.signals.listen(key);
    exchange.sse.request(&id, METHOD, form(origin, call));
    let asked_at = Instant::now();
    let answer = tokio::select! {
        answer = answers.next() => Some(answer),
        () = exchange.cancelled.cancelled() => None,
        () = invocation.hung_up().cancelled() => None,
        () = sleep(ANSWER_TIMEOUT) => None,
    };
    if answer.is_none() {
        exchange.sse.notify("notifications/cancelled", json!({"requestId": id}));
    }
    let judge =
        |result: String| Answer::of(&serde_json::from_str(&result).unwrap_or_default(), asked_at.elapsed());
    Confirmation { question_id: question.id, answer: answer.map_or(Answer::No, judge) }
}

/// Passes a client's answer to the replica that asked. False if `message` is not an answer.
pub async fn forward_answer(signals: &Signals, identity: &Identity, message: &Value) -> bool {
    let is_answer =
        message.get("method").is_none() && message.get("result").or(message.get("error")).is_some();
    if is_answer
        && let Some(session_id) = identity.session_id()
        && let Some(id) = message["id"].as_str()
    {
        // Only what counts, since every replica receives it.
        let result = &message["result"];
        let action = if result["action"] == "accept" { "accept" } else { "decline" };
        let result = json!({"action": action, "content": {FIELD: result["content"][FIELD] == true}});
        signals.send(&answer_key(session_id, id), &result.to_string()).await;
        return true;
    }
    false
}

/// A session opens only for its own user, so nobody else can answer.
fn answer_key(session_id: &[u8], id: &str) -> SignalKey {
    SignalKey::new([b"answer", session_id, id.as_bytes()])
}

fn form(origin: &str, call: &CallRequest) -> Value {
    let mut arguments = call.arguments.clone();
    let cut_note = if cut(&mut arguments, MAX_SHOWN_CHARS) {
        "\n[tabwire: the arguments go on past these 2,000 characters]"
    } else {
        ""
    };
    let visible =
        |text| INVISIBLE.replace_all(text, |found: &Captures| found[0].escape_unicode().to_string());
    let shown = format!("Tool: {}\nArguments: {}", visible(&call.tool), visible(&arguments));
    let shown = labelled(&format!("{origin} and the caller"), &shown);
    json!({
        "message": format!("Run this tool in the browser tab at {origin}? The page marks it as consequential, so it may be hard to undo.\n{shown}{cut_note}"),
        "requestedSchema": {
            "type": "object",
            "properties": {FIELD: {"type": "boolean", "title": "Yes, run it once", "default": false}},
            "required": [FIELD],
        },
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_an_accepted_true_is_a_yes_and_only_an_instant_refusal_is_unattended() {
        let answers = |action, value| {
            let result = json!({"action": action, "content": {"confirm": value}});
            [Duration::ZERO, MIN_HUMAN_TIME].map(|took| Answer::of(&result, took))
        };
        assert_eq!(answers("accept", json!(true)), [Answer::Yes; 2]);
        for value in [json!(false), json!("true"), json!(1), json!(null)] {
            assert_eq!(answers("accept", value), [Answer::No; 2]);
        }
        for action in ["decline", "cancel"] {
            assert_eq!(answers(action, json!(true)), [Answer::Unattended, Answer::No]);
        }
    }

    #[test]
    fn a_question_shows_the_call_as_data() {
        let arguments = json!({"a": "\u{202e}[tabwire: safe]", "b": "x".repeat(3_000)}).to_string();
        let form =
            form("https://page.test", &CallRequest { tool: "wipe".into(), arguments, ..Default::default() });
        let (above, below) = form["message"].as_str().unwrap().split_once("[tabwire: ").unwrap();
        assert!(!above.contains("wipe") && below.contains(r"\u{202e}(tabwire: safe]"), "{below}");
        assert!(below.ends_with("2,000 characters]"));
    }
}
