//! Integers that JavaScript cannot hold. A page would get a neighbour of one, so the call is refused.
//!
//! serde_json keeps an integer of up to 64 bits whole, but rounds any other number, or rejects the whole
//! text for it. So [`mark`] looks at the text before it is parsed, and [`check`] at the values afterwards.

use std::borrow::Cow;

use rmcp::model::JsonObject;
use serde_json::Value;
use tabwire_proto::link::{Reason, Refusal};

/// JavaScript's `Number.MAX_SAFE_INTEGER`.
const MAX_SAFE: u64 = (1 << 53) - 1;
/// It survives any number of parsings, and fails [`check`].
const PLACEHOLDER: &[u8] = b"18446744073709551615";
const PROBLEM: &str = "it is an integer beyond ±9007199254740991, which JavaScript cannot hold, so nothing ran. Send it as a string";

/// `json` with a placeholder for each number that parsing would round or reject.
pub fn mark(json: &[u8]) -> Cow<'_, [u8]> {
    let mut marked = Vec::new();
    let mut copied = 0;
    let mut at = 0;
    while let Some(first) = json.get(at) {
        let rest = &json[at..];
        let length = match first {
            b'"' => string_length(rest),
            b'-' | b'0'..=b'9' => {
                let length = rest.iter().take_while(|byte| b"0123456789+-.eE".contains(byte)).count();
                if str::from_utf8(&rest[..length]).is_ok_and(loses_precision) {
                    marked.extend([&json[copied..at], PLACEHOLDER].into_iter().flatten());
                    copied = at + length;
                }
                length
            }
            _ => 1,
        };
        at += length;
    }
    if copied == 0 { json.into() } else { [&marked, &json[copied..]].concat().into() }
}

/// With both of its quotes.
fn string_length(text: &[u8]) -> usize {
    let mut at = 1;
    while let Some(&byte) = text.get(at).filter(|&&byte| byte != b'"') {
        at += if byte == b'\\' { 2 } else { 1 };
    }
    at + 1
}

/// A large number that is written as a float, such as 6.022e23, is sound if the page gets the same digits.
fn loses_precision(number: &str) -> bool {
    let Ok(parsed) = number.parse::<f64>() else { return false };
    if parsed.abs() <= MAX_SAFE as f64 {
        false
    } else if number.contains(['.', 'e', 'E']) {
        parsed.is_infinite() || significant_digits(number) != significant_digits(&format!("{parsed:e}"))
    } else {
        // The others stay as they are, because a request's id may be one.
        number.parse::<i64>().is_err() && number.parse::<u64>().is_err()
    }
}

fn significant_digits(number: &str) -> String {
    let mantissa = number.split(['e', 'E']).next().unwrap_or_default();
    mantissa.replace(['-', '.'], "").trim_matches('0').to_owned()
}

/// Refuses the first such integer, by its field. `arguments` must come from text that went through [`mark`].
pub fn check(arguments: &JsonObject) -> Result<(), Refusal> {
    let Some(path) = find_member(arguments) else { return Ok(()) };
    let mut field = path[1..].to_owned();
    tabwire_rules::cut(&mut field, 100);
    Err(Refusal { field, problem: PROBLEM.into(), ..Reason::MalformedRequest.into() })
}

fn find_member(object: &JsonObject) -> Option<String> {
    object.iter().find_map(|(name, value)| find(value).map(|path| format!(".{name}{path}")))
}

fn find(value: &Value) -> Option<String> {
    match value {
        Value::Number(number) => {
            number.as_i128().filter(|integer| integer.unsigned_abs() > MAX_SAFE.into()).map(|_| String::new())
        }
        Value::Array(items) => items
            .iter()
            .enumerate()
            .find_map(|(index, item)| find(item).map(|path| format!("[{index}]{path}"))),
        Value::Object(object) => find_member(object),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A bridge and a batch each parse the text and write it again, so this does too.
    fn refused_field(json: &str) -> Option<String> {
        let parse = |json: &str| serde_json::from_slice::<JsonObject>(&mark(json.as_bytes())).unwrap();
        let once = parse(json);
        let twice = parse(&Value::Object(once.clone()).to_string());
        assert_eq!(once, twice);
        check(&once).err().map(|refusal| refusal.field)
    }

    #[test]
    fn refuses_an_integer_however_it_is_written() {
        let long = "9".repeat(400);
        for number in [
            "9007199254740992",
            "1234567890123456789",
            "1234567890123456800",
            "9223372036854775809",
            "18446744073709551616",
            "100000000000000000000000",
            "9007199254740993.0",
            "9.007199254740993e15",
            "90071992547409930E-1",
            "0.1234567890123456789e+19",
            "1e400",
            "1e99999999999999999999",
            &long,
        ] {
            for sign in ["", "-"] {
                let json = format!(r#"{{"a\\":"\"","rows":[1,{{"id":{sign}{number}}}],"z":{number}}}"#);
                assert_eq!(refused_field(&json).as_deref(), Some("rows[1].id"), "{sign}{number}");
            }
        }
    }

    #[test]
    fn leaves_safe_integers_floats_and_strings_alone() {
        for value in [
            "[0,-0,9007199254740991,-9007199254740991,9007199254740991.0,true,false,null]",
            "[0.1,3.14159265358979323846,1e-400,0e400,1e3,-2.5E-7]",
            "[6.022e23,1E+21,9.1e15,1.50e300,1.7976931348623157e308,-1.9884158281565063e30]",
            r#"["1234567890123456789","\" 1e400","é 99999999999999999999999"]"#,
        ] {
            let json = format!(r#"{{"1e400":{value}}}"#);
            assert_eq!(mark(json.as_bytes()), json.as_bytes());
            assert_eq!(refused_field(&json), None, "{value}");
        }
    }

    #[test]
    fn leaves_a_request_id_and_broken_text_alone() {
        for text in [r#"{"id":1234567890123456789}"#, "", "-", "1e", "[1-2]", "\"", "\"\\"] {
            assert_eq!(mark(text.as_bytes()), text.as_bytes());
        }
    }
}
