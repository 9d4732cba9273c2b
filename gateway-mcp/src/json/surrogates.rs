//! JavaScript that cuts a string can leave half of a surrogate pair, and `JSON.stringify` writes that as an
//! escape. serde_json rejects the whole text for it.

use std::borrow::Cow;

const REPLACEMENT: &[u8; 6] = br"\ufffd";

/// `json` with U+FFFD in place of each half that stands alone.
pub fn mend(json: &[u8]) -> Cow<'_, [u8]> {
    let mut mended = Cow::Borrowed(json);
    let mut at = 0;
    while let Some(skipped) = json.get(at..).and_then(|rest| rest.iter().position(|&byte| byte == b'\\')) {
        at += skipped;
        at += match (escaped_unit(json, at), escaped_unit(json, at + 6)) {
            (Some(0xd800..=0xdbff), Some(0xdc00..=0xdfff)) => 12,
            (Some(0xd800..=0xdfff), _) => {
                mended.to_mut()[at..at + 6].copy_from_slice(REPLACEMENT);
                6
            }
            _ => 2,
        };
    }
    mended
}

fn escaped_unit(json: &[u8], at: usize) -> Option<u16> {
    let digits = json.get(at..at + 6)?.strip_prefix(br"\u")?;
    u16::from_str_radix(str::from_utf8(digits).ok()?, 16).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn replaces_only_a_half_that_stands_alone() {
        let read = |json: &str| serde_json::from_slice::<String>(&mend(json.as_bytes())).unwrap();
        assert_eq!(read(r#""a\ud83c""#), "a\u{fffd}");
        assert_eq!(read(r#""\uDF89\uD83C\n""#), "\u{fffd}\u{fffd}\n");
        assert_eq!(read(r#""\ud83c\ud83c\udf89\u00e9""#), "\u{fffd}🎉é");
        assert_eq!(read(r#""\\ud83c\\\ud83c""#), "\\ud83c\\\u{fffd}");
        for broken in ["\\", "\\u", "\\ud8", "\\ué"] {
            assert_eq!(mend(broken.as_bytes()), broken.as_bytes());
        }
    }
}
