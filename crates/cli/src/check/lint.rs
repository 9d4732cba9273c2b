//! Checks that apply to any page's tools.

use jsonschema::error::ValidationErrorKind;
use serde_json::{Value, json};

use super::report::{Case, Report};
use crate::harness::{Listing, PageClient, Tool};

const READING_VERBS: [&str; 5] = ["get", "list", "read", "search", "find"];
/// What a first-class name has left after the page's id.
const MAX_NAME_CHARS: usize = 47;

pub fn lint(listing: &Listing, report: &mut Report) {
    let mut case = Case::new("tools", format!("The relay lists all tools: {}", listing.tools.len()));
    case.failures
        .extend(listing.left_out.iter().map(|tool| format!("{} is left out: {}", tool.name, tool.reason)));
    let unnamed = listing.omitted_tools.saturating_sub(listing.left_out.len());
    if unnamed > 0 {
        case = case.failing(format!("{unnamed} more are left out, for being over a limit"));
    } else if listing.tools.is_empty() && listing.left_out.is_empty() {
        case = case.failing("no tool reached the relay".into());
    }
    report.add(case);
    for tool in &listing.tools {
        let mut case = Case::new("tools", format!("{} is well described", tool.name)).warning(advice(tool));
        case.failures.extend(problems(tool));
        report.add(case);
    }
}

/// Calls the tools that change nothing and need no arguments.
pub async fn call_readers(client: &PageClient<'_>, listing: &Listing, report: &mut Report) {
    let is_safe = |tool: &&Tool| tool.is_read_only() && tool.annotations["consequentialHint"] != true;
    let needs_nothing =
        |tool: &&Tool| jsonschema::validator_for(&tool.input_schema).is_ok_and(|it| it.is_valid(&json!({})));
    for tool in listing.tools.iter().filter(is_safe).filter(needs_nothing) {
        let mut case = Case::new("calls", format!("{} answers", tool.name));
        let answer = client.call(&tool.name, json!({})).await.map(|answer| case.capture = answer.image);
        report.add(case.with_outcome(answer));
    }
}

/// What keeps a client from calling the tool.
fn problems(Tool { description, input_schema: schema, .. }: &Tool) -> Vec<String> {
    let mut problems = Vec::new();
    if description.trim().is_empty() {
        problems.push("it has no description".into());
    }
    // The tab skips a reference that it cannot follow, and checks the rest.
    if let Err(error) = jsonschema::validator_for(schema)
        && !matches!(error.kind(), ValidationErrorKind::Referencing(_))
    {
        problems.push(format!("its inputSchema is not a JSON Schema: {error}"));
    } else if schema.get("type").is_some_and(|kind| kind != "object") {
        problems.push("the type of its inputSchema must be \"object\"".into());
    }
    if let Some(properties) = schema["properties"].as_object() {
        let required = schema["required"].as_array().into_iter().flatten().filter_map(|name| name.as_str());
        let unknown = required.filter(|name| !properties.contains_key(*name));
        problems.extend(unknown.map(|name| format!("it requires {name}, which is not among its properties")));
    }
    problems
}

/// What makes the tool harder to use.
fn advice(tool: &Tool) -> Vec<String> {
    let Tool { name, input_schema: schema, .. } = tool;
    let verb = name.split(|letter: char| !letter.is_ascii_lowercase()).next().unwrap_or_default();
    let rules = [
        (
            READING_VERBS.contains(&verb) && !tool.is_read_only(),
            "its name says that it reads, but without readOnlyHint observers cannot call it",
        ),
        (name.len() > MAX_NAME_CHARS, "its name is too long for a first-class tool"),
        (schema.get("type").is_none(), "its inputSchema has no type, which some clients require"),
        (has_array_without_items(schema), "some clients reject an array that has no items"),
        (
            ["oneOf", "anyOf", "allOf"].iter().any(|word| schema.get(word).is_some()),
            "some clients reject oneOf, anyOf or allOf at the top of an inputSchema",
        ),
    ];
    let untyped = schema["properties"].as_object().into_iter().flatten().filter(|(_, property)| {
        ["type", "enum", "const", "$ref", "oneOf", "anyOf", "description"]
            .iter()
            .all(|word| property.get(word).is_none())
    });
    let advice = rules.into_iter().filter(|(applies, _)| *applies).map(|(_, advice)| advice.to_owned());
    advice.chain(untyped.map(|(name, _)| format!("its argument {name} has no type or description"))).collect()
}

fn has_array_without_items(schema: &Value) -> bool {
    let properties = schema["properties"].as_object().into_iter().flat_map(|all| all.values());
    match schema.get("items") {
        None if schema["type"] == "array" => true,
        items => properties.chain(items).any(has_array_without_items),
    }
}
