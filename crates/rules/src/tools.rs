//! Limits on a page's tools. A tool past one is cut or left out, and never hides the others.

use tabwire_proto::link::{Tool, ToolList};

use crate::cut;

const MAX_TOOLS: usize = 128;
const MAX_NAME_CHARS: usize = 128;
const MAX_TITLE_CHARS: usize = 200;
const MAX_DESCRIPTION_CHARS: usize = 1_000;
const MAX_SCHEMA_CHARS: usize = 8_192;
const MAX_SCHEMA_DEPTH: usize = 64;
/// Leaves room for the rest of a Hello within a frame.
const MAX_LIST_BYTES: usize = 1_500_000;
const MAX_WARNINGS: usize = 20;

/// WebMCP's rule for names.
pub fn is_tool_name(name: &str) -> bool {
    (1..=MAX_NAME_CHARS).contains(&name.len())
        && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_.-".contains(&byte))
}

/// Brings `list` within the limits, and returns what its author should be told.
pub fn limit_tools(list: &mut ToolList) -> Vec<String> {
    let mut warnings = Vec::new();
    let mut warn = |tool: &Tool, problem: &str| {
        if warnings.len() < MAX_WARNINGS {
            let mut name = tool.name.clone();
            cut(&mut name, MAX_NAME_CHARS);
            warnings.push(["The tool \"", &name, "\" ", problem, "."].concat());
        }
    };
    let mut bytes_left = MAX_LIST_BYTES;
    for mut tool in std::mem::take(&mut list.tools) {
        if let Some(problem) = reason_to_omit(&tool, &list.tools) {
            warn(&tool, problem);
            list.omitted = list.omitted.saturating_add(1);
            continue;
        }
        cut(&mut tool.title, MAX_TITLE_CHARS);
        if cut(&mut tool.description, MAX_DESCRIPTION_CHARS) {
            warn(&tool, "has its description cut at 1,000 characters");
        }
        let bytes = tool.title.len() + tool.description.len() + tool.input_schema.len();
        if let Some(rest) = bytes_left.checked_sub(bytes) {
            bytes_left = rest;
            list.tools.push(tool);
        } else {
            warn(&tool, "is left out: a page's tools may take 1.5 MB in all");
            list.omitted = list.omitted.saturating_add(1);
        }
    }
    warnings
}

fn reason_to_omit(tool: &Tool, kept: &[Tool]) -> Option<&'static str> {
    if kept.len() == MAX_TOOLS {
        Some("is left out: a page may offer 128 tools")
    } else if !is_tool_name(&tool.name) {
        Some("is left out: a name is 1 to 128 of A-Z, a-z, 0-9, _, . and -")
    } else if kept.iter().any(|other| other.name == tool.name) {
        Some("is offered twice, and only the first is used")
    } else if tool.input_schema.chars().count() > MAX_SCHEMA_CHARS {
        Some("is left out: its schema is over 8,192 characters")
    } else if json_depth(&tool.input_schema) > MAX_SCHEMA_DEPTH {
        Some("is left out: its schema is over 64 levels deep")
    } else {
        None
    }
}

/// Counts brackets, because a JSON parser would add half to the adapter's download.
fn json_depth(json: &str) -> usize {
    let mut depth = 0_usize;
    let mut deepest = 0;
    let mut in_string = false;
    let mut bytes = json.bytes();
    while let Some(byte) = bytes.next() {
        match byte {
            b'\\' => drop(bytes.next()),
            b'"' => in_string = !in_string,
            b'[' | b'{' if !in_string => depth += 1,
            b']' | b'}' if !in_string => depth = depth.saturating_sub(1),
            _ => {}
        }
        deepest = deepest.max(depth);
    }
    deepest
}

#[cfg(test)]
mod tests {
    use super::*;

    fn tool(name: &str, input_schema: &str) -> Tool {
        Tool { name: name.into(), input_schema: input_schema.into(), ..Tool::default() }
    }

    #[test]
    fn bad_tools_are_left_out_and_good_ones_stay() {
        let nested = |depth| "[".repeat(depth) + &"]".repeat(depth);
        let tools = vec![
            tool("good", &nested(64)),
            tool("good", ""),
            tool("has space", ""),
            tool("deep", &nested(65)),
            tool("long", &" ".repeat(8_193)),
            tool("quoted", &format!(r#"{{"title":"\"{}"}}"#, "[".repeat(99))),
            Tool { description: "é".repeat(1_001), ..tool("wordy", "") },
        ];
        let mut list = ToolList { tools, ..ToolList::default() };
        let warnings = limit_tools(&mut list);

        let names: Vec<_> = list.tools.iter().map(|tool| tool.name.as_str()).collect();
        assert_eq!(names, ["good", "quoted", "wordy"]);
        assert_eq!(list.tools[2].description.chars().count(), 1_000);
        assert_eq!((list.omitted, warnings.len()), (4, 5));
        assert!(limit_tools(&mut list).is_empty(), "the room finds nothing after the adapter");
    }

    #[test]
    fn keeps_the_first_128_tools() {
        let tools = (0..130).map(|number| tool(&format!("t{number}"), "")).collect();
        let mut list = ToolList { tools, ..ToolList::default() };
        assert!(limit_tools(&mut list)[0].contains("\"t128\""));
        assert_eq!((list.tools.len(), list.omitted), (128, 2));
    }
}
