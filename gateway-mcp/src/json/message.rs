//! JSON-RPC messages whose meaning is plain, but which rmcp would refuse.

use std::{borrow::Cow, sync::LazyLock};

use regex::bytes::Regex;
use serde_json::Value;

use super::{integers, surrogates};

/// Spares nearly every message a second parsing.
static MAY_NEED_TIDYING: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r#""(?:params|arguments)"\s*:\s*["\[n]|"(?:_meta|progressToken|cursor|requestState|inputResponses)"\s*:\s*n"#;
    Regex::new(pattern).expect("a valid pattern")
});

/// A message or a batch, with its text mended, and without the members that only say "nothing".
pub fn mend_message(text: &[u8]) -> Cow<'_, [u8]> {
    let mut text = surrogates::mend(text);
    if let Cow::Owned(marked) = integers::mark(&text) {
        text = marked.into();
    }
    if !MAY_NEED_TIDYING.is_match(&text) {
        return text;
    }
    let Ok(mut message) = serde_json::from_slice::<Value>(&text) else { return text };
    match &mut message {
        Value::Array(batch) => batch.iter_mut().for_each(tidy),
        message => tidy(message),
    }
    message.to_string().into_bytes().into()
}

/// Parses JSON that a client sent as a string.
pub fn parse(text: &str) -> serde_json::Result<Value> {
    serde_json::from_slice(&integers::mark(&surrogates::mend(text.as_bytes())))
}

fn tidy(message: &mut Value) {
    if let Some(arguments) = message.pointer_mut("/params/arguments")
        && let Some(text) = arguments.as_str()
        && let Ok(parsed) = parse(text)
    {
        *arguments = parsed;
    }
    let is_nothing = |value: &Value| value.is_null() || value.as_array().is_some_and(Vec::is_empty);
    if let Some(Value::Object(meta)) = message.pointer_mut("/params/_meta") {
        meta.retain(|_, value| !value.is_null());
    }
    if let Some(Value::Object(params)) = message.get_mut("params") {
        params.retain(|name, value| !(is_nothing(value) || name == "arguments" && value == ""));
    }
    if let Value::Object(message) = message {
        message.retain(|name, value| name != "params" || !is_nothing(value));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn mended(text: &str) -> String {
        String::from_utf8(mend_message(text.as_bytes()).into()).unwrap()
    }

    #[test]
    fn drops_what_only_says_nothing() {
        for nothing in ["null", "[]", r#""""#, r#""null""#] {
            let call = format!(r#"{{"id":1,"params":{{"name":"a","arguments": {nothing},"_meta":null}}}}"#);
            assert_eq!(mended(&call), r#"{"id":1,"params":{"name":"a"}}"#);
        }
        assert_eq!(mended(r#"[{"id":1,"params":null},{"id":2,"params":[]}]"#), r#"[{"id":1},{"id":2}]"#);
    }

    #[test]
    fn reads_arguments_from_text_and_keeps_the_nulls_in_them() {
        let object = r#"{"params":{"arguments":{"arguments":null,"cursor":null}}}"#;
        assert_eq!(mended(r#"{"params":{"arguments":"{\"arguments\":null,\"cursor\":null}"}}"#), object);
        assert_eq!(mended(object), object);
    }
}
