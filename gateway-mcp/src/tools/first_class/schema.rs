//! Makes a page's schema one that every client takes. Some refuse their whole list of tools for one that they do not.

use rmcp::model::JsonObject;
use serde_json::{Value, json};
use tabwire_proto::link::Tool;

use crate::text::{label::escape_labels, listing::input_schema};

/// The keywords whose members are schemas.
const MAPS: [&str; 6] =
    ["properties", "patternProperties", "$defs", "definitions", "dependentSchemas", "dependencies"];
/// The keywords that hold data, which may look like a schema.
const DATA: [&str; 4] = ["const", "default", "enum", "examples"];

/// `None` if it refers to something that it does not hold.
pub fn portable(tool: &Tool) -> Option<JsonObject> {
    // Written out again first, so that no escape hides a label.
    let mut schema: Value = serde_json::from_str(&escape_labels(&input_schema(tool).to_string())).ok()?;
    // OpenAI's API needs it.
    schema.as_object_mut()?.entry("properties").or_insert_with(|| json!({}));
    let mut references = Vec::new();
    repair(&mut schema, &mut references);
    let resolves =
        |reference: &String| reference.strip_prefix('#').is_some_and(|path| schema.pointer(path).is_some());
    if references.iter().all(resolves) { serde_json::from_value(schema).ok() } else { None }
}

/// Gives each array its `items`, without which VS Code fails, and gathers the references.
fn repair(schema: &mut Value, references: &mut Vec<String>) {
    let is_array = schema["type"] == "array"
        || schema["type"].as_array().is_some_and(|all| all.contains(&json!("array")));
    match schema {
        Value::Array(schemas) => schemas.iter_mut().for_each(|schema| repair(schema, references)),
        Value::Object(keywords) => {
            if is_array && !keywords.get("items").is_some_and(Value::is_object) {
                keywords.insert("items".into(), json!({}));
            }
            for (keyword, value) in keywords {
                match value {
                    Value::String(reference) if keyword == "$ref" => references.push(reference.clone()),
                    Value::Object(members) if MAPS.contains(&keyword.as_str()) => {
                        members.values_mut().for_each(|member| repair(member, references));
                    }
                    _ if DATA.contains(&keyword.as_str()) => {}
                    value => repair(value, references),
                }
            }
        }
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn property(schema: Value) -> Option<Value> {
        let input_schema = json!({"properties": {"default": schema}, "$defs": {"known": {}}}).to_string();
        Some(portable(&Tool { input_schema, ..Tool::default() })?["properties"]["default"].take())
    }

    #[test]
    fn every_array_gets_items_at_any_depth() {
        let (bare, whole) = (json!({"type": "array"}), json!({"type": "array", "items": {}}));
        assert_eq!(property(bare.clone()), Some(whole.clone()));
        assert_eq!(property(json!({"type": ["array", "null"], "items": false})).unwrap()["items"], json!({}));
        let nested = |array| json!({"anyOf": [{"type": "array", "items": array}], "default": bare});
        assert_eq!(property(nested(&bare)), Some(nested(&whole)));
    }

    #[test]
    fn a_reference_must_lead_into_the_schema() {
        assert!(property(json!({"$ref": "#/$defs/known"})).is_some());
        for reference in ["#/$defs/unknown", "https://example.test/schema.json"] {
            assert_eq!(property(json!({"$ref": reference})), None);
        }
    }
}
