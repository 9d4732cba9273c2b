//! Sign-in through the tenant's own app. The browser takes a challenge to `login_url`, and brings back a JWT
//! in which the app names its user and that challenge.

use axum::{
    extract::Query,
    http::StatusCode,
    response::{IntoResponse as _, Redirect, Response},
};
use serde::Deserialize;
use tabwire_platform::{clock::now_ms, random};
use tabwire_proto::audit::Kind;
use tabwire_web::Problem;
use url::Url;

use super::{
    next::Next,
    pages,
    pending::{self, Attempt, Pending},
    request::OAuthRequest,
    session::{self, Proof},
};
use crate::{
    fetch,
    members::{admission::Refusal, app_users},
    once,
    tenants::page_token_keys,
    time::HOUR_MS,
    tokens::{
        Principal, ProviderSession,
        login_token::{self, Login},
        ticket::Ticket,
    },
};

pub const ROUTE: &str = "/oauth/login";

type Result<T, E = Problem> = std::result::Result<T, E>;

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Answer {
    token: String,
    /// Sealed: the relay's origin to which the app sent the token, if that is not this one.
    via: String,
}

/// A challenge of this tenant that has not expired.
struct Challenge {
    /// Names the cookie that binds it to a browser.
    state: String,
    /// The relay's, as that browser reached it.
    origin: String,
    expires_at_ms: u64,
}

pub fn redirect_to_app(request: &OAuthRequest, login_url: &str, next: Next) -> Result<Response> {
    let mut url = Url::parse(login_url).map_err(|_| Problem::unavailable())?;
    let state = random::id("", 26);
    let text = format!("{state} {}", request.context.origin.as_str());
    let challenge = Ticket::Challenge.seal(&request.server.keyring, &request.tenant, &text);
    url.query_pairs_mut().append_pair("challenge", &challenge.secret);
    let pending = Pending { attempt: Attempt::AtApp { state }, next };
    Ok((pending.save(request), Redirect::to(url.as_str())).into_response())
}

pub async fn answer(request: OAuthRequest, Query(answer): Query<Answer>) -> Result<Response> {
    check(&request, &answer).await.map_err(|problem| pages::with_link_to_newest(&request, problem))
}

async fn check(request: &OAuthRequest, answer: &Answer) -> Result<Response> {
    let login = verify(request, answer).await?;
    let challenge = open_challenge(request, &login.challenge)?;
    if let Some(url) = at_first_origin(request, &challenge, answer) {
        return Ok(Redirect::to(url.as_str()).into_response());
    }
    // Spent even in the wrong browser: whoever began it may have lured this person to the app, to get their token.
    if !spend(request, &challenge).await? {
        return Err(refused("The app's token was used before, and works only once."));
    }
    let Some(pending) = Pending::load(request, &challenge.state) else {
        return Err(refused("This sign-in began in another browser, or this one does not keep cookies."));
    };
    let outcome = sign_in(request, &login, &pending.next).await;
    let outcome = outcome.map_err(|problem| pages::with_link(request, problem, &pending.next));
    Ok((pending.remove(request), outcome).into_response())
}

async fn verify(request: &OAuthRequest, answer: &Answer) -> Result<Login> {
    let settings = request.settings().await?;
    if settings.login_url.is_empty() {
        return Err(refused("This tenant has no login_url, so its app cannot sign anyone in."));
    }
    let audience = match pending::unseal::<String>(request, &answer.via) {
        Some((_, origin)) => origin + &request.context.path(ROUTE),
        None => request.context.url(ROUTE),
    };
    login_token::verify(&answer.token, page_token_keys(&settings), &audience, now_ms())
        .map_err(|cause| refused(&format!("The app's token {cause}.")))
}

fn open_challenge(request: &OAuthRequest, sealed: &str) -> Result<Challenge> {
    let unknown = || refused("The nonce of the app's token is not a challenge that this tenant gave out.");
    let ticket =
        Ticket::Challenge.open(&request.server.keyring, &request.tenant, sealed).ok_or_else(unknown)?;
    if ticket.remaining_ms() == 0 {
        return Err(refused("This sign-in has expired, since it began over 10 minutes ago."));
    }
    let (state, origin) = ticket.text.split_once(' ').ok_or_else(unknown)?;
    Ok(Challenge { state: state.into(), origin: origin.into(), expires_at_ms: ticket.expires_at_ms })
}

/// A local relay answers to several names, the app knows only one, and the cookie is under the name at which the
/// sign-in began. Returns where to pass the answer on to, if that is another.
fn at_first_origin(request: &OAuthRequest, challenge: &Challenge, answer: &Answer) -> Option<Url> {
    let here = Url::parse(&request.context.url(ROUTE)).ok()?;
    let mut first = Url::parse(&challenge.origin).ok()?.join(here.path()).ok()?;
    // A request can claim any port on loopback, and another program may listen there.
    let is_this_relay =
        !fetch::is_loopback(&first) || fetch::is_loopback(&here) && first.port() == here.port();
    if first == here || !is_this_relay || !answer.via.is_empty() {
        return None;
    }
    let via = pending::seal(request, &request.context.origin.as_str());
    first.query_pairs_mut().append_pair("token", &answer.token).append_pair("via", &via);
    Some(first)
}

async fn spend(request: &OAuthRequest, challenge: &Challenge) -> Result<bool> {
    let mut tx = request.server.store.begin(&request.tenant).await?;
    // It is kept for longer than it lasts, since another replica's clock may be behind.
    let is_first_use = once::spend(&mut tx, &challenge.state, challenge.expires_at_ms + HOUR_MS).await?;
    tx.commit().await?;
    Ok(is_first_use)
}

async fn sign_in(request: &OAuthRequest, login: &Login, next: &Next) -> Result<Response> {
    let OAuthRequest { server, context, tenant, .. } = request;
    session::end_if_vouched_for(request).await?;
    let refusal = match app_users::admit(&server.store, tenant, &login.subject, login.name.as_deref()).await?
    {
        Ok(member) => {
            let provider_session = Some(ProviderSession { subject: login.subject.clone(), id: None });
            let principal = Principal { provider_session, ..Principal::new(member) };
            return Ok(session::start(request, next, &principal, Proof::App).await?);
        }
        Err(refusal) => refusal,
    };
    let mut tx = server.store.begin(tenant).await?;
    tx.record(Kind::SignIn, "sign_in_refused", None, &login.subject);
    tx.commit().await?;
    let title = context.tenant.title();
    let advice = if refusal == Refusal::Removed {
        format!("This account was removed from {title}. One of its administrators can restore it.")
    } else {
        format!(
            "A member of {title} has this account's id, but is not listed with it as their subject. \
            If you are that member, ask an administrator to set your subject to {}.",
            login.subject
        )
    };
    Err(Problem::new(StatusCode::FORBIDDEN, advice))
}

fn refused(cause: &str) -> Problem {
    Problem::new(StatusCode::BAD_REQUEST, cause)
}
