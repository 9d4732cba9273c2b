//! Limits on a page's tools. A tool past one is cut or left out, and never hides the others.

use tabwire_proto::link::{LeftOut, Tool, ToolList, left_out::Cause};

use crate::{cut, join};

const MAX_TOOLS: usize = 1_000;
const MAX_NAME_CHARS: usize = 128;
const MAX_TITLE_CHARS: usize = 200;
const MAX_DESCRIPTION_CHARS: usize = 10_000;
const MAX_SCHEMA_BYTES: usize = 128 << 10;
const MAX_SCHEMA_DEPTH: usize = 64;
/// Leaves room for the rest of a Hello within a frame.
const MAX_LIST_BYTES: usize = 1_500_000;
/// How many of the tools that are left out are named.
const MAX_LEFT_OUT: usize = 100;
const MAX_WARNINGS: usize = 20;

/// WebMCP's rule for names.
pub fn is_tool_name(name: &str) -> bool {
    (1..=MAX_NAME_CHARS).contains(&name.len())
        && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_.-".contains(&byte))
}

/// Brings `list` within the limits, and returns what its author should be told. `left_out` keeps its entries.
pub fn limit_tools(list: &mut ToolList) -> Vec<String> {
    let mut warnings = Vec::new();
    let mut warn = |name: &str, what: &str, why: &str| {
        if warnings.len() < MAX_WARNINGS {
            warnings.push(join(&["The tool \"", name, what, why, "."]));
        }
    };
    list.omitted = list.omitted.max(list.left_out.len() as u32);
    list.left_out.truncate(MAX_LEFT_OUT);
    for left_out in &mut list.left_out {
        cut(&mut left_out.name, MAX_NAME_CHARS);
    }
    let mut kept = Kept::default();
    for mut tool in std::mem::take(&mut list.tools) {
        cut(&mut tool.title, MAX_TITLE_CHARS);
        let is_cut = cut(&mut tool.description, MAX_DESCRIPTION_CHARS);
        let mut name = tool.name.clone();
        cut(&mut name, MAX_NAME_CHARS);
        if let Err(cause) = kept.add(tool) {
            warn(&name, "\" is left out: ", why_left_out(cause));
            list.omitted = list.omitted.saturating_add(1);
            if list.left_out.len() < MAX_LEFT_OUT {
                list.left_out.push(LeftOut { name, cause: cause.into() });
            }
        } else if is_cut {
            warn(&name, "\" has its description cut at ", "10,000 characters");
        }
    }
    list.tools = kept.tools;
    warnings
}

/// The end of a sentence about one tool.
pub fn why_left_out(cause: Cause) -> &'static str {
    match cause {
        Cause::Unreadable => "its definition cannot be read",
        Cause::TooManyTools => "a page may offer 1,000 tools",
        Cause::BadName => "a name is 1 to 128 of A-Z, a-z, 0-9, _, . and -",
        Cause::SameName => "it is offered twice, and only the first is used",
        Cause::SchemaTooLarge => "its schema is over 128 KB",
        Cause::SchemaTooDeep => "its schema is over 64 levels deep",
        Cause::ListTooLarge => "a page's tools may take 1.5 MB in all",
        Cause::OldRuntime => "the page's WebMCP runtime is too old to run it",
    }
}

/// The tools that are within the limits.
#[derive(Default)]
struct Kept {
    tools: Vec<Tool>,
    /// Indexes of `tools`, in the order of their names.
    by_name: Vec<usize>,
    bytes: usize,
}

impl Kept {
    fn add(&mut self, tool: Tool) -> Result<(), Cause> {
        if !is_tool_name(&tool.name) {
            return Err(Cause::BadName);
        }
        let Err(rank) = self.by_name.binary_search_by(|&index| self.tools[index].name.cmp(&tool.name)) else {
            return Err(Cause::SameName);
        };
        let bytes = tool.name.len() + tool.title.len() + tool.description.len() + tool.input_schema.len();
        if self.tools.len() == MAX_TOOLS {
            Err(Cause::TooManyTools)
        } else if tool.input_schema.len() > MAX_SCHEMA_BYTES {
            Err(Cause::SchemaTooLarge)
        } else if json_depth(&tool.input_schema) > MAX_SCHEMA_DEPTH {
            Err(Cause::SchemaTooDeep)
        } else if self.bytes + bytes > MAX_LIST_BYTES {
            Err(Cause::ListTooLarge)
        } else {
            self.bytes += bytes;
            self.by_name.insert(rank, self.tools.len());
            self.tools.push(tool);
            Ok(())
        }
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

    fn left_out(list: &ToolList) -> Vec<(&str, Cause)> {
        list.left_out.iter().map(|tool| (tool.name.as_str(), tool.cause())).collect()
    }

    #[test]
    fn bad_tools_are_left_out_with_their_causes_and_good_ones_stay() {
        let nested = |depth| "[".repeat(depth) + &"]".repeat(depth);
        let tools = vec![
            tool("good", &nested(64)),
            tool("good", ""),
            tool("has space", ""),
            tool("deep", &nested(65)),
            tool("long", &" ".repeat(131_072)),
            tool("longer", &" ".repeat(131_073)),
            tool("quoted", &format!(r#"{{"title":"\"{}"}}"#, "[".repeat(99))),
            Tool { description: "é".repeat(10_001), ..tool("wordy", "") },
        ];
        let old = LeftOut { name: "old".into(), cause: Cause::OldRuntime.into() };
        let mut list = ToolList { tools, left_out: vec![old], ..ToolList::default() };
        let warnings = limit_tools(&mut list);

        let names: Vec<_> = list.tools.iter().map(|tool| tool.name.as_str()).collect();
        assert_eq!(names, ["good", "long", "quoted", "wordy"]);
        assert_eq!(list.tools[3].description.chars().count(), 10_000);
        let causes = [
            ("old", Cause::OldRuntime),
            ("good", Cause::SameName),
            ("has space", Cause::BadName),
            ("deep", Cause::SchemaTooDeep),
            ("longer", Cause::SchemaTooLarge),
        ];
        assert_eq!((left_out(&list), list.omitted, warnings.len()), (causes.into(), 5, 5));

        let from_the_tab = list.clone();
        assert!(limit_tools(&mut list).is_empty(), "the room finds nothing after the adapter");
        assert_eq!(list, from_the_tab);
    }

    #[test]
    fn keeps_the_first_thousand_tools_and_names_a_hundred_more() {
        let tools = (0..1_200).map(|number| tool(&format!("t{number}"), "")).collect();
        let mut list = ToolList { tools, ..ToolList::default() };
        assert!(limit_tools(&mut list)[0].contains("\"t1000\""));
        assert_eq!((list.tools.len(), list.omitted, list.left_out.len()), (1_000, 200, 100));
        assert_eq!(left_out(&list)[0], ("t1000", Cause::TooManyTools));
    }

    #[test]
    fn a_small_tool_still_fits_after_a_large_one_did_not() {
        let large = (0..12).map(|number| tool(&format!("t{number}"), &" ".repeat(131_072)));
        let mut list =
            ToolList { tools: large.chain([tool("small", "{}")]).collect(), ..ToolList::default() };
        limit_tools(&mut list);
        assert_eq!((list.tools.len(), left_out(&list)), (12, vec![("t11", Cause::ListTooLarge)]));
    }
}
