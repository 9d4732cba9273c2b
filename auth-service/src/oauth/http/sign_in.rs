//! The sign-in and sign-out endpoints. A browser signs in through the tenant's provider or app, or with a bearer token.

use std::time::Duration;

use axum::{
    Form,
    extract::Query,
    http::StatusCode,
    response::{IntoResponse as _, Redirect, Response},
};
use serde::Deserialize;
use tabwire_web::{Problem, cookies};

use super::{
    identify::{self, Account},
    next::Next,
    pages::{self, BAD_TOKEN, Submission},
    pending,
    request::OAuthRequest,
    session::{self, Proof},
};
use crate::tokens::ticket::Ticket;

/// Carries an invite's ticket to the sign-in page, since a URL would put it in logs.
const TICKET_COOKIE: &str = "ticket";
const TICKET_LIFETIME: Duration = Duration::from_secs(60 * 60);
const INVITED_ROUTE: &str = "/oauth/sign-in?then=/i";
const MAX_ROUTE_BYTES: usize = 1_024;

/// Where the browser goes afterwards.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Then {
    then: String,
}

impl Then {
    /// Anything but a plain route could lead to another site.
    fn route(self) -> String {
        let is_plain =
            self.then.len() <= MAX_ROUTE_BYTES && self.then.bytes().all(|byte| byte.is_ascii_graphic());
        let is_ours = self
            .then
            .strip_prefix('/')
            .is_some_and(|rest| rest.starts_with(|first: char| first.is_ascii_lowercase()));
        if is_plain && is_ours { self.then } else { "/console".into() }
    }
}

pub async fn show(request: OAuthRequest, Query(then): Query<Then>) -> Result<Response, Problem> {
    let route = then.route();
    if route == "/i" {
        return pages::sign_in(&request, &request.cookie(TICKET_COOKIE).unwrap_or_default(), None).await;
    }
    // An administrator may have only a token, and the console's forms may not lead to another site. Someone who
    // has just signed out must not be signed straight in.
    let needs_a_choice = route.starts_with("/console") || session::is_switching(&request);
    if needs_a_choice || request.settings().await?.login_url.is_empty() {
        return pages::sign_in(&request, "", None).await;
    }
    identify::redirect(&request, Next::Visit(route), Account::Current).await
}

pub async fn submit(
    request: OAuthRequest,
    Query(then): Query<Then>,
    Form(form): Form<Submission>,
) -> Result<Response, Problem> {
    let next = next(&request, &form, then)?;
    match &*form.choice {
        "provider" => identify::redirect(&request, next, Account::Current).await,
        "other" => identify::redirect(&request, next, Account::Chosen).await,
        "ask" => {
            let ticket = cookies::set(&request.context, TICKET_COOKIE, &form.ticket, TICKET_LIFETIME);
            Ok((ticket, Redirect::to(&request.context.path(INVITED_ROUTE))).into_response())
        }
        _ => match session::check_token(&request, &form.token).await? {
            Some(principal) => Ok(session::start(&request, &next, &principal, Proof::Token).await?),
            None => pages::sign_in(&request, &form.ticket, Some(BAD_TOKEN)).await,
        },
    }
}

fn next(request: &OAuthRequest, form: &Submission, then: Then) -> Result<Next, Problem> {
    let stale =
        |advice| Problem::new(StatusCode::BAD_REQUEST, format!("This page was open for too long.{advice}"));
    if !form.ticket.is_empty() {
        match Ticket::Invite.open(&request.server.keyring, &request.tenant, &form.ticket) {
            Some(invite) if invite.remaining_ms() > 0 => Ok(Next::Join(invite.text)),
            _ => Err(stale(" Open the invite's link again.")),
        }
    } else if !form.next.is_empty() {
        let unsealed = pending::unseal(request, &form.next).map(|(_, next)| next);
        unsealed.ok_or_else(|| pages::with_link_to_newest(request, stale("")))
    } else {
        Ok(Next::Visit(then.route()))
    }
}

pub async fn sign_out(request: OAuthRequest, Form(then): Form<Then>) -> Result<Response, Problem> {
    if let Some(current) = session::current(&request).await? {
        session::end(&request, &current).await?;
    }
    let removed = request.remove_cookie(cookies::SESSION);
    let redirect = Redirect::to(&request.context.path(&then.route()));
    Ok((removed, session::set_switching(&request, true), redirect).into_response())
}
