//! Joins the answers of `list_page_tools` into one listing.

use anyhow::{Context as _, Result};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

#[derive(Default)]
pub struct Listing {
    label: String,
    whole: Answer,
}

#[derive(Default, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
struct Answer {
    page: String,
    origin: String,
    role: String,
    tools: Vec<Map<String, Value>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    left_out: Vec<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    omitted_tools: Option<u64>,
    #[serde(skip_serializing)]
    schema_parts: Vec<SchemaPart>,
    #[serde(skip_serializing)]
    next_cursor: Option<String>,
}

#[derive(Deserialize)]
struct SchemaPart {
    tool: String,
    text: String,
}

impl Listing {
    /// Returns the cursor for the next answer, if there is one.
    pub fn add(&mut self, text: &str) -> Result<Option<String>> {
        let (label, json) = text.split_once('\n').unwrap_or_default();
        let mut answer: Answer =
            serde_json::from_str(json).context("the relay's list of tools cannot be read")?;
        let before = std::mem::take(&mut self.whole);
        answer.tools.splice(..0, before.tools);
        answer.left_out.splice(..0, before.left_out);
        answer.schema_parts.splice(..0, before.schema_parts);
        *self = Self { label: label.into(), whole: answer };
        Ok(self.whole.next_cursor.take())
    }

    pub fn finish(self) -> Result<String> {
        let Self { label, mut whole } = self;
        for tool in &mut whole.tools {
            if tool.shift_remove("schemaCursor").is_some() {
                let parts = whole
                    .schema_parts
                    .iter()
                    .filter(|part| tool.get("name").is_some_and(|name| *name == part.tool));
                let schema: String = parts.map(|part| part.text.as_str()).collect();
                let schema =
                    serde_json::from_str(&schema).context("a tool changed while it was listed; try again")?;
                tool.insert("inputSchema".into(), schema);
            }
        }
        Ok(format!("{label}\n{}", serde_json::to_string(&whole)?))
    }
}
