//! Works out what a validation would cost before it starts, because the validator cannot be stopped.
//!
//! A few references can make the work double at each level. So this walks schema and arguments as
//! the validator would if no branch ever ended early, and gives up when its fuel runs out.

use serde_json::{Map, Value};

use super::{patterns::Widths, validator::children};

const FUEL: usize = 500_000;
const MAX_DEPTH: usize = 200;

/// Whether every reference is one that [`is_affordable`] can follow to an end.
pub fn is_predictable(schema: &Value) -> bool {
    has_plain_references(schema, schema)
        && is_affordable(schema, &Widths::default(), &Value::Object(Map::new()))
}

pub fn is_affordable(schema: &Value, widths: &Widths, arguments: &Value) -> bool {
    Walk { root: schema, widths, fuel: FUEL }.apply(schema, arguments, 0).is_some()
}

fn has_plain_references(root: &Value, value: &Value) -> bool {
    match value {
        Value::Object(members) => members.iter().all(|(key, member)| match (key.as_str(), member) {
            ("$ref", Value::String(reference)) => resolve(root, reference).is_some(),
            ("$dynamicRef" | "$recursiveRef", Value::String(_)) => false,
            // An id below the root would change what the references under it mean.
            ("$id" | "id", Value::String(_)) => std::ptr::eq(root, value) || !mentions_reference(value),
            _ => has_plain_references(root, member),
        }),
        Value::Array(items) => items.iter().all(|item| has_plain_references(root, item)),
        _ => true,
    }
}

fn mentions_reference(value: &Value) -> bool {
    value.get("$ref").is_some() || children(value).any(mentions_reference)
}

fn resolve<'a>(root: &'a Value, reference: &str) -> Option<&'a Value> {
    root.pointer(reference.strip_prefix('#').filter(|pointer| !pointer.contains('%'))?)
}

struct Walk<'a> {
    root: &'a Value,
    widths: &'a Widths,
    fuel: usize,
}

impl Walk<'_> {
    fn apply(&mut self, schema: &Value, instance: &Value, depth: usize) -> Option<()> {
        self.spend(1).filter(|()| depth < MAX_DEPTH)?;
        let Some(keywords) = schema.as_object() else { return Some(()) };
        // To learn what is unevaluated, the validator goes over the neighbouring keywords again.
        let passes = if keywords.keys().any(|keyword| keyword.starts_with("unevaluated")) { 3 } else { 1 };
        for _ in 0..passes {
            for (keyword, value) in keywords {
                self.apply_keyword(keyword, value, instance, depth + 1)?;
            }
        }
        Some(())
    }

    fn apply_keyword(&mut self, keyword: &str, value: &Value, instance: &Value, depth: usize) -> Option<()> {
        let names = || instance.as_object().into_iter().flat_map(Map::keys);
        let text_bytes = instance.as_str().map_or(0, str::len);
        match keyword {
            "$ref" => self.apply(resolve(self.root, value.as_str()?)?, instance, depth),
            "not" | "if" | "then" | "else" => self.apply(value, instance, depth),
            "allOf" | "anyOf" | "oneOf" | "dependentSchemas" | "dependencies" => {
                children(value).try_for_each(|schema| self.apply(schema, instance, depth))
            }
            "properties" => instance.as_object().into_iter().flatten().try_for_each(|(name, member)| {
                self.apply(value.get(name).unwrap_or(&Value::Null), member, depth)
            }),
            "prefixItems" | "items" if value.is_array() => children(value)
                .zip(children(instance))
                .try_for_each(|(schema, item)| self.apply(schema, item, depth)),
            "items"
            | "additionalItems"
            | "unevaluatedItems"
            | "contains"
            | "additionalProperties"
            | "unevaluatedProperties" => {
                children(instance).try_for_each(|child| self.apply(value, child, depth))
            }
            "patternProperties" => {
                value.as_object().into_iter().flatten().try_for_each(|(pattern, schema)| {
                    self.spend_on_matching(pattern, names().map(String::len).sum())?;
                    children(instance).try_for_each(|child| self.apply(schema, child, depth))
                })
            }
            "propertyNames" => names().try_for_each(|name| {
                self.spend(name.len() / 64)?;
                self.apply(value, &name.as_str().into(), depth)
            }),
            "pattern" => self.spend_on_matching(value.as_str().unwrap_or_default(), text_bytes),
            "format" | "contentEncoding" | "contentMediaType" => self.spend(text_bytes / 4),
            "minLength" | "maxLength" => self.spend(text_bytes / 256),
            "enum" | "required" => self.spend(value.as_array().map_or(0, Vec::len) / 16),
            "uniqueItems" => self.spend_on_all_of(instance),
            _ => Some(()),
        }
    }

    fn spend_on_matching(&mut self, pattern: &str, bytes: usize) -> Option<()> {
        self.spend(bytes.saturating_mul(self.widths.get(pattern).max(8)) / 32)
    }

    fn spend_on_all_of(&mut self, instance: &Value) -> Option<()> {
        self.spend(1 + instance.as_str().map_or(0, str::len) / 256)?;
        children(instance).try_for_each(|child| self.spend_on_all_of(child))
    }

    fn spend(&mut self, fuel: usize) -> Option<()> {
        self.fuel = self.fuel.checked_sub(fuel)?;
        Some(())
    }
}
