//! The pairing code.

use tabwire_crypto::{hex_digest, is_id};
use tabwire_proto::link;
use tabwire_rules::Millis;

use crate::{context::Context, effect::Effect};

pub const CODE_TTL_MS: Millis = 120_000;
/// A code that could not be published in this time is replaced.
const PUBLISH_TIMEOUT_MS: Millis = 2_000;
const CODE_LENGTH: usize = 10;

/// The digest of a code as a person may have typed it, or `None` if it cannot be a code.
pub fn code_digest(typed: &str) -> Option<String> {
    let is_separator = |character: &char| {
        character.is_whitespace() || "-\u{2010}\u{2011}\u{2013}\u{2014}".contains(*character)
    };
    let read = |character: char| match character.to_ascii_lowercase() {
        'o' => '0',
        'i' | 'l' => '1',
        other => other,
    };
    let code: String = typed.chars().filter(|character| !is_separator(character)).map(read).collect();
    if is_id(&code, "", CODE_LENGTH) { Some(hex_digest(&code)) } else { None }
}

/// The tab is sent a code only once it is published, so every replica can find a code that a person can see.
pub struct PairingCode {
    digest: String,
    /// The code itself, held only until it is sent.
    unsent: Option<String>,
    expires_at: Millis,
}

impl PairingCode {
    pub fn publish(cx: &mut Context) -> Self {
        let code = cx.random_id("", CODE_LENGTH);
        let digest = hex_digest(&code);
        cx.emit(Effect::PublishCode(digest.clone()));
        let (first, second) = code.split_at(CODE_LENGTH / 2);
        let unsent = Some(format!("{first}-{second}").to_uppercase());
        Self { digest, unsent, expires_at: cx.now + PUBLISH_TIMEOUT_MS }
    }

    /// Returns the frame for the tab, if `digest` is this code's and it has not been sent.
    pub fn handle_published(&mut self, digest: &str, now: Millis) -> Option<link::PairingCode> {
        if self.digest != digest {
            return None;
        }
        let code = self.unsent.take()?;
        self.expires_at = now + CODE_TTL_MS;
        Some(link::PairingCode { code, ttl_ms: CODE_TTL_MS as u32, url: String::new() })
    }

    pub fn matches(&self, typed: &str) -> bool {
        code_digest(typed).is_some_and(|digest| digest == self.digest)
    }

    pub fn expires_at(&self) -> Millis {
        self.expires_at
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_a_code_as_people_type_it() {
        let clean = code_digest("01ABC-DEFG1").unwrap();
        for typed in ["01abc-defg1", "01ABCDEFG1", " 01ABC DEFG1\r\n", "OIABC-DEFGl", "o1abc \u{2013} defgi"]
        {
            assert_eq!(code_digest(typed).as_ref(), Some(&clean), "{typed:?}");
        }
        for typed in ["", "01ABC-DEFG", "01ABC-DEFG12", "01ABC-DEFGU", "01ABC-DEFGé"] {
            assert_eq!(code_digest(typed), None, "{typed:?}");
        }
    }
}
