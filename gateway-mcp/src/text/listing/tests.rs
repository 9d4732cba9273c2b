use tabwire_proto::{
    link::{LeftOut, Tool, left_out::Cause},
    room::tool_listing::Entry,
};

use super::*;

fn listing(tools: impl IntoIterator<Item = (String, String)>) -> ToolListing {
    let entry = |(name, input_schema)| Entry {
        tool: Some(Tool { name, input_schema, description: "Does a job.".into(), ..Tool::default() }),
        ..Entry::default()
    };
    ToolListing { entries: tools.into_iter().map(entry).collect(), ..Default::default() }
}

fn jobs(numbers: std::ops::Range<usize>) -> ToolListing {
    listing(numbers.map(|number| (format!("job_{number}"), String::new())))
}

fn body(text: &str) -> Value {
    assert!(text.len() < 30_000, "{}", text.len());
    serde_json::from_str(text.split_once('\n').unwrap().1).unwrap()
}

fn cursor_at(value: &Value) -> Option<Cursor> {
    value.as_str().map(|text| Cursor::parse(text).unwrap())
}

/// The items of one list, from `cursor` to the end.
fn follow(listing: &ToolListing, query: &str, mut cursor: Option<Cursor>, list: &str) -> Vec<Value> {
    let mut all = Vec::new();
    loop {
        let answer = body(&answer(listing.clone(), query, cursor.as_ref()).unwrap());
        all.extend(answer[list].as_array().into_iter().flatten().cloned());
        cursor = cursor_at(&answer["nextCursor"]);
        if cursor.is_none() {
            return all;
        }
    }
}

#[test]
fn the_cursor_reaches_each_tool_once() {
    let long_query = format!("job {}", "é".repeat(98));
    for query in ["", &long_query] {
        let names: Vec<_> = follow(&jobs(0..1_000), query, None, "tools");
        assert!(
            names.iter().map(|tool| tool["name"].clone()).eq((0..1_000).map(|it| json!(format!("job_{it}"))))
        );
    }
}

#[test]
fn a_long_schema_comes_whole_in_parts_and_after_the_other_tools() {
    for filler in ["x", "\"\\", "🎉", "\u{1}"] {
        let schema = json!({"description": filler.repeat(131_000 / json!(filler).to_string().len() * 2)});
        let tools = listing([("big".into(), schema.to_string()), ("small".into(), String::new())]);
        let first = body(&answer(tools.clone(), "", None).unwrap());
        assert_eq!(first["tools"][1]["name"], "small");
        for start in [None, cursor_at(&first["tools"][0]["schemaCursor"])] {
            let parts = follow(&tools, "", start, "schemaParts");
            let text: String = parts.iter().map(|part| part["text"].as_str().unwrap()).collect();
            assert_eq!((text, &parts[0]["parts"]), (schema.to_string(), &json!(parts.len())));
        }
    }
}

#[test]
fn a_cursor_fails_only_if_what_it_has_passed_has_changed() {
    let cursor = cursor_at(&body(&answer(jobs(0..500), "", None).unwrap())["nextCursor"]);
    assert!(answer(jobs(0..600), "", cursor.as_ref()).is_ok());
    for changed in [jobs(1..500), jobs(0..2)] {
        assert_eq!(answer(changed, "", cursor.as_ref()).unwrap_err().field, "cursor");
    }
    assert!(["", "2", "é", "cGFnZQ"].iter().all(|text| Cursor::parse(text).is_err()));
}

#[test]
fn a_tool_that_is_left_out_is_named_with_the_reason() {
    let left_out = vec![LeftOut { name: "huge".into(), cause: Cause::SchemaTooLarge.into() }];
    let tools = ToolListing { left_out, omitted: 1, ..jobs(0..1) };
    let named = [json!({"name": "huge", "reason": "its schema is over 128 KB"})];
    assert_eq!(follow(&tools, "", None, "leftOut"), named);
    assert_eq!(follow(&tools, "huge", None, "leftOut"), named);
    assert!(follow(&tools, "job", None, "leftOut").is_empty());
}

#[test]
fn half_a_character_does_not_cost_a_schema() {
    let tools = listing([("cut".into(), r#"{"title":"a\ud83c"}"#.into())]);
    assert_eq!(follow(&tools, "", None, "tools")[0]["inputSchema"], json!({"title": "a\u{fffd}"}));
}

#[test]
fn an_overview_skips_and_names_what_does_not_fit() {
    let long = json!({"description": "x".repeat(20_000)}).to_string();
    let shown = body(&overview(listing([("long".into(), long), ("short".into(), String::new())]), 10_000));
    assert_eq!(
        (&shown["tools"][0]["name"], &shown["moreInListPageTools"]),
        (&json!("short"), &json!(["long"]))
    );
    assert!(overview(jobs(0..1_000), 10_000).len() < 10_300);
}
