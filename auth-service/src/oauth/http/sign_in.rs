//! The sign-in and sign-out endpoints. A browser signs in through the tenant's provider, or with a bearer token.

use axum::{
    Form,
    extract::Query,
    http::StatusCode,
    response::{IntoResponse as _, Redirect, Response},
};
use serde::Deserialize;
use tabwire_web::{Problem, cookies};

use super::{
    callback::redirect_to_provider,
    pages::{self, BAD_TOKEN, Submission},
    pending::{self, Next},
    request::OAuthRequest,
    session,
};
use crate::tokens::ticket;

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

pub async fn show(request: OAuthRequest) -> Result<Response, Problem> {
    pages::sign_in(&request, "", None).await
}

pub async fn submit(
    request: OAuthRequest,
    Query(then): Query<Then>,
    Form(form): Form<Submission>,
) -> Result<Response, Problem> {
    let stale =
        |advice| Problem::new(StatusCode::BAD_REQUEST, format!("This page was open for too long. {advice}"));
    let next = if !form.next.is_empty() {
        pending::unseal(&request, &form.next).ok_or_else(|| stale("Start to sign in again."))?.1
    } else if !form.ticket.is_empty() {
        let invite = ticket::open(&request.server.keyring, &request.tenant, &form.ticket);
        Next::Join(invite.ok_or_else(|| stale("Open the invite's link again."))?)
    } else {
        Next::Visit(then.route())
    };
    match &*form.choice {
        "provider" => redirect_to_provider(&request, next).await,
        "ask" => pages::sign_in(&request, &form.ticket, None).await,
        _ => match session::check_token(&request, &form.token).await? {
            Some(principal) => Ok(session::start(&request, &next, &principal, None).await?),
            None => pages::sign_in(&request, &form.ticket, Some(BAD_TOKEN)).await,
        },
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
