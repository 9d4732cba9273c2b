//! The authorization endpoint and its consent page. Consent comes before the tenant's provider, which
//! may sign someone in without asking, and knows nothing of which client is let in.

use axum::{
    Form,
    extract::{Query, State, rejection::QueryRejection},
    http::{HeaderMap, StatusCode},
    response::{IntoResponse as _, Redirect, Response, Result},
};
use maud::html;
use serde::{Deserialize, Serialize};
use tabwire_tenancy::TenantContext;
use tabwire_web::{Problem, card};
use url::Url;

use super::{
    Server, Shared,
    clients::MAX_URL_BYTES,
    documents::{Step, document_url},
    names_own_resource,
    pending::Next,
    sign_in::{self, Submission},
};
use crate::{fetch, tokens::Proof};

const MAX_STATE_BYTES: usize = 1_024;
/// A SHA-256 in base64url.
const CHALLENGE_CHARS: usize = 43;

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Parameters {
    response_type: String,
    client_id: String,
    redirect_uri: String,
    state: String,
    code_challenge: String,
    code_challenge_method: String,
    resource: String,
}

/// A request that has passed every check, and lacks only a member's yes.
#[derive(Deserialize, Serialize)]
pub struct Authorization {
    pub client_id: String,
    pub client_name: String,
    pub redirect_uri: Url,
    pub challenge: String,
    state: String,
}

impl Authorization {
    fn way_back(&self, site: &TenantContext, answer: &[(&str, &str)]) -> String {
        let mut url = self.redirect_uri.clone();
        let state = Some(("state", &self.state)).filter(|_| !self.state.is_empty());
        url.query_pairs_mut().extend_pairs(answer).extend_pairs(state).append_pair("iss", &site.url(""));
        url.into()
    }

    pub fn deny(&self, site: &TenantContext) -> Response {
        Redirect::to(&self.way_back(site, &[("error", "access_denied")])).into_response()
    }

    fn leads_to_an_app(&self) -> bool {
        !self.redirect_uri.is_special()
    }

    /// Under an app's own scheme, a host proves nothing.
    pub fn destination(&self) -> &str {
        if self.leads_to_an_app() { self.redirect_uri.as_str() } else { self.redirect_uri.authority() }
    }
}

/// What is known of whoever is at the browser.
struct Visitor {
    /// Never someone whom the provider signed in: it is asked at each consent, since they may have left.
    known: Option<Proof>,
    is_switching: bool,
}

type Asked = Result<Query<Parameters>, QueryRejection>;

impl Server {
    async fn check(&self, site: &TenantContext, asked: Asked, step: Step) -> Result<Authorization> {
        let bad = |advice: &str| Problem::new(StatusCode::BAD_REQUEST, advice);
        let Query(mut given) = asked.map_err(|rejection| bad(&rejection.body_text()))?;
        if given.client_id.len().max(given.redirect_uri.len()) > MAX_URL_BYTES
            || given.state.len() > MAX_STATE_BYTES
        {
            Err(bad(
                "A client's id and its redirect URI may have 512 characters each, and its state 1,024.",
            ))?;
        }
        let client = self.client(site.name(), &given.client_id, step).await.map_err(Problem::from)?;
        if let ("", [only]) = (&*given.redirect_uri, &*client.redirect_uris) {
            given.redirect_uri.clone_from(only);
        }
        let redirect_uri =
            Url::parse(&given.redirect_uri).ok().filter(|_| client.may_return_to(&given.redirect_uri));
        let redirect_uri =
            redirect_uri.ok_or(bad("The client asked to return to an address that it has not listed."))?;

        let is_base64 = |byte: u8| byte.is_ascii_alphanumeric() || b"-_".contains(&byte);
        let has_challenge =
            given.code_challenge.len() == CHALLENGE_CHARS && given.code_challenge.bytes().all(is_base64);
        let fault = if given.response_type != "code" {
            Some(("unsupported_response_type", "The response_type must be code."))
        } else if !has_challenge || given.code_challenge_method != "S256" {
            Some(("invalid_request", "The request needs a PKCE code_challenge, with the method S256."))
        } else if !names_own_resource(site, &given.resource) {
            Some(("invalid_target", "The resource is not this tenant's MCP URL."))
        } else {
            None
        };
        let Parameters { client_id, code_challenge: challenge, state, .. } = given;
        let authorization =
            Authorization { client_id, client_name: client.name, redirect_uri, challenge, state };
        let Some((error, advice)) = fault else { return Ok(authorization) };
        // A link and no redirect, since anyone can register an address and have the relay lead there.
        let back = authorization.way_back(site, &[("error", error), ("error_description", advice)]);
        let body = html! { p role="alert" { (advice) } p { a href=(back) { "Return to " (authorization.destination()) } } };
        Err((StatusCode::BAD_REQUEST, card(site.tenant.title(), "The client's request is not valid", body))
            .into())
    }

    async fn visitor(&self, site: &TenantContext, headers: &HeaderMap) -> Result<Visitor, Problem> {
        let proof = self.session(site, headers).await?.map(|live| live.proof);
        let known = proof.filter(|proof| !sign_in::came_by_provider(site, proof));
        Ok(Visitor { known, is_switching: sign_in::is_switching(site, headers) })
    }

    pub async fn allow(
        &self,
        site: &TenantContext,
        authorization: &Authorization,
        proof: &Proof,
        provider_token: Option<&str>,
    ) -> Result<Response, Problem> {
        let code = self.issue_code(site, authorization, proof, provider_token).await?;
        Ok(Redirect::to(&authorization.way_back(site, &[("code", &code)])).into_response())
    }

    async fn consent_page(
        &self,
        site: &TenantContext,
        asking: &Authorization,
        Visitor { known, is_switching }: &Visitor,
        error: Option<&str>,
    ) -> Result<Response, Problem> {
        let has_provider = self.provider_of(site).await?.is_some();
        let proof = known.as_ref();
        let body = html! {
            dl {
                dt { "Client" } dd { bdi { (asking.client_name) } }
                @if let Some(url) = document_url(&asking.client_id) { dt { "Published by" } dd { (url.authority()) } }
                dt { "Returns to" } dd { (asking.destination()) }
            }
            @if proof.is_some_and(|proof| proof.member.is_guest()) {
                p { "You are a guest here. It will act as you, on the pages that invited you and no others, for up to 24 hours." }
            } @else {
                p { "It will act as you: it can ask to join browser tabs, and call the tools of those that let you in." }
            }
            p.note.warn {
                @if asking.leads_to_an_app() || fetch::is_loopback(&asking.redirect_uri) { "This is a program on your own computer, and any program there can use this name. " }
                @else { "A client chooses its own name, so check where it returns to. " }
                "Go on only if you started this yourself, just now."
            }
            form method="post" {
                @if let Some(Proof { member, .. }) = proof {
                    @if let Some(error) = error { p.note.bad role="alert" { (error) } }
                    input type="hidden" name="user" value=(member.id);
                    button.primary name="choice" value="allow" { "Allow as " bdi { (member.name) } }
                } @else {
                    @if has_provider && *is_switching { p { "Your identity provider will ask who you are." } }
                    (sign_in::fields(has_provider, "Allow and sign in", error))
                }
                button name="choice" value="deny" formnovalidate { "Deny" }
                @if proof.is_some() || has_provider && !is_switching { button.quiet name="choice" value="switch" formnovalidate { "Sign in as someone else" } }
            }
            @if proof.is_none() { p.muted { "A guest? Open your invite's link in this browser first, then reload this page." } }
        };
        let status = if error.is_some() { StatusCode::FORBIDDEN } else { StatusCode::OK };
        Ok((status, card(site.tenant.title(), "Connect this client?", body)).into_response())
    }
}

pub async fn ask(
    State(server): Shared,
    site: TenantContext,
    headers: HeaderMap,
    asked: Asked,
) -> Result<Response> {
    let authorization = server.check(&site, asked, Step::Asking).await?;
    Ok(server.consent_page(&site, &authorization, &server.visitor(&site, &headers).await?, None).await?)
}

pub async fn decide(
    State(server): Shared,
    site: TenantContext,
    headers: HeaderMap,
    asked: Asked,
    Form(form): Form<Submission>,
) -> Result<Response> {
    let authorization = server.check(&site, asked, Step::Deciding).await?;
    let visitor = server.visitor(&site, &headers).await?;
    Ok(match (&*form.choice, &visitor.known) {
        ("deny", _) => authorization.deny(&site),
        ("allow", Some(proof)) if form.user.as_ref().is_some_and(|named| *named != proof.member.id) => {
            let error = "Someone else has signed in since this page was shown, so nothing was allowed.";
            server.consent_page(&site, &authorization, &visitor, Some(error)).await?
        }
        ("allow", Some(proof)) => server.allow(&site, &authorization, proof, None).await?,
        ("provider", _) => server.send_to_provider(&site, &headers, Next::Allow(authorization)).await?,
        ("token", _) => match server.prove_by_token(&site, &form).await? {
            Some(proof) => server.finish_sign_in(&site, &Next::Allow(authorization), &proof, None).await?,
            None => {
                let visitor = Visitor { known: None, ..visitor };
                server.consent_page(&site, &authorization, &visitor, Some(sign_in::BAD_TOKEN)).await?
            }
        },
        ("switch", _) => {
            let visitor = Visitor { known: None, is_switching: true };
            let page = server.consent_page(&site, &authorization, &visitor, None).await?;
            (sign_in::set_switching(&site, true), page).into_response()
        }
        _ => server.consent_page(&site, &authorization, &visitor, None).await?,
    })
}
