//! The sign-in and sign-out endpoints. A browser signs in through the tenant's provider, or with a bearer token.

use std::time::Duration;

use axum::{
    Form,
    extract::{Query, State},
    http::{HeaderMap, StatusCode},
    response::{IntoResponse as _, Redirect, Response},
};
use serde::Deserialize;
use tabwire_tenancy::TenantContext;
use tabwire_web::{Problem, cookies};

use super::{
    callback::redirect_to_provider,
    context::{Shared, tenant_id},
    pages::{self, BAD_TOKEN, Submission},
    pending::{self, Next},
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

pub async fn show(State(server): Shared, context: TenantContext) -> Result<Response, Problem> {
    let has_provider = server.tenants.provider(&tenant_id(&context)).await?.is_some();
    Ok(pages::sign_in(&context, has_provider, "", None))
}

pub async fn submit(
    State(server): Shared,
    context: TenantContext,
    headers: HeaderMap,
    Query(then): Query<Then>,
    Form(form): Form<Submission>,
) -> Result<Response, Problem> {
    let tenant = tenant_id(&context);
    let stale =
        |advice| Problem::new(StatusCode::BAD_REQUEST, format!("This page was open for too long. {advice}"));
    let next = if !form.next.is_empty() {
        pending::unseal(&server.keyring, &context, &form.next)
            .ok_or_else(|| stale("Start to sign in again."))?
            .1
    } else if !form.ticket.is_empty() {
        let invite = ticket::open(&server.keyring, &tenant, &form.ticket);
        Next::Join(invite.ok_or_else(|| stale("Open the invite's link again."))?)
    } else {
        Next::Visit(then.route())
    };
    let error = match &*form.choice {
        "provider" => return redirect_to_provider(&server, &context, &headers, next).await,
        "ask" => None,
        _ => match session::check_token(&server, &context, &form.token).await? {
            Some(principal) => return Ok(session::start(&server, &context, &next, &principal, None).await?),
            None => Some(BAD_TOKEN),
        },
    };
    let has_provider = server.tenants.provider(&tenant).await?.is_some();
    Ok(pages::sign_in(&context, has_provider, &form.ticket, error))
}

pub async fn sign_out(
    State(server): Shared,
    context: TenantContext,
    headers: HeaderMap,
    Form(then): Form<Then>,
) -> Result<Response, Problem> {
    if let Some(current) = session::current(&server, &context, &headers).await? {
        session::end(&server, &context, &current).await?;
    }
    let removed = cookies::set(&context, cookies::SESSION, "", Duration::ZERO);
    let redirect = Redirect::to(&context.path(&then.route()));
    Ok((removed, session::set_switching(&context, true), redirect).into_response())
}
