//! The two secrets that a tab makes: an invite's, and an agent token.

use std::sync::LazyLock;

use regex::Regex;

pub const AGENT_TOKEN_PREFIX: &str = "twa_";

static INVITE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?i)(?:^\W*|#|%23)([0-9a-f]{32})\b").expect("a valid pattern"));

/// Alone or after its link's `#`, in whatever a chat or a mail puts around it.
pub fn invite_secret(pasted: &str) -> Option<String> {
    Some(INVITE.captures(pasted)?[1].to_ascii_lowercase())
}

pub fn is_agent_token(token: &str) -> bool {
    let secret = token.strip_prefix(AGENT_TOKEN_PREFIX).unwrap_or_default();
    secret.len() == 32 && secret.bytes().all(|byte| byte.is_ascii_hexdigit())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_invite_is_read_as_people_paste_it() {
        let secret = "0123456789abcdef".repeat(2);
        let read = |shape: &str| invite_secret(&shape.replace('@', &secret.to_uppercase()));
        for shape in ["@", " \"@\"\r\n", "#@", "<https://relay.test/i#@>.", "[Join](http://relay.test/i%23@)"]
        {
            assert_eq!(read(shape).as_ref(), Some(&secret), "{shape}");
        }
        for shape in ["", "twa_@", "https://relay.test/i", "#@0", "#0123", &"é".repeat(16)] {
            assert_eq!(read(shape), None, "{shape}");
        }
    }
}
