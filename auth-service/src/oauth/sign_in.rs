//! Signs a browser in, through the tenant's provider or with a bearer token, and out again.

use std::time::Duration;

use axum::{
    Form,
    extract::{Query, State},
    http::{HeaderMap, StatusCode},
    response::{IntoResponse as _, Redirect, Response},
};
use maud::{Markup, html};
use serde::Deserialize;
use tabwire_platform::text::trimmed;
use tabwire_proto::auth::{tenant::Provider, token::Kind};
use tabwire_tenancy::TenantContext;
use tabwire_web::{
    Problem, card,
    cookies::{self, SetCookie},
};

use super::{Server, Shared, pending::Next};
use crate::tokens::{self, By, Live, Proof};

pub const BAD_TOKEN: &str = "That token is unknown, expired or revoked.";
/// While a browser has this, the provider is told to ask who is there.
const SWITCH_COOKIE: &str = "switch";
/// To outlast the provider's own session.
const SWITCH_LIFE: Duration = Duration::from_secs(90 * 24 * 60 * 60);
const MAX_ROUTE_BYTES: usize = 1_024;

type Result<T> = std::result::Result<T, Problem>;

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Submission {
    pub choice: String,
    token: String,
    /// From an invite's page.
    ticket: String,
    /// From a page that refused an account: what that sign-in was for, sealed.
    next: String,
    /// The id of whom a consent page named.
    pub user: Option<String>,
}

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

/// The part of a form that asks who someone is.
pub fn fields(has_provider: bool, action: &str, error: Option<&str>) -> Markup {
    let by_token = html! {
        label for="token" { "Your token" }
        input #token name="token" type="password" autocomplete="off" required aria-describedby="hint";
        p #hint.muted { "The relay's operator makes one with " code { "tabwire token create" } "." }
        button.primary[!has_provider] name="choice" value="token" { (action) }
    };
    html! {
        @if let Some(error) = error { p.note.bad role="alert" { (error) } }
        @if has_provider {
            // The token's button comes first, since Enter in its field presses a form's first button.
            button hidden name="choice" value="token" {}
            button.primary name="choice" value="provider" formnovalidate { (action) }
            details open[error.is_some()] { summary { "Use a token instead" } (by_token) }
        } @else { (by_token) }
    }
}

pub fn is_switching(site: &TenantContext, headers: &HeaderMap) -> bool {
    cookies::read(site, headers, SWITCH_COOKIE).is_some()
}

pub fn set_switching(site: &TenantContext, is_switching: bool) -> SetCookie {
    cookies::set(site, SWITCH_COOKIE, "1", if is_switching { SWITCH_LIFE } else { Duration::ZERO })
}

/// Whether the provider said who this is, and so can say who is there now.
pub fn came_by_provider(site: &TenantContext, proof: &Proof) -> bool {
    proof.bearer.is_none() && (!proof.member.is_guest() || site.tenant.view.guests_use_provider)
}

impl Server {
    pub async fn provider_of(&self, site: &TenantContext) -> Result<Option<Provider>> {
        Ok(self.core.tenant(&self.core.pool, site.name()).await?.tenant.provider)
    }

    pub async fn session(&self, site: &TenantContext, headers: &HeaderMap) -> Result<Option<Live>> {
        let Some(secret) = cookies::read(site, headers, cookies::SESSION) else { return Ok(None) };
        Ok(tokens::find(&self.core.pool, site.name(), Kind::Browser, By::Secret(&secret)).await?)
    }

    /// Nobody caches a browser's sign-in, so no other service need hear of this.
    pub async fn end_session(&self, site: &TenantContext, session: Option<Live>) -> Result<()> {
        let Some(session) = session else { return Ok(()) };
        let mut change = self.core.begin(site.name()).await?;
        change.end_token(&session.token.id, "signed_out").await?;
        Ok(change.commit().await?)
    }

    pub async fn prove_by_token(&self, site: &TenantContext, form: &Submission) -> Result<Option<Proof>> {
        let secret = trimmed(&form.token).to_lowercase();
        Ok(tokens::find(&self.core.pool, site.name(), Kind::Bearer, By::Secret(&secret))
            .await?
            .map(|live| live.proof))
    }

    /// `refresh_token` is the provider's, if it gave one.
    pub async fn finish_sign_in(
        &self,
        site: &TenantContext,
        next: &Next,
        proof: &Proof,
        refresh_token: Option<&str>,
    ) -> Result<Response> {
        let mut change = self.core.begin(site.name()).await?;
        let session = change.sign_browser_in(proof).await?;
        change.commit().await?;
        let onward = match next {
            Next::Allow(authorization) => self.allow(site, authorization, proof, refresh_token).await?,
            Next::Visit(route) => Redirect::to(&site.path(route)).into_response(),
            Next::Join(invite) => Redirect::to(&site.path(&format!("/i#{invite}"))).into_response(),
        };
        Ok((cookies::sign_in(site, &session), onward).into_response())
    }

    async fn sign_in_page(
        &self,
        site: &TenantContext,
        ticket: &str,
        error: Option<&str>,
    ) -> Result<Response> {
        let body = html! {
            form method="post" {
                @if !ticket.is_empty() { input type="hidden" name="ticket" value=(ticket); }
                (fields(self.provider_of(site).await?.is_some(), "Sign in", error))
            }
        };
        let status = if error.is_some() { StatusCode::FORBIDDEN } else { StatusCode::OK };
        Ok((status, card(site.tenant.title(), "Sign in", body)).into_response())
    }
}

pub async fn ask(State(server): Shared, site: TenantContext) -> Result<Response> {
    server.sign_in_page(&site, "", None).await
}

pub async fn submit(
    State(server): Shared,
    site: TenantContext,
    headers: HeaderMap,
    Query(then): Query<Then>,
    Form(form): Form<Submission>,
) -> Result<Response> {
    let stale =
        |advice| Problem::new(StatusCode::BAD_REQUEST, format!("This page was open for too long. {advice}"));
    let next = if !form.next.is_empty() {
        server.unseal(&site, &form.next).ok_or_else(|| stale("Start to sign in again."))?.1
    } else if !form.ticket.is_empty() {
        let invite = server.core.open_ticket(site.name(), &form.ticket);
        Next::Join(invite.ok_or_else(|| stale("Open the invite's link again."))?)
    } else {
        Next::Visit(then.route())
    };
    match &*form.choice {
        "provider" => return server.send_to_provider(&site, &headers, next).await,
        "ask" => return server.sign_in_page(&site, &form.ticket, None).await,
        _ => {}
    }
    match server.prove_by_token(&site, &form).await? {
        Some(proof) => server.finish_sign_in(&site, &next, &proof, None).await,
        None => server.sign_in_page(&site, &form.ticket, Some(BAD_TOKEN)).await,
    }
}

pub async fn sign_out(
    State(server): Shared,
    site: TenantContext,
    headers: HeaderMap,
    Form(then): Form<Then>,
) -> Result<Response> {
    server.end_session(&site, server.session(&site, &headers).await?).await?;
    let forgotten = cookies::set(&site, cookies::SESSION, "", Duration::ZERO);
    Ok((forgotten, set_switching(&site, true), Redirect::to(&site.path(&then.route()))).into_response())
}
