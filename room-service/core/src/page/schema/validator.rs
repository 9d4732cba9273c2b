//! What the checks of a schema share.

use jsonschema::{PatternOptions, ValidationError, Validator};
use serde_json::{Map, Value};

const MAX_PATTERN_BYTES: usize = 128 * 1024;

pub fn build(schema: &Value) -> Result<Validator, ValidationError<'static>> {
    // This engine never backtracks.
    let patterns = PatternOptions::regex().size_limit(MAX_PATTERN_BYTES);
    jsonschema::options().offline().with_pattern_options(patterns).build(schema)
}

pub fn children(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten().chain(value.as_object().into_iter().flat_map(Map::values))
}
