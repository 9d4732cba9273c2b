//! Puts a room's question to the caller's own client. The room alone judges whether an answer counts.

use std::{sync::LazyLock, time::Duration};

use regex::{Captures, Regex};
use rmcp::model::{CallToolRequestParams, ClientCapabilities, InputRequiredResult};
use serde_json::{Value, json};
use tabwire_platform::random;
use tabwire_proto::{
    link::{Reason, Refusal},
    room::{CallRequest, Question},
};
use tabwire_rules::cut;
use tokio::time::sleep;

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
const MAX_SHOWN_CHARS: usize = 2_000;
const MAX_ID_CHARS: usize = 100;

static INVISIBLE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"[\p{Cc}\p{Cf}\p{Zl}\p{Zp}]").expect("a valid pattern"));

/// The user's answer to a question, as their client tells it.
pub struct Confirmation {
    question_id: String,
    pub is_given: bool,
}

impl Confirmation {
    /// In 2026-07-28 the client sends its request again, with the answer.
    pub fn of_retry(request: &CallToolRequestParams) -> Option<Self> {
        let answer = request.input_responses.as_ref().and_then(|answers| answers.get(FIELD));
        let mut question_id = request.request_state.clone().or(answer.map(|_| String::new()))?;
        cut(&mut question_id, MAX_ID_CHARS);
        Some(Self { question_id, is_given: answer.is_some_and(is_yes) })
    }

    pub fn attach_to(self, call: &mut CallRequest) {
        call.question_id = Some(self.question_id);
        call.confirmed = self.is_given;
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
    Ok(InputRequiredResult::new(Some(requests.map_err(|_| Reason::NotConfirmed)?), Some(question.id)))
}

/// Asks on the call's own stream, as the 2025 revisions do. Anything but a yes in time is a no.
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
    let answer = tokio::select! {
        answer = answers.next() => Some(answer),
        () = exchange.cancelled.cancelled() => None,
        () = invocation.hung_up().cancelled() => None,
        () = sleep(ANSWER_TIMEOUT) => None,
    };
    if answer.is_none() {
        exchange.sse.notify("notifications/cancelled", json!({"requestId": id}));
    }
    Confirmation { question_id: question.id, is_given: answer.is_some_and(|answer| answer == "true") }
}

/// Passes a client's answer to the replica that asked. False if `message` is not an answer.
pub async fn forward_answer(signals: &Signals, identity: &Identity, message: &Value) -> bool {
    let is_answer =
        message.get("method").is_none() && message.get("result").or(message.get("error")).is_some();
    if is_answer
        && let Some(session_id) = identity.session_id()
        && let Some(id) = message["id"].as_str()
    {
        signals.send(&answer_key(session_id, id), &is_yes(&message["result"]).to_string()).await;
        return true;
    }
    false
}

/// A session opens only for its own user, so nobody else can answer.
fn answer_key(session_id: &[u8], id: &str) -> SignalKey {
    SignalKey::new([b"answer", session_id, id.as_bytes()])
}

fn is_yes(answer: &Value) -> bool {
    answer["action"] == "accept" && answer["content"][FIELD] == true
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
    fn only_an_accepted_true_is_a_yes() {
        let answer = |action, value| is_yes(&json!({"action": action, "content": {"confirm": value}}));
        assert!(answer("accept", json!(true)));
        assert!(!answer("decline", json!(true)) && !is_yes(&json!({"action": "accept"})));
        assert!([json!(false), json!("true"), json!(1)].into_iter().all(|value| !answer("accept", value)));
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
