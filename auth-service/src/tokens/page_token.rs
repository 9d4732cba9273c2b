//! Page tokens: JWTs by which a tenant's back end names a page's user.

use jsonwebtoken::{DecodingKey, Validation, decode, errors::ErrorKind};
use serde::Deserialize;
use tabwire_platform::clock::now_ms;

use crate::model::names;

const MIN_SECRET_CHARS: usize = 32;
const MAX_LIFETIME_SECONDS: f64 = 3_600.0;
/// For a back end whose clock is ahead of the relay's. One that is behind only makes tokens of a shorter life.
pub(super) const LEEWAY_SECONDS: f64 = 30.0;

#[derive(Deserialize)]
struct Claims {
    sub: String,
    exp: f64,
    origin: Option<String>,
}

pub struct Verified {
    pub subject: String,
    /// 0 once it has expired.
    pub valid_ms: u32,
}

/// The key decides the algorithm, so a public key can never be taken for a shared secret.
pub fn read_key(text: &str) -> Result<DecodingKey, &'static str> {
    let bytes = text.as_bytes();
    if text.starts_with("-----BEGIN PUBLIC KEY-----") {
        let key = DecodingKey::from_ec_pem(bytes).or_else(|_| DecodingKey::from_ed_pem(bytes));
        key.or_else(|_| DecodingKey::from_rsa_pem(bytes))
            .map_err(|_| "it is not an EC, Ed25519 or RSA public key")
    } else if text.contains("-----BEGIN") || text.starts_with(['{', '[']) || text.starts_with("ssh-") {
        Err("give the public key, in the PEM that starts with -----BEGIN PUBLIC KEY-----")
    } else {
        match DecodingKey::from_secret(bytes) {
            Ok(key) if text.len() >= MIN_SECRET_CHARS => Ok(key),
            _ => Err("a shared secret has at least 32 characters"),
        }
    }
}

/// An error completes "The page token …", and is short enough for a WebSocket's close frame.
pub fn verify(token: &str, keys: &[String], audience: &str, origin: &str) -> Result<Verified, &'static str> {
    let mut refusal = if keys.is_empty() {
        "cannot be checked: the tenant has no key"
    } else {
        "is not signed by one of the tenant's keys"
    };
    for key in keys.iter().flat_map(|key| read_key(key)) {
        let mut validation = Validation::new_for_family(key.family());
        validation.validate_exp = false;
        validation.validate_nbf = true;
        validation.leeway = LEEWAY_SECONDS as u64;
        validation.set_required_spec_claims(&["aud"]);
        validation.set_audience(&[audience, &format!("{audience}/")]);
        match decode(token, &key, &validation).map_err(|error| error.into_kind()) {
            Ok(token) => return check(token.claims, origin),
            Err(ErrorKind::InvalidAudience | ErrorKind::MissingRequiredClaim(_)) => {
                refusal = "needs the tenant's URL as its aud"
            }
            Err(ErrorKind::ImmatureSignature) => refusal = "is not valid yet",
            Err(ErrorKind::InvalidToken | ErrorKind::Base64(_) | ErrorKind::Json(_) | ErrorKind::Utf8(_)) => {
                refusal = "is not a signed JWT with a string sub and a number exp";
            }
            Err(_) => {}
        }
    }
    Err(refusal)
}

fn check(claims: Claims, origin: &str) -> Result<Verified, &'static str> {
    let seconds_left = claims.exp - now_ms() as f64 / 1_000.0;
    if seconds_left > MAX_LIFETIME_SECONDS + LEEWAY_SECONDS {
        Err("must expire within an hour")
    } else if claims.origin.is_some_and(|named| named != origin) {
        Err("is for another origin")
    } else if !names::is_subject(&claims.sub) {
        Err("needs a sub of 1 to 255 bytes that is no guest's id")
    } else {
        Ok(Verified { subject: claims.sub, valid_ms: (seconds_left * 1_000.0).ceil() as u32 })
    }
}
