//! Sends a browser to the provider, and acts on the answer that it brings back.

use axum::{
    extract::Query,
    http::StatusCode,
    response::{IntoResponse as _, Redirect, Response},
};
use tabwire_platform::hex_digest;
use tabwire_proto::{audit::Kind, auth::tenant::Provider};
use tabwire_web::Problem;

use super::{
    next::Next,
    pages,
    pending::{self, Pending},
    request::OAuthRequest,
    session::{self, Proof},
};
use crate::{
    members::{
        admission::{self, Refusal},
        guests,
    },
    model::{Identity, Member},
    provider::{Attempt, Callback, Client, Options, Refused, SHARED_ISSUER_ADVICE, SharedIssuer, SignedIn},
    tokens::{Principal, ProviderSession},
};

type Result<T, E = Problem> = std::result::Result<T, E>;

pub async fn redirect_to_provider(
    request: &OAuthRequest,
    provider: &Provider,
    next: Next,
    choice_of_account: bool,
) -> Result<Response> {
    let options = Options { refresh_token: matches!(next, Next::Allow(_)), choice_of_account };
    let redirect = redirect_with(request, provider, &next, options).await;
    redirect.map_err(|problem| pages::with_link(request, problem, &next))
}

pub async fn callback(request: OAuthRequest, Query(answer): Query<Callback>) -> Result<Response> {
    if let Some(pending) = Pending::load(&request, &answer.state)
        && let Pending { attempt: pending::Attempt::AtProvider(attempt), next } = &pending
        && attempt.is_answered_by(&answer)
    {
        let outcome = finish(&request, attempt, next, &answer).await;
        let outcome = outcome.map_err(|problem| pages::with_link(&request, problem, next));
        return Ok((pending.remove(&request), outcome).into_response());
    }
    let cause = "This sign-in has expired, or began in another browser.";
    Err(pages::with_link_to_newest(&request, Problem::new(StatusCode::BAD_REQUEST, cause)))
}

async fn redirect_with(
    request: &OAuthRequest,
    provider: &Provider,
    next: &Next,
    options: Options,
) -> Result<Response> {
    let discovered = Client::discover(&request.server.fetcher, provider).await;
    let client = discovered.map_err(|error| provider_failed(request, &error))?;
    let (url, attempt) = client.begin(request.context.url("/oauth/callback"), options);
    let pending = Pending { attempt: pending::Attempt::AtProvider(attempt), next: next.clone() };
    Ok((pending.save(request), Redirect::to(url.as_str())).into_response())
}

async fn finish(
    request: &OAuthRequest,
    attempt: &Attempt,
    next: &Next,
    answer: &Callback,
) -> Result<Response> {
    if answer.error == "access_denied" {
        if let Next::Allow(authorization) = next {
            let redirect = session::deny(request, authorization);
            return Ok((session::set_switching(request, true), redirect).into_response());
        }
        let cause = "The sign-in was cancelled, or your identity provider refused it.";
        return Ok(pages::not_signed_in(request, next, cause));
    }
    let Some(provider) = request.settings().await?.provider else {
        return Err(Problem::new(StatusCode::BAD_REQUEST, "This tenant no longer has an identity provider."));
    };
    let exchange =
        async { Client::discover(&request.server.fetcher, &provider).await?.finish(attempt, answer).await };
    let SignedIn { identity, session: session_id, refresh_token } = match exchange.await {
        // It offers refresh tokens, but not to this client or this person. The second code is Keycloak's.
        Err(error)
            if attempt.options.refresh_token && Refused::is(&error, &["invalid_scope", "not_allowed"]) =>
        {
            let options = Options { refresh_token: false, ..attempt.options };
            return redirect_with(request, &provider, next, options).await;
        }
        outcome => outcome.map_err(|error| provider_failed(request, &error))?,
    };
    let verdict = admit(request, &provider, &identity, next).await?;
    session::end_if_vouched_for(request).await?;
    let member = match verdict {
        Ok(member) => member,
        Err(refusal) => {
            return Ok(pages::not_signed_in(request, next, &explain(request, &identity, refusal, next)));
        }
    };
    // A guest's client expires before the provider would be asked again.
    let refresh_token = if member.is_guest() { None } else { refresh_token };
    let provider_session = Some(ProviderSession { subject: identity.subject, id: session_id });
    let principal = Principal { provider_session, ..Principal::new(member) };
    Ok(session::start(request, next, &principal, Proof::Provider { refresh_token }).await?)
}

/// As a member, or else as a guest.
async fn admit(
    OAuthRequest { server, context, tenant, .. }: &OAuthRequest,
    provider: &Provider,
    identity: &Identity,
    next: &Next,
) -> Result<Result<Member, Refusal>> {
    let refusal = match admission::admit(&server.store, tenant, provider, identity).await? {
        Ok(member) => return Ok(Ok(member)),
        Err(refusal) => refusal,
    };
    let mut tx = server.store.begin(tenant).await?;
    let mut guest = None;
    if context.tenant.view.guests_use_provider {
        let invite = if let Next::Join(invite) = next { Some(hex_digest(invite)) } else { None };
        guest = guests::admit_by_provider(&mut tx, &provider.issuer, identity, invite.as_deref()).await?;
    }
    let action = if guest.is_some() { "guest_identified" } else { "sign_in_refused" };
    let detail = format!("{} {}", identity.subject, identity.email.as_deref().unwrap_or_default());
    tx.record(Kind::SignIn, action, guest.as_ref().map(|guest| &guest.id), detail.trim());
    tx.commit().await?;
    Ok(guest.ok_or(refusal))
}

/// The cause is for the operator's log: it may quote the provider, or a host that only the relay reaches.
fn provider_failed(request: &OAuthRequest, error: &anyhow::Error) -> Problem {
    let cause = format!("{error:#}");
    tracing::warn!(tenant = request.tenant.as_str(), "cannot sign someone in at the provider: {cause:.500}");
    if error.is::<SharedIssuer>() {
        let advice = format!("The relay's operator must change this tenant: {SHARED_ISSUER_ADVICE}.");
        return Problem::new(StatusCode::BAD_REQUEST, advice);
    }
    let advice = "Signing in at your identity provider failed. Try again. If it goes on, the relay's log tells its operator why.";
    Problem::new(StatusCode::BAD_GATEWAY, advice)
}

fn explain(request: &OAuthRequest, identity: &Identity, refusal: Refusal, next: &Next) -> String {
    let Identity { subject, email, .. } = identity;
    let who = email.clone().unwrap_or_else(|| format!("{subject}, with no verified email,"));
    let by_subject = format!("Ask an administrator to let in your subject, {subject}.");
    let advice = match refusal {
        Refusal::NotAMember => "Ask one of its administrators to add you.".into(),
        Refusal::Removed => "An administrator removed this person, and can restore them.".into(),
        Refusal::EmailTaken => format!("Another account signed in with this email first. {by_subject}"),
        Refusal::PrivateAccount => {
            format!("This is a private account, which its domain does not manage. {by_subject}")
        }
        Refusal::Withheld => {
            format!(
                "Your identity provider held back your email or your groups, so try again in a minute. {by_subject}"
            )
        }
    };
    let may_be_a_guest = matches!(next, Next::Allow(_)) && refusal != Refusal::Removed;
    let for_guests = if may_be_a_guest { " If you have an invite, open its link first." } else { "" };
    format!("{who} is not a member of {}. {advice}{for_guests}", request.context.tenant.title())
}
