//! A page's tools, in answers that every client shows whole. Sizes are counted in bytes, which no way of
//! counting characters exceeds.

pub mod cursor;
mod items;
mod rank;

use serde_json::{Value, json};
use tabwire_platform::digest;
use tabwire_proto::{
    link::Refusal,
    room::{Page, ToolListing},
};
use tabwire_rules::role_name;

pub use self::items::input_schema;
use self::{
    cursor::Cursor,
    items::{Item, Kind, items},
    rank::Query,
};
use super::label::labelled;

/// For the items of one answer. With all else, it stays under 30,000.
pub const ANSWER_BYTES: usize = 27_500;
pub const MAX_QUERY_BYTES: usize = 200;
/// In an overview, for the names of the tools that do not fit.
const NAMES_BYTES: usize = 2_000;

/// The bytes that are left for the items of a JSON list.
pub struct ListBudget(pub usize);

impl ListBudget {
    /// Counts `item` and its comma, if they fit.
    pub fn take(&mut self, item: &Value) -> bool {
        let Some(left) = self.0.checked_sub(item.to_string().len() + 1) else { return false };
        self.0 = left;
        true
    }
}

struct Listing<'a> {
    page: Page,
    query: &'a str,
    /// How many tools the page has that are left out, named or not.
    left_out: usize,
    items: Vec<Item>,
}

/// One answer of `list_page_tools`.
pub fn answer(listing: ToolListing, query: &str, from: Option<&Cursor>) -> Result<String, Refusal> {
    let listing = Listing::new(listing, query);
    let start = from.map_or(0, |cursor| cursor.position);
    if from.is_some_and(|cursor| start > listing.items.len() || cursor.passed != listing.cursor(start).passed)
    {
        return Err(cursor::invalid("the page's tools have changed since, so start again without it"));
    }
    let mut answer = listing.heading();
    let mut budget = ListBudget(ANSWER_BYTES);
    let mut end = start;
    while let Some(item) = listing.items.get(end) {
        let value = listing.value(item);
        if !budget.take(&value) && end > start {
            answer["nextCursor"] = listing.cursor(end).encode().into();
            break;
        }
        push(&mut answer, list_of(item.kind), value);
        end += 1;
    }
    let to_come = listing.items[end..].iter().filter(|item| item.kind == Kind::Tool).count();
    Ok(listing.finish(answer, to_come))
}

/// The tools that fit in `max_bytes`, and the names of others, to save a model the call of `list_page_tools`.
pub fn overview(listing: ToolListing, max_bytes: usize) -> String {
    let listing = Listing::new(listing, "");
    let of_kind = |kind| listing.items.iter().filter(move |item| item.kind == kind);
    let mut answer = listing.heading();
    let mut budget = ListBudget(max_bytes.saturating_sub(NAMES_BYTES));
    let mut names = ListBudget(NAMES_BYTES);
    let mut not_shown = 0;
    for item in of_kind(Kind::Tool).chain(of_kind(Kind::LeftOut)) {
        let value = listing.value(item);
        if budget.take(&value) {
            push(&mut answer, list_of(item.kind), value);
        } else if item.kind == Kind::Tool {
            not_shown += 1;
            if names.take(&value["name"]) {
                push(&mut answer, "moreInListPageTools", value["name"].clone());
            }
        }
    }
    listing.finish(answer, not_shown)
}

impl<'a> Listing<'a> {
    fn new(mut listing: ToolListing, query: &'a str) -> Self {
        let page = listing.page.take().unwrap_or_default();
        Self { page, query, left_out: listing.omitted as usize, items: items(listing, &Query::new(query)) }
    }

    fn cursor(&self, position: usize) -> Cursor {
        let passed = hex::encode(&digest(self.items[..position].iter().map(|item| &item.key))[..4]);
        Cursor { page: self.page.id.clone(), query: self.query.into(), position, passed }
    }

    fn value(&self, item: &Item) -> Value {
        let mut value = item.value.clone();
        if let Some(position) = item.schema_at {
            value["schemaCursor"] = self.cursor(position).encode().into();
        }
        value
    }

    fn heading(&self) -> Value {
        let page = &self.page;
        json!({"page": page.id, "origin": page.origin, "role": role_name(page.role()), "tools": []})
    }

    fn finish(&self, mut answer: Value, not_shown: usize) -> String {
        let omitted = not_shown + self.left_out;
        if omitted > 0 {
            answer["omittedTools"] = omitted.into();
        }
        labelled(&format!("{}, its list of tools", self.page.origin), &answer.to_string())
    }
}

fn list_of(kind: Kind) -> &'static str {
    match kind {
        Kind::LeftOut => "leftOut",
        Kind::Tool => "tools",
        Kind::SchemaPart => "schemaParts",
    }
}

fn push(answer: &mut Value, list: &str, value: Value) {
    match &mut answer[list] {
        Value::Array(values) => values.push(value),
        none => *none = json!([value]),
    }
}

#[cfg(test)]
mod tests;
