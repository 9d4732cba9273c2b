//! Which tools can appear in a client's own tool list. One schema that a client or its model's provider rejects
//! fails every request that carries the list. The work is linear in a schema's length, and no pattern is compiled.

use std::collections::HashSet;

use serde_json::Value;
use tabwire_proto::link::Tool;

const MAX_PROPERTY_CHARS: usize = 64;
/// How many steps following its references may take, for each byte of a schema.
const STEPS_PER_BYTE: usize = 4;

const HOLD_A_SCHEMA: [&str; 11] = [
    "items",
    "additionalItems",
    "unevaluatedItems",
    "contains",
    "additionalProperties",
    "unevaluatedProperties",
    "propertyNames",
    "not",
    "if",
    "then",
    "else",
];
const HOLD_A_LIST: [&str; 4] = ["allOf", "anyOf", "oneOf", "prefixItems"];
const HOLD_A_MAP: [&str; 6] =
    ["properties", "patternProperties", "dependentSchemas", "dependencies", "$defs", "definitions"];

pub fn problem(tool: &Tool) -> Option<&'static str> {
    if tool.input_schema.is_empty() {
        return None;
    }
    let schema: Value = serde_json::from_str(&tool.input_schema).unwrap_or_default();
    problem_at_top(&schema).or_else(|| problem_at_any_depth(&schema)).or_else(|| {
        let is_finite = has_finite_references(&schema, tool.input_schema.len() * STEPS_PER_BYTE);
        (!is_finite)
            .then_some("a $ref must point into $defs, definitions or properties, and not lead back to itself")
    })
}

fn problem_at_top(schema: &Value) -> Option<&'static str> {
    let is_plain = |name: &String| name.len() <= MAX_PROPERTY_CHARS && tabwire_rules::is_tool_name(name);
    if schema["type"] != "object" {
        Some("its schema lacks \"type\": \"object\"")
    } else if ["oneOf", "anyOf", "allOf", "not", "enum"].iter().any(|word| schema.get(word).is_some()) {
        Some("its schema has oneOf, anyOf, allOf, not or enum at the top")
    } else if !members(&schema["properties"]).all(|(name, rule)| is_plain(name) && rule.is_object()) {
        Some("each property needs a schema object, and a name of 1 to 64 of A-Z, a-z, 0-9, _, . and -")
    } else if schema.to_string().contains("\"x-mcp-header\":") {
        Some("its schema has x-mcp-header, for which a client would copy arguments into headers")
    } else if !jsonschema::draft202012::meta::is_valid(schema) {
        // In this draft `format` is an annotation, so the check reads a pattern as plain text.
        Some("its schema is not valid JSON Schema 2020-12")
    } else {
        None
    }
}

fn problem_at_any_depth(schema: &Value) -> Option<&'static str> {
    let has_type = |name: &str| schema["type"] == name || items(&schema["type"]).any(|it| it == name);
    let is_defined =
        |name: &Value| name.as_str().is_some_and(|name| schema["properties"].get(name).is_some());
    let name_patterns = members(&schema["patternProperties"]).map(|(pattern, _)| pattern.as_str());
    let describes_an_object = schema.get("properties").is_some() || schema.get("required").is_some();

    if has_type("array") && !schema["items"].is_object() {
        // VS Code and OpenAI.
        Some("an array in its schema lacks \"items\"")
    } else if schema.get("enum").is_some_and(|values| !is_sound_enum(values)) {
        Some("an enum in its schema is empty, repeats a value, or has the value \"\"")
    } else if schema["$schema"].as_str().is_some_and(|uri| !uri.contains("://")) {
        // VS Code.
        Some("its $schema is not a URL")
    } else if schema.get("type").is_some() && !has_type("object") && describes_an_object {
        // Gemini, as is the next.
        Some("its schema has \"properties\" or \"required\" on something that is not an object")
    } else if has_type("object") && !items(&schema["required"]).all(is_defined) {
        Some("its schema requires a property that it does not define")
    } else if name_patterns.chain(schema["pattern"].as_str()).any(is_only_javascript) {
        Some("a pattern in its schema has \\p{..}, \\u{..}, a named group or [^], which OpenAI cannot read")
    } else {
        subschemas(schema).find_map(problem_at_any_depth)
    }
}

/// VS Code rejects an empty enum and a repeated value, and Gemini the empty string.
fn is_sound_enum(values: &Value) -> bool {
    let mut seen = HashSet::new();
    items(values).all(|value| value != "" && seen.insert(value.to_string())) && !seen.is_empty()
}

/// OpenAI compiles each pattern with Python's `re`.
fn is_only_javascript(pattern: &str) -> bool {
    let mut rest = pattern.as_bytes();
    loop {
        rest = match rest {
            [] => return false,
            [b'\\', b'p' | b'P' | b'k' | b'c', ..] | [b'\\', b'u', b'{', ..] => return true,
            [b'[', b'^', b']', after @ ..] if !after.contains(&b']') => return true,
            [b'(', b'?', b'<', next, ..] if !b"=!".contains(next) => return true,
            [b'\\', _, after @ ..] | [_, after @ ..] => after,
        }
    }
}

/// Gemini rejects a reference that leads nowhere, or in a circle. A circle runs out of steps.
fn has_finite_references(root: &Value, max_steps: usize) -> bool {
    let mut unvisited = vec![root];
    let mut steps = 0;
    while let Some(schema) = unvisited.pop() {
        let before = unvisited.len();
        unvisited.extend(subschemas(schema));
        if let Some(reference) = schema["$ref"].as_str() {
            let Some(target) = resolve(root, reference) else { return false };
            unvisited.push(target);
            steps += reference.len();
        }
        steps += unvisited.len() - before;
        if steps > max_steps {
            return false;
        }
    }
    true
}

/// Only the places that [`subschemas`] reaches, since no other has been checked.
fn resolve<'a>(root: &'a Value, reference: &str) -> Option<&'a Value> {
    let pointer = reference.strip_prefix('#')?;
    let keyword = pointer.split('/').nth(1)?;
    if HOLD_A_MAP.contains(&keyword) { root.pointer(pointer) } else { None }
}

fn subschemas(schema: &Value) -> impl Iterator<Item = &Value> {
    let single = HOLD_A_SCHEMA.iter().filter_map(|keyword| schema.get(keyword));
    let listed = HOLD_A_LIST.iter().flat_map(|keyword| items(&schema[keyword]));
    let named = HOLD_A_MAP.iter().flat_map(|keyword| members(&schema[keyword])).map(|(_, rule)| rule);
    single.chain(listed).chain(named)
}

fn items(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}

fn members(value: &Value) -> impl Iterator<Item = (&String, &Value)> {
    value.as_object().into_iter().flatten()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn fits(input_schema: &str) -> bool {
        problem(&Tool { input_schema: input_schema.into(), ..Tool::default() }).is_none()
    }

    fn fits_as_property(rule: &Value) -> bool {
        let definitions = json!({"point": {"type": "number"}});
        fits(&json!({"type": "object", "properties": {"a": rule}, "$defs": definitions}).to_string())
    }

    #[test]
    fn leaves_out_what_a_client_rejects_at_the_top() {
        assert!(fits("") && fits(r#"{"type":"object","properties":{"a.b":{"oneOf":[{}]}}}"#));
        for rest in [
            r#""oneOf":[{}]"#,
            r#""properties":{"a b":{}}"#,
            r#""properties":{"a":true}"#,
            r#""properties":{"a":{"type":"string","x-mcp-header":"A"}}"#,
            r#""required":"a""#,
            r#""required":["a"]"#,
            r#""type":"array""#,
            r#""$schema":"draft-07""#,
            r#""$defs":{"unused":{"type":"array"}}"#,
        ] {
            assert!(!fits(&format!(r#"{{"type":"object",{rest}}}"#)), "{rest}");
        }
        assert!(!["{}", "[]", "{"].into_iter().any(fits));
    }

    #[test]
    fn leaves_out_what_a_client_rejects_at_any_depth() {
        for rule in [
            json!({"type": "array"}),
            json!({"type": ["array", "null"]}),
            json!({"type": "array", "items": false, "prefixItems": [{}]}),
            json!({"type": "array", "items": [{}]}),
            json!({"enum": []}),
            json!({"enum": ["a", "a"]}),
            json!({"enum": ["", "a"]}),
            json!({"type": "string", "properties": {}}),
            json!({"type": "object", "properties": {"b": {}}, "required": ["c"]}),
            json!({"pattern": r"^\p{L}+$"}),
            json!({"pattern": "(?<year>[0-9]{4})"}),
            json!({"pattern": "^[^]*$"}),
            json!({"patternProperties": {r"\u{1F600}": {}}}),
            json!({"$ref": "#"}),
            json!({"$ref": "#/properties/a"}),
            json!({"$ref": "#/$defs/missing"}),
            json!({"$ref": "https://schemas.test/a.json"}),
        ] {
            let nested = json!({"additionalProperties": {"anyOf": [{"type": "array", "items": rule}]}});
            assert!(!fits_as_property(&rule) && !fits_as_property(&nested), "{rule}");
        }
    }

    #[test]
    fn keeps_what_only_looks_like_it() {
        for rule in [
            json!({"type": "array", "items": {}}),
            json!({"type": "object", "default": {"type": "array"}, "examples": [{"enum": []}]}),
            json!({"type": "object", "properties": {"type": {"const": "array"}, "enum": {}, "pattern": {}}}),
            json!({"anyOf": [{"required": ["b"]}]}),
            json!({"enum": [1, "1", null]}),
            json!({"pattern": r"^(?!x)(?<!y)\\p\(?<a[^\]]é$"}),
            json!({"pattern": "(a{1000}){1000}".repeat(1_000)}),
            json!({"anyOf": [{"$ref": "#/$defs/point"}, {"$ref": "#/$defs/point"}]}),
        ] {
            assert!(fits_as_property(&rule), "{rule}");
        }
    }

    #[test]
    fn gives_up_on_references_that_double_at_each_step() {
        let reference = |level: usize| json!({"$ref": format!("#/$defs/{level}")});
        let doubling =
            (0..60).map(|level| (level.to_string(), json!({"allOf": vec![reference(level + 1); 2]})));
        let definitions: Value = doubling.chain([("60".into(), json!({}))]).collect();
        assert!(!fits(&json!({"type": "object", "$defs": definitions}).to_string()));
    }
}
