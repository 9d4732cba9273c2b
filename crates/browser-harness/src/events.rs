//! Handles a tab's events: records its console, dismisses its dialogs, and answers some of its requests.

use std::sync::Arc;

use base64::{Engine as _, engine::general_purpose::STANDARD};
use parking_lot::Mutex;
use serde_json::{Value, json};

use crate::devtools::{DevTools, Events};

const MAX_CONSOLE_BYTES: usize = 16 << 20;
const MAX_PROBLEMS: usize = 20;

/// On any origin, an empty page that no server is asked for.
pub const BLANK_PATH: &str = "/tabwire-check-blank";

/// Looks up a file of adapter/dist by its name.
pub type AdapterFiles = fn(&str) -> Option<&'static str>;

#[derive(Clone, Default)]
pub struct Console {
    pub text: String,
    /// Uncaught errors, and the adapter's warnings.
    pub problems: Vec<String>,
}

pub async fn handle(
    mut events: Events,
    devtools: DevTools,
    adapter: AdapterFiles,
    console: Arc<Mutex<Console>>,
) {
    while let Some(event) = events.recv().await {
        let params = &event["params"];
        let (method, reply) = match event["method"].as_str().unwrap_or_default() {
            "Fetch.requestPaused" => answer(params, adapter),
            "Page.javascriptDialogOpening" => ("Page.handleJavaScriptDialog", json!({"accept": false})),
            "Runtime.consoleAPICalled" | "Runtime.exceptionThrown" => {
                console.lock().record(params);
                continue;
            }
            _ => continue,
        };
        // The page may have navigated away.
        let _ = devtools.send(method, reply).await;
    }
}

/// The requests that [`answer`] is given.
pub fn intercepted() -> Value {
    json!([
        {"urlPattern": format!("*{BLANK_PATH}"), "requestStage": "Request"},
        {"urlPattern": "*/adapter/*.js", "requestStage": "Response"},
    ])
}

fn answer(paused: &Value, adapter: AdapterFiles) -> (&'static str, Value) {
    let url = paused["request"]["url"].as_str().unwrap_or_default();
    let has_failed = paused["responseStatusCode"].as_u64().is_none_or(|status| status >= 400);
    let (content_type, body) = match url.rsplit('/').next().and_then(adapter) {
        _ if url.ends_with(BLANK_PATH) => ("text/html", "<!doctype html><link rel=icon href=data:,>"),
        // A page may load the adapter from a local relay that is not running here.
        Some(script) if has_failed => ("text/javascript; charset=utf-8", script),
        _ => return ("Fetch.continueRequest", json!({"requestId": paused["requestId"]})),
    };
    let headers = [("Content-Type", content_type), ("Access-Control-Allow-Origin", "*")]
        .map(|(name, value)| json!({"name": name, "value": value}));
    let body = STANDARD.encode(body);
    (
        "Fetch.fulfillRequest",
        json!({"requestId": paused["requestId"], "responseCode": 200, "responseHeaders": headers, "body": body}),
    )
}

impl Console {
    fn record(&mut self, entry: &Value) {
        if self.text.len() < MAX_CONSOLE_BYTES {
            self.text += &entry.to_string();
        }
        let words = entry["args"].as_array().into_iter().flatten().map(describe);
        let warning = words.take(2).find(|word| word.starts_with("Tabwire: "));
        let thrown =
            entry.get("exceptionDetails").map(|it| format!("Uncaught {}", describe(&it["exception"])));
        if let Some(problem) = thrown.or(warning.map(str::to_owned))
            && self.problems.len() < MAX_PROBLEMS
            && !self.problems.contains(&problem)
        {
            self.problems.push(problem);
        }
    }
}

/// The text of a JavaScript value.
pub fn describe(object: &Value) -> &str {
    object["value"].as_str().or(object["description"].as_str()).unwrap_or_default()
}
