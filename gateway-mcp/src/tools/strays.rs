//! Keys that stand beside a call's `arguments`. One is either the client's own or an argument in the wrong
//! place, and only the tool's schema can tell which.

use rmcp::model::JsonObject;
use serde_json::Value;
use tabwire_proto::link::Refusal;

use super::{
    arguments::malformed,
    lenient::{CLIENT_KEY, is_misspelling},
};

const MAX_STRAYS: usize = 16;

/// Refuses a call that would run with less than was meant.
pub fn check(strays: &[String], arguments: Option<&JsonObject>, schema: &Value) -> Result<(), Refusal> {
    let mut names = Vec::new();
    collect_names(schema, &mut names);
    let is_argument = |key: &&String| match arguments {
        Some(arguments) => {
            !arguments.contains_key(*key) && names.iter().any(|name| is_misspelling(key, name))
        }
        None => true,
    };
    match strays.iter().find(is_argument).or(strays.get(MAX_STRAYS)) {
        Some(key) => Err(malformed(
            key,
            "it stands beside `tool`, so nothing ran. A tool's arguments go inside `arguments`, which is {} if there are none",
        )),
        None => Ok(()),
    }
}

/// A first-class call has no place for a client's own key but among the tool's arguments.
pub fn remove_client_key(arguments: &mut JsonObject, schema: &Value) {
    if schema["properties"].get(CLIENT_KEY).is_none() {
        arguments.shift_remove(CLIENT_KEY);
    }
}

/// At any depth, since `$ref` and `allOf` can put a property anywhere.
fn collect_names<'a>(schema: &'a Value, names: &mut Vec<&'a str>) {
    match schema {
        Value::Array(items) => items.iter().for_each(|item| collect_names(item, names)),
        Value::Object(members) => {
            names.extend(
                schema["properties"].as_object().into_iter().flatten().map(|(name, _)| name.as_str()),
            );
            members.values().for_each(|member| collect_names(member, names));
        }
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use rmcp::model::object;
    use serde_json::json;

    use super::*;

    #[test]
    fn a_key_is_refused_if_it_may_be_an_argument() {
        let schema = json!({"allOf": [{"properties": {"id": {}, "dryRun": {}}}]});
        let given = object(json!({"id": 1}));
        let passes = |key: &str, arguments| check(&[key.into()], arguments, &schema).is_ok();
        assert!(passes("toolCallId", Some(&given)) && passes("id", Some(&given)));
        assert!(!passes("dryRun", Some(&given)) && !passes("dry_rnu", Some(&given)));
        assert!(!passes("anything", None));
    }
}
