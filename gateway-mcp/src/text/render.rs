//! The fixed tools' results. What a page wrote comes only below a label, and never as structured content.

use jiff::Timestamp;
use rmcp::model::{CallToolResult, ContentBlock};
use serde_json::{Value, json};
use tabwire_ids::PageId;
use tabwire_proto::{
    link::{Output, Proposed, Refusal, answer::Outcome, proposal::Status},
    room::{Page, PageState, ProposalView, StateView, ToolListing, tool_listing::Entry},
};
use tabwire_rules::{MAX_RESULT_CHARS, outcome_name, role_name, status_name};

use crate::text::{label::labelled, wording};

pub fn error(text: String) -> CallToolResult {
    CallToolResult::error(vec![ContentBlock::text(text)])
}

/// For a refusal that quotes no page.
pub fn refused(refusal: &Refusal) -> CallToolResult {
    error(wording::refusal(refusal, ""))
}

pub fn success(text: String) -> CallToolResult {
    CallToolResult::success(vec![ContentBlock::text(text)])
}

pub fn output(origin: &str, tool: &str, output: Output) -> CallToolResult {
    let result = if output.failed { CallToolResult::error } else { CallToolResult::success };
    result(content(String::new(), origin, tool, output))
}

/// The relay's `preface`, the labelled text, and then the image if there is one.
fn content(preface: String, origin: &str, tool: &str, output: Output) -> Vec<ContentBlock> {
    let mut text = labelled(&format!("{origin}, tool {tool}"), &output.text);
    text.insert_str(0, &preface);
    if output.cut {
        let limit = if preface.is_empty() { "120,000" } else { "20,000" };
        text += &format!("\n[tabwire: the result is cut here, at {limit} characters]");
    }
    let image = output.image.map(|image| ContentBlock::image(image.data, image.mime_type));
    [ContentBlock::text(text)].into_iter().chain(image).collect()
}

/// ISO 8601, or null for what has not happened.
fn time(ms: u64) -> Value {
    let time =
        i64::try_from(ms).ok().filter(|&ms| ms > 0).and_then(|ms| Timestamp::from_millisecond(ms).ok());
    time.map(|time| format!("{time:.3}")).into()
}

/// Only the result of a wait has `changed`.
pub fn state(page_id: &PageId, view: &StateView, changed: Option<bool>) -> String {
    let mut about = json!({"page": page_id.as_str(), "origin": view.origin, "version": view.version, "publishedAt": time(view.published_at_ms), "heardAt": time(view.heard_at_ms)});
    if let Some(changed) = changed {
        about["changed"] = changed.into();
    }
    // The value stays the page's own text, however deep it is. Only one whole JSON value can go in.
    let is_json = serde_json::from_str::<serde::de::IgnoredAny>(&view.value).is_ok();
    let value = if is_json { &view.value } else { "null" };
    let about = about.to_string();
    labelled(
        &format!("{}, its state", view.origin),
        &format!("{},\"value\":{value}}}", about.trim_end_matches('}')),
    )
}

pub fn proposed(page_id: &str, Proposed { proposal_id, expires_at_ms }: &Proposed) -> CallToolResult {
    let facts = json!({"page": page_id, "proposal": proposal_id, "status": "pending", "expiresAt": time(*expires_at_ms)});
    let advice = "Nothing has run. The person at the tab decides whether it will; call get_proposal with waitMs for their answer.";
    let mut result = success(format!("proposed: {advice}\n{facts}"));
    result.structured_content = Some(facts);
    result
}

/// The status comes first. There is no structured content, which some clients would show in place of the result.
pub fn proposal(view: ProposalView) -> CallToolResult {
    let status = view.status();
    let ProposalView { origin, tool, reason, answer, .. } = view;
    let mut text = format!("{}: {}", status_name(status), wording::status(status));
    if status == Status::Accepted {
        text += &format!(" Its outcome: {}.", answer.as_ref().map_or("running", outcome_name));
    }
    match answer.and_then(|answer| answer.outcome) {
        Some(Outcome::Output(output)) => {
            CallToolResult::success(content(text + "\n", &origin, &tool, output))
        }
        Some(Outcome::Refusal(refusal)) => {
            success(format!("{text}\n{}", wording::refusal(&refusal, &origin)))
        }
        _ if reason.is_empty() => success(text),
        _ => success(format!("{text}\n{}", labelled(&format!("{origin}, the reason given"), &reason))),
    }
}

pub fn paired(page: &Page) -> CallToolResult {
    CallToolResult::structured(
        json!({"page": page.id, "origin": page.origin, "role": role_name(page.role())}),
    )
}

pub fn detached(page_id: &PageId) -> CallToolResult {
    CallToolResult::structured(json!({"page": page_id.as_str(), "detached": true}))
}

pub fn pages(pages: &[Page]) -> CallToolResult {
    let describe = |page: &Page| {
        let state = match page.state() {
            PageState::Awake => "awake",
            PageState::Asleep | PageState::Unspecified => "asleep",
            PageState::Gone => "gone",
        };
        let Page { id, origin, title, tool_count, .. } = page;
        json!({"page": id, "origin": origin, "title": title, "role": role_name(page.role()), "state": state, "toolCount": tool_count})
    };
    success(labelled(
        "attached pages, in their titles",
        &json!({"pages": Value::from_iter(pages.iter().map(describe))}).to_string(),
    ))
}

/// The characters that are left for the items of a JSON list.
pub struct ListBudget(pub usize);

impl ListBudget {
    /// Counts `item` and its comma, if they fit.
    pub fn take(&mut self, item: &Value) -> bool {
        let Some(left) = self.0.checked_sub(item.to_string().chars().count() + 1) else { return false };
        self.0 = left;
        true
    }
}

/// The tools that match `query`, as many as fit in one result.
pub fn tools(listing: ToolListing, query: &str) -> CallToolResult {
    let page = listing.page.unwrap_or_default();
    let query = query.to_lowercase();
    let matches = |entry: &Entry| {
        let text = entry
            .tool
            .as_ref()
            .map(|tool| [&*tool.name, &tool.title, &tool.description].join(" ").to_lowercase());
        text.is_some_and(|text| query.split_whitespace().all(|word| text.contains(word)))
    };
    let mut budget = ListBudget(MAX_RESULT_CHARS - 1_000);
    let (tools, left_out): (Vec<_>, Vec<_>) =
        listing.entries.into_iter().filter(matches).map(tool).partition(|tool| budget.take(tool));
    let mut result =
        json!({"page": page.id, "origin": page.origin, "role": role_name(page.role()), "tools": tools});
    let omitted = left_out.len() + listing.omitted as usize;
    if omitted > 0 {
        result["omittedTools"] = omitted.into();
    }
    success(labelled(&format!("{}, its list of tools", page.origin), &result.to_string()))
}

fn tool(Entry { tool, allowed, consequential, proposable, .. }: Entry) -> Value {
    let tool = tool.unwrap_or_default();
    let schema = serde_json::from_str(&tool.input_schema).ok().filter(Value::is_object);
    let mut described = json!({
        "name": tool.name,
        "title": tool.title,
        "description": tool.description,
        "inputSchema": schema.unwrap_or(json!({"type": "object"})),
        "annotations": {
            "readOnlyHint": tool.read_only_hint,
            "consequentialHint": consequential,
            "untrustedContentHint": tool.untrusted_content_hint,
        },
        "allowed": allowed,
        "proposable": proposable,
    });
    if tool.title.is_empty()
        && let Some(members) = described.as_object_mut()
    {
        members.shift_remove("title");
    }
    described
}

#[cfg(test)]
mod tests {
    use tabwire_proto::link::Tool;

    use super::*;

    #[test]
    fn a_long_list_is_cut_and_a_query_reaches_the_rest() {
        let entry = |number| {
            let input_schema = json!({"description": "x".repeat(8_000)}).to_string();
            Entry {
                tool: Some(Tool { name: format!("Tool_{number}"), input_schema, ..Tool::default() }),
                ..Entry::default()
            }
        };
        let list = |query| {
            let listing = ToolListing {
                entries: (0..40).map(entry).collect(),
                omitted: 1,
                page: None,
                ..Default::default()
            };
            let text = tools(listing, query).content[0].as_text().unwrap().text.clone();
            assert!(text.len() < MAX_RESULT_CHARS);
            serde_json::from_str::<Value>(text.split_once('\n').unwrap().1).unwrap()
        };
        assert_eq!(
            (list("")["tools"].as_array().unwrap().len(), &list("")["omittedTools"]),
            (14, &json!(27))
        );
        assert_eq!(list("39 tool")["tools"][0]["name"], "Tool_39");
    }
}
