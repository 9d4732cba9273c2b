//! Reads a fixed tool's arguments as clients and models really send them. What is plain is accepted, and a key
//! that looks like a mistake is refused, because ignoring it would do less than was meant.

use rmcp::model::JsonObject;
use serde_json::Value;
use tabwire_proto::link::Refusal;

use super::{
    arguments::{is_page_id, malformed},
    catalog,
};
use crate::json;

/// Gemini CLI adds this to every tool.
pub const CLIENT_KEY: &str = "wait_for_previous";
const NOTHING: [&str; 4] = ["", "null", "undefined", "None"];
/// Other words for the declared keys, folded.
const SYNONYMS: [(&str, &[&str]); 4] = [
    ("arguments", &["args", "params", "parameters", "input"]),
    ("page", &["tab", "tabid"]),
    ("query", &["q", "search", "filter"]),
    ("invite", &["link", "url"]),
];

pub struct Tidied {
    /// The declared keys, each with a value of its declared type wherever that was plain.
    pub declared: JsonObject,
    /// The other keys, which may be the client's own.
    pub strays: JsonObject,
}

pub fn tidy(tool: &str, given: JsonObject) -> Result<Tidied, Refusal> {
    let properties = catalog::fixed(tool).and_then(|tool| tool.input_schema.get("properties")?.as_object());
    let properties = || properties.into_iter().flatten();
    let mut declared = JsonObject::new();
    let mut strays = JsonObject::new();
    for (key, value) in given {
        let exact = properties().find(|(name, _)| **name == key);
        match exact.or_else(|| properties().find(|(name, _)| fold(name) == fold(&key))) {
            Some((name, schema)) => {
                if let Some(value) = convert(name, &schema["type"], value)?
                    && declared.insert(name.clone(), value).is_some()
                {
                    return Err(malformed(name, "it is given twice, in two spellings"));
                }
            }
            None if key == CLIENT_KEY || key == "_meta" => {}
            None => {
                strays.insert(key, value);
            }
        }
    }
    let is_unset = |name: &&String| declared.get(*name).is_none_or(is_empty);
    for name in properties().map(|(name, _)| name).filter(is_unset) {
        if let Some((key, _)) =
            strays.iter().find(|(key, value)| !value.is_null() && is_meant_for(name, key, value))
        {
            return Err(malformed(key, &format!("there is no such key, so nothing ran. Use `{name}`")));
        }
    }
    Ok(Tidied { declared, strays })
}

/// So that `idempotency_key` is `idempotencyKey`.
fn fold(key: &str) -> String {
    key.to_lowercase().replace(['_', '-', ' '], "")
}

/// Whether `key` is `name`, but for a slip.
pub fn is_misspelling(key: &str, name: &str) -> bool {
    let slips = if name.len() > 5 { 2 } else { usize::from(name.len() > 2) };
    // The distance costs the product of the lengths.
    key.len() <= 2 * name.len() + 2
        && key.len() <= 100
        && strsim::osa_distance(&fold(key), &fold(name)) <= slips
}

fn is_meant_for(name: &str, key: &str, value: &Value) -> bool {
    let (folded, whole) = (fold(key), fold(name));
    is_misspelling(key, name)
        || folded.contains(&whole)
        || folded.len() > 2 && whole.contains(&folded)
        || SYNONYMS.iter().any(|(of, synonyms)| *of == name && synonyms.contains(&&*folded))
        || name == "page" && value.as_str().is_some_and(is_page_id)
        || name == "arguments"
            && value.as_object().is_some_and(|object| !object.is_empty())
            && !key.starts_with('_')
}

fn is_empty(value: &Value) -> bool {
    value.as_object().is_some_and(JsonObject::is_empty) || value.as_array().is_some_and(Vec::is_empty)
}

/// `None` for any way of saying nothing. A value that is not plain stays as it is, to be refused by its type.
fn convert(name: &str, declared_type: &Value, value: Value) -> Result<Option<Value>, Refusal> {
    Ok(Some(match (declared_type.as_str(), value) {
        (_, Value::Null) => return Ok(None),
        // A tool may have any name.
        (_, Value::String(text)) if name == "tool" => text.trim().into(),
        (_, Value::String(text)) if NOTHING.contains(&text.trim()) => return Ok(None),
        (Some("object"), Value::String(text)) => {
            let parsed = json::parse(&text).map_err(|error| {
                malformed(name, &format!("it must be an object, and this text is not JSON: {error}"))
            })?;
            return convert(name, declared_type, parsed);
        }
        (Some("object"), value) if is_empty(&value) => JsonObject::new().into(),
        (_, value) if is_empty(&value) => return Ok(None),
        (Some("integer"), value) => whole_number(&value).map_or(value, Value::from),
        (Some("string"), Value::Number(number)) if number.is_i64() => number.to_string().into(),
        (_, value) => value,
    }))
}

fn whole_number(value: &Value) -> Option<u64> {
    let number = value.as_f64().or_else(|| value.as_str()?.trim().parse().ok())?;
    (number.fract() == 0.0 && (0.0..2_f64.powi(53)).contains(&number)).then_some(number as u64)
}

#[cfg(test)]
mod tests {
    use rmcp::model::object;
    use serde_json::json;

    use super::*;

    fn tidied(tool: &str, given: Value) -> Result<Value, String> {
        tidy(tool, object(given)).map(|tidied| tidied.declared.into()).map_err(|refusal| refusal.field)
    }

    #[test]
    fn accepts_what_is_plain() {
        let call = |given| tidied("call_page_tool", given);
        let text = r#"{"a":null,"b":"\ud83c"}"#;
        for arguments in [json!(text), json!(json!(text).to_string())] {
            let read = json!({"arguments": {"a": null, "b": "\u{fffd}"}});
            assert_eq!(call(json!({"arguments": arguments})), Ok(read));
        }
        for nothing in [json!(null), json!(" "), json!("null"), json!("undefined"), json!("None")] {
            let given =
                json!({"page": nothing, "tool": "None", "arguments": nothing, "idempotencyKey": nothing});
            assert_eq!(call(given), Ok(json!({"tool": "None"})));
        }
        let given =
            json!({"Tool": " a", "arguments": [], "idempotency_key": 7, "toolCallId": "1", CLIENT_KEY: true});
        assert_eq!(call(given), Ok(json!({"tool": "a", "arguments": {}, "idempotencyKey": "7"})));
        for three in [json!(3.0), json!("3"), json!(" 3.0"), json!("3e0")] {
            assert_eq!(tidied("wait_for_page_state", json!({"after": three})), Ok(json!({"after": 3})));
        }
        assert_eq!(tidied("list_pages", json!({"random_string": "x"})), Ok(json!({})));
    }

    #[test]
    fn refuses_a_key_that_looks_like_a_mistake() {
        for key in
            ["argumnets", "argument", "args", "tool_arguments", "pgae", "page_id", "idempotency", "key"]
        {
            let given = json!({"tool": "a", "arguments": {}, key: "x"});
            assert_eq!(tidied("call_page_tool", given), Err(key.into()));
        }
        assert_eq!(tidied("call_page_tool", json!({"payload": {"a": 1}})), Err("payload".into()));
        assert_eq!(tidied("call_page_tool", json!({"arguments": "{a: 1}"})), Err("arguments".into()));
        assert_eq!(tidied("call_page_tool", json!({"page": "a", "Page": "b"})), Err("page".into()));
        assert_eq!(tidied("detach_page", json!({"id": "pg_000000000000"})), Err("id".into()));
        assert_eq!(tidied("pair_page", json!({"pairingCode": "x"})), Err("pairingCode".into()));
    }
}
