//! The authorization endpoint. Consent comes before the tenant's provider, which may sign someone in without
//! asking, and knows nothing of which client is let in.

use axum::{
    Form,
    extract::{Query, State, rejection::QueryRejection},
    http::{HeaderMap, StatusCode},
    response::{IntoResponse as _, Response, Result},
};
use serde::Deserialize;
use tabwire_tenancy::TenantContext;
use tabwire_web::Problem;
use url::Url;

use super::{
    callback::redirect_to_provider,
    context::{Shared, is_own_resource, issuer, tenant_id},
    pages::{self, BAD_TOKEN, Consent, Submission},
    pending::Next,
    session,
};
use crate::{
    model::names::non_empty,
    oauth::{
        authorization::Authorization,
        clients::{MAX_URL_BYTES, Step},
        server::OAuthServer,
    },
    tokens::Principal,
};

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

type Given = Result<Query<Parameters>, QueryRejection>;

pub async fn show(
    State(server): Shared,
    context: TenantContext,
    headers: HeaderMap,
    given: Given,
) -> Result<Response> {
    let authorization = check(&server, &context, given, Step::ShowConsent).await?;
    let principal = signed_in(&server, &context, &headers).await?;
    let page = consent_page(&server, &context, &headers, &authorization, principal.as_ref()).await?;
    Ok(pages::consent(&context, page))
}

pub async fn submit(
    State(server): Shared,
    context: TenantContext,
    headers: HeaderMap,
    given: Given,
    Form(form): Form<Submission>,
) -> Result<Response> {
    let authorization = check(&server, &context, given, Step::SubmitConsent).await?;
    Ok(decide(&server, &context, &headers, authorization, form).await?)
}

async fn decide(
    server: &OAuthServer,
    context: &TenantContext,
    headers: &HeaderMap,
    authorization: Authorization,
    form: Submission,
) -> Result<Response, Problem> {
    let principal = signed_in(server, context, headers).await?;
    let page = consent_page(server, context, headers, &authorization, principal.as_ref()).await?;
    Ok(match (&*form.choice, &principal) {
        ("deny", _) => session::deny(context, &authorization).into_response(),
        ("allow", Some(principal)) if form.user.as_deref() == Some(principal.member.id.as_str()) => {
            session::allow(server, context, &authorization, principal, None).await?.into_response()
        }
        ("allow", Some(_)) => {
            let error = match form.user {
                Some(_) => "Someone else has signed in since this page was shown, so nothing was allowed.",
                None => "The form did not say who is allowing this client, so nothing was allowed.",
            };
            pages::consent(context, Consent { error: Some(error), ..page })
        }
        ("provider", _) => redirect_to_provider(server, context, headers, Next::Allow(authorization)).await?,
        ("token", _) => match session::check_token(server, context, &form.token).await? {
            Some(holder) => {
                session::start(server, context, &Next::Allow(authorization), &holder, None).await?
            }
            None => pages::consent(context, Consent { member: None, error: Some(BAD_TOKEN), ..page }),
        },
        ("switch", _) => {
            let page = pages::consent(context, Consent { member: None, is_switching: true, ..page });
            (session::set_switching(context, true), page).into_response()
        }
        _ => pages::consent(context, page),
    })
}

async fn check(
    server: &OAuthServer,
    context: &TenantContext,
    given: Given,
    step: Step,
) -> Result<Authorization> {
    let bad = |advice: &str| Problem::new(StatusCode::BAD_REQUEST, advice);
    let Query(mut given) = given.map_err(|rejection| bad(&rejection.body_text()))?;
    if given.client_id.len().max(given.redirect_uri.len()) > MAX_URL_BYTES
        || given.state.len() > MAX_STATE_BYTES
    {
        let advice = "A client's id and its redirect URI may have 512 characters each, and its state 1,024.";
        return Err(bad(advice).into());
    }
    let client =
        server.clients.get(&tenant_id(context), &given.client_id, step).await.map_err(Problem::from)?;
    if let [only] = &*client.redirect_uris
        && given.redirect_uri.is_empty()
    {
        given.redirect_uri.clone_from(only);
    }
    let redirect_uri = match Url::parse(&given.redirect_uri) {
        Ok(url) if client.may_return_to(&given.redirect_uri) => url,
        _ => return Err(bad("The client asked to return to an address that it has not listed.").into()),
    };
    let authorization = Authorization {
        client_id: given.client_id,
        client_name: client.name,
        redirect_uri,
        challenge: given.code_challenge,
        state: non_empty(&given.state),
    };

    let (error, advice) = if given.response_type != "code" {
        ("unsupported_response_type", "The response_type must be code.")
    } else if !is_challenge(&authorization.challenge) || given.code_challenge_method != "S256" {
        ("invalid_request", "The request needs a PKCE code_challenge, with the method S256.")
    } else if !is_own_resource(context, &given.resource) {
        ("invalid_target", "The resource is not this tenant's MCP URL.")
    } else {
        return Ok(authorization);
    };
    let url =
        authorization.response_url(&issuer(context), &[("error", error), ("error_description", advice)]);
    Err(pages::invalid_request(context, advice, authorization.destination(), &url).into())
}

fn is_challenge(text: &str) -> bool {
    text.len() == CHALLENGE_CHARS
        && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte))
}

/// Never someone whom the provider signed in: it is asked at each consent, since they may have left the browser.
async fn signed_in(
    server: &OAuthServer,
    context: &TenantContext,
    headers: &HeaderMap,
) -> Result<Option<Principal>, Problem> {
    Ok(match session::current(server, context, headers).await? {
        Some(current) if !session::came_by_provider(context, &current.principal) => Some(current.principal),
        _ => None,
    })
}

async fn consent_page<'a>(
    server: &OAuthServer,
    context: &TenantContext,
    headers: &HeaderMap,
    authorization: &'a Authorization,
    principal: Option<&'a Principal>,
) -> Result<Consent<'a>, Problem> {
    Ok(Consent {
        authorization,
        member: principal.map(|principal| &principal.member),
        has_provider: server.tenants.provider(&tenant_id(context)).await?.is_some(),
        is_switching: session::is_switching(context, headers),
        error: None,
    })
}
