//! The authorization code flow, and the refresh that follows it.

use anyhow::{Context as _, Result, bail, ensure};
use axum::http::{Request, header};
use base64::{
    Engine as _,
    prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD},
};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use sha2::{Digest as _, Sha256};
use tabwire_platform::random;
use tabwire_proto::auth::tenant::Provider;
use url::{Url, form_urlencoded};

use super::{
    claims,
    discovery::Metadata,
    json::{Claims, MAX_ANSWER_BYTES, get, text},
    signature,
};
use crate::{
    fetch::Fetcher,
    model::{Identity, names::non_empty},
};

const OFFLINE_SCOPE: &str = "offline_access";
/// A refresh token that lasts less than this ends with the browser's session there, before it would be used.
const MIN_REFRESH_SECONDS: u64 = 24 * 60 * 60;

/// What to ask for, besides who someone is.
#[derive(Clone, Copy, Deserialize, Serialize)]
pub struct Options {
    pub refresh_token: bool,
    /// Even if someone is signed in there.
    pub choice_of_account: bool,
}

/// The secrets of one sign-in at the provider.
#[derive(Deserialize, Serialize)]
pub struct Attempt {
    pub state: String,
    pub options: Options,
    issuer: String,
    redirect_uri: String,
    nonce: String,
    verifier: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Callback {
    code: String,
    pub state: String,
    iss: Option<String>,
    pub error: String,
}

impl Attempt {
    pub fn is_answered_by(&self, answer: &Callback) -> bool {
        self.state == answer.state && answer.iss.as_ref().is_none_or(|issuer| *issuer == self.issuer)
    }
}

/// An OAuth error code from the provider.
#[derive(Debug)]
pub struct Refused(pub String);

impl std::fmt::Display for Refused {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(out, "it answered {:?}", self.0)
    }
}

impl Refused {
    pub fn is(error: &anyhow::Error, codes: &[&str]) -> bool {
        error.downcast_ref().is_some_and(|Self(code)| codes.contains(&&**code))
    }
}

/// The token endpoint's answer.
pub struct Tokens(Claims);

impl Tokens {
    pub fn refresh_token(&self) -> Option<String> {
        // Keycloak's field, in which 0 means no limit.
        let seconds = self.0.get("refresh_expires_in").and_then(Value::as_u64);
        let is_brief = seconds.is_some_and(|seconds| (1..MIN_REFRESH_SECONDS).contains(&seconds));
        if is_brief { None } else { non_empty(text(&self.0, "refresh_token")) }
    }
}

pub struct SignedIn {
    pub identity: Identity,
    /// The provider's `sid` claim.
    pub session: Option<String>,
    pub refresh_token: Option<String>,
}

pub struct Client<'a> {
    fetcher: &'a Fetcher,
    provider: &'a Provider,
    metadata: Metadata,
}

impl<'a> Client<'a> {
    pub async fn discover(fetcher: &'a Fetcher, provider: &'a Provider) -> Result<Self> {
        Ok(Self { fetcher, provider, metadata: Metadata::fetch(fetcher, &provider.issuer).await? })
    }

    /// Returns where to send the browser.
    pub fn begin(&self, redirect_uri: String, options: Options) -> (Url, Attempt) {
        let [state, nonce, verifier] = [26, 26, 52].map(|length| random::id("", length));
        let is_google = claims::is_google(&self.metadata.issuer);
        let mut scopes = vec!["openid", "email", "profile"];
        if options.refresh_token && self.metadata.lists("scopes_supported", OFFLINE_SCOPE) == Some(true) {
            scopes.push(OFFLINE_SCOPE);
        }
        for scope in &self.provider.scopes {
            if !scopes.contains(&&**scope) {
                scopes.push(scope);
            }
        }
        let mut prompts = Vec::new();
        if options.choice_of_account {
            // Many providers refuse `select_account`, and Google has no `login`.
            let lists = |prompt| self.metadata.lists("prompt_values_supported", prompt) == Some(true);
            let only_selects = is_google || lists("select_account") && !lists("login");
            prompts.push(if only_selects { "select_account" } else { "login" });
        }
        let mut url = self.metadata.authorization_endpoint.clone();
        if is_google && options.refresh_token {
            // Without the prompt, it gives one only at an account's first sign-in.
            url.query_pairs_mut().append_pair("access_type", "offline");
            prompts.push("consent");
        }
        url.query_pairs_mut()
            .append_pair("response_type", "code")
            .append_pair("client_id", &self.provider.client_id)
            .append_pair("redirect_uri", &redirect_uri)
            .append_pair("scope", &scopes.join(" "))
            .append_pair("state", &state)
            .append_pair("nonce", &nonce)
            .append_pair("code_challenge", &BASE64_URL_SAFE_NO_PAD.encode(Sha256::digest(&verifier)))
            .append_pair("code_challenge_method", "S256");
        if !prompts.is_empty() {
            url.query_pairs_mut().append_pair("prompt", &prompts.join(" "));
        }
        (url, Attempt { state, options, issuer: self.metadata.issuer.clone(), redirect_uri, nonce, verifier })
    }

    pub async fn finish(&self, attempt: &Attempt, answer: &Callback) -> Result<SignedIn> {
        ensure!(answer.error.is_empty(), Refused(answer.error.clone()));
        ensure!(self.metadata.issuer == attempt.issuer, "the tenant's provider changed meanwhile");
        let fields = [
            ("grant_type", "authorization_code"),
            ("code", &answer.code),
            ("redirect_uri", &attempt.redirect_uri),
            ("code_verifier", &attempt.verifier),
        ];
        let tokens = self.exchange(&fields).await.context("it did not exchange its code")?;
        let claims = self.id_claims(&tokens).await?.context("it gave no ID token")?;
        // Some name a project as a second audience. The nonce proves that the token was made for this sign-in.
        ensure!(text(&claims, "nonce") == attempt.nonce, "its ID token is for another sign-in");
        let session = non_empty(&text(&claims, "sid").replace('\0', ""));
        let identity = self.identify(&tokens, claims, true).await?;
        Ok(SignedIn { identity, session, refresh_token: tokens.refresh_token() })
    }

    pub async fn refresh(&self, refresh_token: &str) -> Result<Tokens> {
        self.exchange(&[("grant_type", "refresh_token"), ("refresh_token", refresh_token)]).await
    }

    /// What the tokens of a refresh say of `subject`. They need not include an ID token.
    pub async fn identify_again(&self, tokens: &Tokens, subject: &str) -> Result<Identity> {
        let Some(claims) = self.id_claims(tokens).await? else {
            let known = [("sub", subject), ("iss", &self.metadata.issuer)];
            let known = known.into_iter().map(|(name, value)| (name.into(), value.into())).collect();
            return self.identify(tokens, known, false).await;
        };
        ensure!(text(&claims, "sub") == subject, "its ID token is for another subject");
        self.identify(tokens, claims, true).await
    }

    /// `required` are claims that the token must have, besides the issuer and the audience.
    pub async fn verify(&self, token: &str, required: &[&str]) -> Result<Claims> {
        signature::verify(self.fetcher, self.provider, &self.metadata, token, required).await
    }

    async fn id_claims(&self, tokens: &Tokens) -> Result<Option<Claims>> {
        match text(&tokens.0, "id_token") {
            "" => Ok(None),
            token => self.verify(token, &["sub", "exp"]).await.map(Some).context("its ID token is not valid"),
        }
    }

    /// Providers differ in what they put in the ID token and what at the user info endpoint, so this reads both.
    async fn identify(&self, tokens: &Tokens, mut claims: Claims, mut is_complete: bool) -> Result<Identity> {
        if let Some(endpoint) = &self.metadata.userinfo_endpoint {
            let bearer = format!("Bearer {}", text(&tokens.0, "access_token"));
            match get(self.fetcher, Request::get(endpoint).header(header::AUTHORIZATION, bearer)).await {
                Ok(info) => claims::merge(&mut claims, info)?,
                // It may be busy, and AD FS refuses a token that was not asked for with it as the audience.
                Err(error) => {
                    tracing::info!(
                        issuer = self.provider.issuer,
                        "going on without the user info: {error:#}"
                    );
                    is_complete = false;
                }
            }
        }
        claims::identity(&claims, self.provider, is_complete)
    }

    async fn exchange(&self, fields: &[(&str, &str)]) -> Result<Tokens> {
        let Provider { client_id, client_secret, .. } = self.provider;
        let mut request = Request::post(&self.metadata.token_endpoint)
            .header(header::CONTENT_TYPE, "application/x-www-form-urlencoded")
            .header(header::ACCEPT, "application/json");
        let mut body: Vec<(&str, &str)> = fields.to_vec();
        let takes_basic = self.metadata.lists("token_endpoint_auth_methods_supported", "client_secret_basic");
        if client_secret.is_empty() {
            body.push(("client_id", client_id));
        } else if takes_basic == Some(false) {
            body.extend([("client_id", &**client_id), ("client_secret", client_secret)]);
        } else {
            let escaped = [client_id, client_secret]
                .map(|it| form_urlencoded::byte_serialize(it.as_bytes()).collect::<String>());
            request = request.header(
                header::AUTHORIZATION,
                format!("Basic {}", BASE64_STANDARD.encode(escaped.join(":"))),
            );
        }
        let body = form_urlencoded::Serializer::new(String::new()).extend_pairs(body).finish();
        let response = self.fetcher.send(request.body(body.into())?, MAX_ANSWER_BYTES).await?;
        let status = response.status();
        match serde_json::from_slice::<Claims>(response.body()).ok() {
            Some(answer) if status.is_success() && !text(&answer, "access_token").is_empty() => {
                Ok(Tokens(answer))
            }
            Some(answer) if status.is_client_error() && answer.contains_key("error") => {
                let refused = anyhow::Error::msg(Refused(text(&answer, "error").into()));
                Err(refused.context(format!("{status} {}", text(&answer, "error_description"))))
            }
            _ => bail!("it answered {status}, with no token"),
        }
    }
}
