//! Which tools can appear in a client's own tool list. Some clients reject the entire list for one bad schema.

use serde_json::Value;
use tabwire_proto::link::Tool;

const MAX_PROPERTY_CHARS: usize = 64;

pub fn problem(tool: &Tool) -> Option<&'static str> {
    if tool.input_schema.is_empty() {
        return None;
    }
    let schema: Value = serde_json::from_str(&tool.input_schema).unwrap_or_default();
    let is_plain = |name: &String| name.len() <= MAX_PROPERTY_CHARS && tabwire_rules::is_tool_name(name);
    let is_sound = |properties: &Value| {
        properties
            .as_object()
            .is_some_and(|all| all.iter().all(|(name, rule)| is_plain(name) && rule.is_object()))
    };
    if schema["type"] != "object" {
        Some("its schema lacks \"type\": \"object\"")
    } else if ["oneOf", "anyOf", "allOf", "not", "enum"].iter().any(|word| schema.get(word).is_some()) {
        Some("its schema has oneOf, anyOf, allOf, not or enum at the top")
    } else if !schema.get("properties").is_none_or(is_sound) {
        Some("each property needs a schema object, and a name of 1 to 64 of A-Z, a-z, 0-9, _, . and -")
    } else if schema.to_string().contains("\"x-mcp-header\":") {
        Some("its schema has x-mcp-header, for which a client would copy arguments into headers")
    } else if !jsonschema::draft202012::meta::is_valid(&schema) {
        Some("its schema is not valid JSON Schema 2020-12")
    } else {
        None
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn leaves_out_what_a_client_would_reject() {
        let fits =
            |schema: &&str| problem(&Tool { input_schema: (*schema).into(), ..Tool::default() }).is_none();
        assert!(["", r#"{"type":"object","properties":{"a.b":{"oneOf":[{}]}}}"#].iter().all(fits));
        for rest in [
            r#""oneOf":[{}]"#,
            r#""properties":{"a b":{}}"#,
            r#""properties":{"a":true}"#,
            r#""properties":{"a":{"type":"string","x-mcp-header":"A"}}"#,
            r#""required":"a""#,
            r#""type":"array""#,
        ] {
            assert!(!fits(&&*format!(r#"{{"type":"object",{rest}}}"#)), "{rest}");
        }
        assert!(!["{}", "[]", "{"].iter().any(fits));
    }
}
