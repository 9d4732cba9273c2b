//! Whether a map is where it should be.

use jiff::Timestamp;
use serde_json::Value;

/// In degrees, or as a share of a length.
const TOLERANCE: f64 = 1e-6;

/// A sentence for each field of `expected` that `actual` lacks or has otherwise.
pub fn differences(path: &str, expected: &Value, actual: &Value) -> Vec<String> {
    match expected {
        Value::Object(fields) if actual.is_object() => fields
            .iter()
            .flat_map(|(name, expected)| differences(&format!("{path}.{name}"), expected, &actual[name]))
            .collect(),
        _ if agree(path.rsplit('.').next().unwrap_or(path), expected, actual) => vec![],
        _ => vec![format!("{path} is {actual}, not {expected}")],
    }
}

fn agree(field: &str, expected: &Value, actual: &Value) -> bool {
    if let (Some(expected), Some(actual)) = (expected.as_f64(), actual.as_f64()) {
        let apart = (expected - actual).abs();
        return match field {
            "lon" | "west" | "east" | "headingDeg" => (apart % 360.).min(360. - apart % 360.) <= TOLERANCE,
            "widthM" | "altitudeM" => apart <= TOLERANCE * expected.abs().max(1.),
            _ => apart <= TOLERANCE,
        };
    }
    let instant = |value: &Value| value.as_str()?.parse::<Timestamp>().ok();
    expected == actual
        || field == "time" && instant(expected).is_some_and(|time| Some(time) == instant(actual))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn one_position_or_time_may_be_written_in_two_ways() {
        let expected = json!({"lon": 180, "headingDeg": 0, "widthM": 4e7, "time": "2026-01-31T14:00:00Z"});
        let actual = json!({"lon": -180, "headingDeg": 359.9999999, "widthM": 4e7 + 1., "time": "2026-01-31T14:00:00.000Z", "lat": 1});
        assert_eq!(differences("view", &expected, &actual), [""; 0]);
    }

    #[test]
    fn what_is_off_or_absent_is_named() {
        assert_eq!(
            differences("view", &json!({"lat": 50, "lon": 1}), &json!({"lat": 50.000002})),
            ["view.lat is 50.000002, not 50", "view.lon is null, not 1"]
        );
    }
}
