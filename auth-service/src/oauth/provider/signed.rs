//! Checks that the provider signed a token, and did so for this relay.

use anyhow::{Result, anyhow};
use base64::{Engine as _, prelude::BASE64_URL_SAFE_NO_PAD as BASE64};
use jsonwebtoken::{Algorithm, DecodingKey, Validation};

use super::{Claims, Client, text};

impl Client<'_> {
    /// `required` are claims that it must have, besides the issuer and the audience.
    pub async fn verify(&self, token: &str, required: &[&str]) -> Result<Claims> {
        let header = jsonwebtoken::decode_header(token)?;
        let keys: Vec<_> = match header.alg {
            Algorithm::HS256 | Algorithm::HS384 | Algorithm::HS512 => {
                let is_offered = self
                    .metadata
                    .lists("id_token_signing_alg_values_supported", &format!("{:?}", header.alg));
                let secret = DecodingKey::from_secret(self.provider.client_secret.as_bytes());
                secret.into_iter().filter(|_| is_offered == Some(true)).collect()
            }
            _ => {
                let is_named = |key: &&Claims| header.kid.as_ref().is_none_or(|id| text(key, "kid") == id);
                self.metadata
                    .keys(self.fetcher)
                    .await?
                    .iter()
                    .filter(is_named)
                    .filter_map(public_key)
                    .collect()
            }
        };
        let mut validation = Validation::new(header.alg);
        validation.set_issuer(&[&self.metadata.issuer]);
        validation.set_audience(&[&self.provider.client_id]);
        validation.set_required_spec_claims(&[&["iss", "aud"], required].concat());
        let mut fault = anyhow!("it is signed with none of the provider's keys");
        for key in keys {
            match jsonwebtoken::decode(token, &key, &validation) {
                Ok(verified) => return Ok(verified.claims),
                Err(error) => fault = error.into(),
            }
        }
        Err(fault)
    }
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
