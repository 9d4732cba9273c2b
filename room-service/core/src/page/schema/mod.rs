//! Checks a call's arguments against its tool's JSON Schema, in bounded time and without fetching.

mod cost;
mod patterns;
mod validator;

use jsonschema::{ValidationError, Validator, error::ValidationErrorKind};
use serde_json::Value;
use tabwire_proto::link::{Reason, Refusal};
use tabwire_rules::cut;

use self::{patterns::Widths, validator::build};

const MAX_PROBLEM_CHARS: usize = 500;

/// `None` lets all arguments pass.
pub struct Schema(Option<(Value, Widths, Validator)>);

impl Schema {
    /// A schema that cannot be used costs the tool its check, not its calls. The second value then says why.
    pub fn compile(text: &str) -> (Self, Option<String>) {
        if text.is_empty() {
            return (Self(None), None);
        }
        let unusable =
            |why: &str| (Self(None), Some(format!("cannot be used, so arguments are not checked: {why}")));
        let Ok(mut schema) = serde_json::from_str::<Value>(text) else { return unusable("it is not JSON") };
        if !cost::is_predictable(&schema) {
            return unusable(
                "a $ref must be a JSON pointer within the schema, and must not lead back to itself",
            );
        }
        let widths = Widths::of(&schema);
        let dropped = patterns::drop_slow(&mut schema);
        if dropped && patterns::can_invert(&schema) {
            return unusable("a pattern is huge, or needs look-around or a back-reference");
        }
        let note = dropped.then(|| {
            "has a pattern that is not checked: it is huge, or needs look-around or a back-reference".into()
        });
        match build(&schema) {
            Ok(validator) => (Self(Some((schema, widths, validator))), note),
            Err(error) => unusable(&describe(&error)),
        }
    }

    pub fn check(&self, arguments: &str) -> Result<(), Refusal> {
        let Some((schema, widths, validator)) = &self.0 else { return Ok(()) };
        let arguments = serde_json::from_str(arguments).map_err(|_| Reason::TooCostlyToCheck)?;
        if !cost::is_affordable(schema, widths, &arguments) {
            return Err(Reason::TooCostlyToCheck.into());
        }
        validator.validate(&arguments).map_err(|error| Refusal {
            field: field_at_fault(&error),
            problem: describe(&error),
            ..Reason::SchemaMismatch.into()
        })
    }
}

/// A path such as `points.0.x`. Empty for the arguments as a whole.
fn field_at_fault(error: &ValidationError) -> String {
    let last = match error.kind() {
        ValidationErrorKind::Required { property } => property.as_str(),
        ValidationErrorKind::AdditionalProperties { unexpected }
        | ValidationErrorKind::UnevaluatedProperties { unexpected } => unexpected.first().map(String::as_str),
        _ => None,
    };
    let path = error.instance_path().iter().map(|segment| segment.to_string());
    let mut field = path.chain(last.map(str::to_owned)).collect::<Vec<_>>().join(".");
    cut(&mut field, MAX_PROBLEM_CHARS);
    field
}

fn describe(error: &ValidationError) -> String {
    let mut problem = error.masked_with("the value").to_string();
    cut(&mut problem, MAX_PROBLEM_CHARS);
    problem
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn check(schema: Value, arguments: Value) -> Result<(), (Reason, String)> {
        let verdict = Schema::compile(&schema.to_string()).0.check(&arguments.to_string());
        verdict.map_err(|refusal| (refusal.reason(), refusal.field))
    }

    fn mismatch(field: &str) -> Result<(), (Reason, String)> {
        Err((Reason::SchemaMismatch, field.into()))
    }

    #[test]
    fn names_the_field() {
        let point = json!({"properties": {"x": {"type": "number"}}, "required": ["x"], "additionalProperties": false});
        let schema = json!({"properties": {"points": {"items": {"$ref": "#/$defs/point"}}}, "$defs": {"point": point}});
        assert_eq!(check(schema.clone(), json!({"points": [{"x": 1}]})), Ok(()));
        assert_eq!(check(schema.clone(), json!({"points": [{"x": "1"}]})), mismatch("points.0.x"));
        assert_eq!(check(schema.clone(), json!({"points": [{"x": 1}, {}]})), mismatch("points.1.x"));
        assert_eq!(check(schema, json!({"points": [{"x": 1, "y": 2}]})), mismatch("points.0.y"));
    }

    #[test]
    fn checks_trees() {
        let tree = json!({"properties": {"name": {"type": "string"}, "children": {"items": {"$ref": "#"}}}});
        assert_eq!(
            check(tree, json!({"children": [{"children": [{"name": 1}]}]})),
            mismatch("children.0.children.0.name")
        );
    }

    #[test]
    fn an_unusable_schema_checks_nothing_and_says_so() {
        let schemas = [
            json!({"$ref": "http://127.0.0.1:1/schema.json"}),
            json!({"$ref": "#"}),
            json!({"properties": {"a": {"$ref": "#/nowhere"}}}),
            json!({"type": "wrong"}),
            json!([1]),
        ];
        for schema in schemas {
            let (compiled, warning) = Schema::compile(&schema.to_string());
            assert!(warning.unwrap().contains("not checked"), "{schema}");
            assert_eq!(compiled.check("{}"), Ok(()));
        }
    }

    #[test]
    fn a_pattern_that_needs_backtracking_is_skipped_and_the_rest_counts() {
        let schema = json!({"properties": {"a": {"type": "string", "pattern": "^(?!x)"}, "b": {"pattern": "^(a+)+$"}}});
        assert!(Schema::compile(&schema.to_string()).1.unwrap().contains("pattern"));
        assert_eq!(check(schema.clone(), json!({"a": "x"})), Ok(()));
        assert_eq!(check(schema.clone(), json!({"a": 1})), mismatch("a"));
        assert_eq!(check(schema, json!({"b": "a".repeat(5_000) + "!"})), mismatch("b"));
    }

    #[test]
    fn a_skipped_pattern_never_refuses_valid_arguments() {
        let either = json!({"properties": {"a": {"oneOf": [{"pattern": "^(?!1)"}, {"pattern": "^1"}]}}});
        assert_eq!(check(either, json!({"a": "1"})), Ok(()));
    }

    #[test]
    fn a_wide_pattern_affords_less_text() {
        let text = |pattern, bytes| {
            check(json!({"properties": {"a": {"pattern": pattern}}}), json!({"a": "a".repeat(bytes)}))
        };
        assert_eq!(text("^(?:[a-z]{4})*(?:[a-z]{2}==|[a-z]{3}=)?$", 1_000_000), Ok(()));
        assert_eq!(text("^[ab]{1,1000}$", 1_000), Ok(()));
        assert_eq!(text("^[ab]*a[ab]{1000}c$", 30_000), Err((Reason::TooCostlyToCheck, String::new())));
    }

    #[test]
    fn a_check_that_would_explode_is_refused() {
        let twice = json!({"properties": {"a": {"allOf": [{"$ref": "#"}, {"$ref": "#"}]}}});
        let nested = |depth| (0..depth).fold(json!({}), |inner, _| json!({ "a": inner }));
        assert_eq!(check(twice.clone(), nested(5)), Ok(()));
        assert_eq!(check(twice, nested(40)), Err((Reason::TooCostlyToCheck, String::new())));
    }
}
