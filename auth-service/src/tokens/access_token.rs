//! Access tokens: short-lived JWTs in the profile of RFC 9068. Only this service reads them.

use jsonwebtoken::{Algorithm, DecodingKey, EncodingKey, Header, Validation};
use serde::{Deserialize, Serialize};
use tabwire_ids::TokenId;
use tabwire_platform::clock::now_ms;
use tabwire_proto::auth::session_keys::Key;

#[derive(Deserialize, Serialize)]
pub struct Claims {
    pub iss: String,
    pub aud: String,
    pub sub: String,
    pub client_id: String,
    /// The id of the client's sign-in, with which this token ends.
    pub sid: String,
    pub jti: String,
    pub iat: u64,
    pub exp: u64,
}

pub fn sign(claims: &Claims, keys: &[Key]) -> anyhow::Result<String> {
    let key = Key::in_use(keys, now_ms()).ok_or(anyhow::anyhow!("there is no signing key"))?;
    let header =
        Header { typ: Some("at+jwt".into()), kid: Some(key.id.to_string()), ..Header::new(Algorithm::HS256) };
    Ok(jsonwebtoken::encode(&header, claims, &EncodingKey::from_secret(&key.secret)?)?)
}

/// Returns the id of its sign-in, and when the access token itself expires.
pub fn verify(token: &str, keys: &[Key], resource: &str) -> Option<(TokenId, u64)> {
    let key_id = jsonwebtoken::decode_header(token).ok()?.kid?;
    let key = keys.iter().find(|key| key.id.to_string() == key_id)?;
    let mut validation = Validation::new(Algorithm::HS256);
    validation.set_audience(&[resource]);
    let claims: Claims =
        jsonwebtoken::decode(token, &DecodingKey::from_secret(&key.secret).ok()?, &validation).ok()?.claims;
    // The library allows a minute's leeway, which is for other people's clocks.
    let expires_at_ms = claims.exp * 1_000;
    if now_ms() < expires_at_ms { Some((TokenId::parse(&claims.sid)?, expires_at_ms)) } else { None }
}
