//! A schema's regular expressions: which can be checked, and how much work a byte of text is to each.

use std::collections::BTreeMap;

use regex_syntax::hir::{Hir, HirKind};
use serde_json::{Value, json};

use super::validator::{build, children};

/// For a pattern in a dialect that only the validator reads.
const UNKNOWN_WIDTH: usize = 1_000;

/// For each pattern, how many positions in it one byte can reach at once, at worst.
#[derive(Default)]
pub struct Widths(BTreeMap<String, usize>);

impl Widths {
    pub fn of(schema: &Value) -> Self {
        let mut widths = Self::default();
        widths.gather(schema);
        widths
    }

    pub fn get(&self, pattern: &str) -> usize {
        self.0.get(pattern).copied().unwrap_or(UNKNOWN_WIDTH)
    }

    fn gather(&mut self, value: &Value) {
        let of_names = value["patternProperties"].as_object().into_iter().flat_map(|schemas| schemas.keys());
        for pattern in of_names.map(String::as_str).chain(value["pattern"].as_str()) {
            self.0
                .extend(regex_syntax::parse(pattern).ok().map(|parsed| (pattern.to_owned(), width(&parsed))));
        }
        children(value).for_each(|child| self.gather(child));
    }
}

fn width(pattern: &Hir) -> usize {
    match pattern.kind() {
        HirKind::Repetition(repeated) => {
            width(&repeated.sub).saturating_mul(repeated.max.unwrap_or(repeated.min).max(1) as usize)
        }
        other => other.subs().iter().map(width).fold(0, usize::saturating_add).max(1),
    }
}

/// Removes the patterns that the engine refuses, so that the rest of the schema still counts.
pub fn drop_slow(schema: &mut Value) -> bool {
    let mut dropped = false;
    if let Some(pattern) = schema.get("pattern").filter(|pattern| pattern.is_string())
        && build(&json!({ "pattern": pattern })).is_err()
    {
        dropped = schema.as_object_mut().and_then(|schema| schema.remove("pattern")).is_some();
    }
    match schema {
        Value::Object(members) => members.values_mut().for_each(|member| dropped |= drop_slow(member)),
        Value::Array(items) => items.iter_mut().for_each(|item| dropped |= drop_slow(item)),
        _ => {}
    }
    dropped
}

/// Under these keywords, a schema that lets more through makes its parent let less through.
pub fn can_invert(schema: &Value) -> bool {
    ["not", "oneOf", "if", "maxContains"].iter().any(|keyword| schema.get(keyword).is_some())
        || children(schema).any(can_invert)
}
