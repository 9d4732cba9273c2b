//! Checks that the provider signed a token, and did so for this relay.

use anyhow::{Result, anyhow};
use base64::{Engine as _, prelude::BASE64_URL_SAFE_NO_PAD as BASE64};
use jsonwebtoken::{Algorithm, DecodingKey, Validation};
use tabwire_proto::auth::tenant::Provider;

use super::{
    discovery::Metadata,
    json::{Claims, text},
};
use crate::fetch::Fetcher;

pub async fn verify(
    fetcher: &Fetcher,
    provider: &Provider,
    metadata: &Metadata,
    token: &str,
    required: &[&str],
) -> Result<Claims> {
    let header = jsonwebtoken::decode_header(token)?;
    let mut keys = Vec::new();
    if !matches!(header.alg, Algorithm::HS256 | Algorithm::HS384 | Algorithm::HS512) {
        let is_named = |key: &&Claims| header.kid.as_ref().is_none_or(|id| text(key, "kid") == id);
        keys.extend(metadata.keys(fetcher).await?.iter().filter(is_named).filter_map(public_key));
    } else if metadata.lists("id_token_signing_alg_values_supported", &format!("{:?}", header.alg))
        == Some(true)
    {
        keys.extend(DecodingKey::from_secret(provider.client_secret.as_bytes()));
    }
    let mut validation = Validation::new(header.alg);
    validation.set_issuer(&[&metadata.issuer]);
    validation.set_audience(&[&provider.client_id]);
    validation.set_required_spec_claims(&[&["iss", "aud"], required].concat());
    let mut last_error = anyhow!("it is signed with none of the provider's keys");
    for key in keys {
        match jsonwebtoken::decode(token, &key, &validation) {
            Ok(verified) => return Ok(verified.claims),
            Err(error) => last_error = error.into(),
        }
    }
    Err(last_error)
}

fn public_key(key: &Claims) -> Option<DecodingKey> {
    let field = |name| text(key, name).trim_end_matches('=');
    match text(key, "kty") {
        _ if text(key, "use") == "enc" => None,
        "RSA" => {
            // Some write the modulus with a leading zero, as Java's numbers have it.
            let [modulus, exponent] = ["n", "e"].map(|name| BASE64.decode(field(name)).ok());
            let modulus: Vec<_> = modulus?.into_iter().skip_while(|byte| *byte == 0).collect();
            Some(DecodingKey::from_rsa_raw_components(&modulus, &exponent?))
        }
        "EC" => DecodingKey::from_ec_components(field("x"), field("y")).ok(),
        "OKP" => DecodingKey::from_ed_components(field("x")).ok(),
        _ => None,
    }
}
