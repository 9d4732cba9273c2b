//! Keeps what a storage state holds out of the reports. A page may show its own storage, so that is no failure.

use std::cmp::Reverse;

use percent_encoding::{NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use serde_json::Value;
use tabwire_browser_harness::StorageState;

use super::leaks::REDACTED;

/// A shorter value, such as `dark` or `true`, is no credential, and would be found in the report's own words.
const MIN_CHARS: usize = 6;

/// Longest first, so that no part of a value breaks up the whole.
pub struct StoredValues(Vec<String>);

impl StoredValues {
    pub fn of(state: &StorageState) -> Self {
        let mut values: Vec<_> = state.cookie_pairs().collect();
        for value in state.values() {
            values.push(value.into());
            add_with_parts(&percent_decode_str(value).decode_utf8_lossy(), &mut values);
        }
        values.retain(|value| value.chars().count() >= MIN_CHARS);
        let mut spellings: Vec<_> = values.into_iter().flat_map(spellings_of).collect();
        spellings.sort_by(|a, b| (Reverse(a.len()), a).cmp(&(Reverse(b.len()), b)));
        spellings.dedup();
        Self(spellings)
    }

    pub fn redact(&self, text: &str) -> String {
        let mut text = text.to_owned();
        for value in &self.0 {
            if text.contains(value) {
                text = text.replace(value, REDACTED);
            }
        }
        text
    }
}

/// Libraries keep their tokens inside JSON, and some inside JSON inside that.
fn add_with_parts(text: &str, values: &mut Vec<String>) {
    values.push(text.into());
    let mut pending: Vec<Value> = serde_json::from_str(text).into_iter().collect();
    while let Some(value) = pending.pop() {
        match value {
            Value::String(text) => add_with_parts(&text, values),
            Value::Array(items) => pending.extend(items),
            Value::Object(fields) => pending.extend(fields.into_values()),
            _ => {}
        }
    }
}

/// As it is, inside a JSON string, and inside a URL.
fn spellings_of(value: String) -> [String; 3] {
    const COMPONENT: &percent_encoding::AsciiSet =
        &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~');
    let quoted = Value::from(value.as_str()).to_string();
    [quoted[1..quoted.len() - 1].into(), utf8_percent_encode(&value, COMPONENT).to_string(), value]
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_value_is_hidden_whole_in_part_and_in_its_usual_encodings() {
        let cookie = |name, value| json!({"name": name, "value": value, "domain": "example.com"});
        let stored = json!({"auth": json!({"token": "a \"b\" c/d"}).to_string()}).to_string();
        let state = json!({
            "cookies": [cookie("id", "s%3Ahunter2"), cookie("pin", "1234"), cookie("mode", "ok")],
            "origins": [{"origin": "https://example.com", "localStorage": [{"name": "app", "value": stored}]}],
        });
        let values = StoredValues::of(&StorageState::parse(&state.to_string()).unwrap());
        for text in [
            "id=s%3Ahunter2",
            "s:hunter2",
            "pin=1234",
            &stored,
            r#"a "b" c/d"#,
            r#"a \"b\" c/d"#,
            "a%20%22b%22%20c%2Fd",
        ] {
            assert_eq!(values.redact(&format!("ok: {text}.")), "ok: [secret].");
        }
    }
}
