//! Login tokens: JWTs by which a tenant's app says who is signed in to it, under a key of its page tokens.
//!
//! A page token needs the tenant's URL among its audiences, and a login token may have no audience but the URL
//! that it is sent to. So no JWT is both, whatever its other claims.

use jsonwebtoken::{Validation, decode, errors::ErrorKind};
use serde_json::{Value, json};

use super::page_token::{LEEWAY_SECONDS, read_key};
use crate::model::names;

const MAX_LIFETIME_SECONDS: f64 = 300.0;

#[derive(Debug, PartialEq, Eq)]
pub struct Login {
    pub subject: String,
    pub name: Option<String>,
    /// Not checked yet.
    pub challenge: String,
}

/// An error completes "The app's token …". It quotes nothing of a token, since anyone can write one into a link.
pub fn verify(token: &str, keys: &[String], audience: &str, now_ms: u64) -> Result<Login, String> {
    let claims = signed_claims(token, keys)?;
    let text = |name: &str| claims[name].as_str().unwrap_or_default();
    let seconds_until = |name: &str| claims[name].as_f64().map(|time| time - now_ms as f64 / 1_000.0);
    if claims["aud"] != audience && claims["aud"] != json!([audience]) {
        return Err(format!("is not for signing in here: its aud must be {audience}, and nothing else"));
    }
    let seconds_left = seconds_until("exp").ok_or("needs an exp, in seconds")?;
    let refusal = if seconds_left <= 0.0 {
        "has expired"
    } else if seconds_left > MAX_LIFETIME_SECONDS + LEEWAY_SECONDS {
        "must expire within 5 minutes"
    } else if seconds_until("nbf").is_some_and(|seconds| seconds > LEEWAY_SECONDS) {
        "is not valid yet"
    } else if !names::is_subject(text("sub")) {
        "needs a sub that is a string of 1 to 255 bytes, and no guest's id"
    } else if text("nonce").is_empty() {
        "needs the relay's challenge as its nonce"
    } else {
        let name = names::non_empty(&names::plain_name(text("name")));
        return Ok(Login { subject: text("sub").into(), name, challenge: text("nonce").into() });
    };
    Err(refusal.into())
}

fn signed_claims(token: &str, keys: &[String]) -> Result<Value, &'static str> {
    let mut refusal = "is not signed by one of the tenant's page token keys";
    for key in keys.iter().flat_map(|key| read_key(key)) {
        let mut signature_only = Validation::new_for_family(key.family());
        signature_only.validate_exp = false;
        signature_only.validate_aud = false;
        signature_only.required_spec_claims.clear();
        match decode(token, &key, &signature_only).map_err(|error| error.into_kind()) {
            Ok(verified) => return Ok(verified.claims),
            Err(ErrorKind::InvalidToken | ErrorKind::Base64(_) | ErrorKind::Json(_) | ErrorKind::Utf8(_)) => {
                refusal = "is missing, or is not a signed JWT";
            }
            Err(_) => {}
        }
    }
    Err(refusal)
}

#[cfg(test)]
mod tests {
    use jsonwebtoken::{EncodingKey, Header, encode};

    use super::*;

    const AUDIENCE: &str = "https://relay.test/oauth/login";
    const NOW: u64 = 1_000;

    fn verify_with(name: &str, value: Value) -> Result<Login, String> {
        let secret = "s".repeat(32);
        let mut claims = json!({"sub": "1", "aud": AUDIENCE, "nonce": "n", "exp": NOW + 60});
        claims[name] = value;
        let key = EncodingKey::from_secret(secret.as_bytes()).unwrap();
        verify(&encode(&Header::default(), &claims, &key).unwrap(), &[secret], AUDIENCE, NOW * 1_000)
    }

    #[test]
    fn names_the_claim_that_is_wrong() {
        for (name, value, cause) in [
            ("aud", json!(null), "its aud"),
            ("aud", json!([AUDIENCE, "https://relay.test"]), "its aud"),
            ("exp", json!(NOW), "has expired"),
            ("exp", json!(NOW + 331), "within 5 minutes"),
            ("exp", json!("soon"), "needs an exp"),
            ("nbf", json!(NOW + 31), "not valid yet"),
            ("sub", json!(7), "needs a sub that is a string"),
            ("sub", json!("guest_00000000000000000000"), "no guest's id"),
            ("nonce", json!(null), "challenge"),
        ] {
            let refusal = verify_with(name, value).unwrap_err();
            assert!(refusal.contains(cause), "{name}: {refusal}");
        }
    }

    #[test]
    fn allows_for_a_fast_clock_and_any_name() {
        assert!(verify_with("exp", json!(NOW + 330)).is_ok() && verify_with("nbf", json!(NOW + 30)).is_ok());
        let name = |value| verify_with("name", value).unwrap().name;
        assert_eq!(name(json!(" A\u{202e}\nB")).as_deref(), Some("A B"));
        assert_eq!([name(json!(null)), name(json!({})), name(json!(" "))], [None, None, None]);
    }
}
