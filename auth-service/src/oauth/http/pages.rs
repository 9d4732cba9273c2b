//! The HTML of the sign-in and consent pages, and what their forms post.

use axum::{
    http::StatusCode,
    response::{IntoResponse as _, Response},
};
use maud::{Markup, html};
use serde::Deserialize;
use tabwire_web::{Problem, card};

use super::{
    pending::{self, Next},
    request::OAuthRequest,
    session,
};
use crate::{
    fetch,
    model::Member,
    oauth::{authorization::Authorization, clients::document_url},
};

pub const BAD_TOKEN: &str = "That token is unknown, expired or revoked.";

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Submission {
    /// The button that was pressed.
    pub choice: String,
    pub token: String,
    /// From an invite's page.
    pub ticket: String,
    /// From a page that refused an account: what that sign-in was for, sealed.
    pub next: String,
    /// The id of the member whom a consent page showed.
    pub user: Option<String>,
}

pub async fn sign_in(request: &OAuthRequest, ticket: &str, error: Option<&str>) -> Result<Response, Problem> {
    let has_provider = request.provider().await?.is_some();
    let body = html! {
        form method="post" {
            @if !ticket.is_empty() { input type="hidden" name="ticket" value=(ticket); }
            (sign_in_fields(has_provider, "Sign in", error))
        }
    };
    Ok(page(request, status(error), "Sign in", body))
}

/// Offers to allow the client as `member`. With nobody, it asks for a sign-in.
pub async fn consent(
    request: &OAuthRequest,
    authorization: &Authorization,
    member: Option<&Member>,
    is_switching: bool,
    error: Option<&str>,
) -> Result<Response, Problem> {
    let has_provider = request.provider().await?.is_some();
    let body = html! {
        dl {
            dt { "Client" } dd { bdi { (authorization.client_name) } }
            @if let Some(url) = document_url(&authorization.client_id) { dt { "Published by" } dd { (url.authority()) } }
            dt { "Returns to" } dd { (authorization.destination()) }
        }
        @if member.is_some_and(Member::is_guest) {
            p { "You are a guest here. It will act as you, on the pages that invited you and no others, for up to 24 hours." }
        } @else {
            p { "It will act as you: it can ask to join browser tabs, and call the tools of those that let you in." }
        }
        p.note.warn {
            @if authorization.has_app_scheme() || fetch::is_loopback(&authorization.redirect_uri) { "This is a program on your own computer, and any program there can use this name. " }
            @else { "A client chooses its own name, so check where it returns to. " }
            "Go on only if you started this yourself, just now."
        }
        form method="post" {
            @if let Some(member) = member {
                @if let Some(error) = error { p.note.bad role="alert" { (error) } }
                input type="hidden" name="user" value=(member.id);
                button.primary name="choice" value="allow" { "Allow as " bdi { (member.name) } }
            } @else {
                @if has_provider && is_switching { p { "Your identity provider will ask who you are." } }
                (sign_in_fields(has_provider, "Allow and sign in", error))
            }
            button name="choice" value="deny" formnovalidate { "Deny" }
            @if member.is_some() || has_provider && !is_switching { button.quiet name="choice" value="switch" formnovalidate { "Sign in as someone else" } }
        }
        @if member.is_none() { p.muted { "A guest? Open your invite's link in this browser first, then reload this page." } }
    };
    Ok(page(request, status(error), "Connect this client?", body))
}

/// A link and no redirect, since anyone can register an address and have the relay lead there.
pub fn invalid_request(request: &OAuthRequest, advice: &str, destination: &str, url: &str) -> Response {
    let body = html! { p role="alert" { (advice) } p { a href=(url) { "Return to " (destination) } } };
    page(request, StatusCode::BAD_REQUEST, "The client's request is not valid", body)
}

/// Offers to try again as someone else.
pub fn not_signed_in(request: &OAuthRequest, next: &Next, cause: &str) -> Response {
    let body = html! {
        p role="alert" { (cause) }
        form method="post" action=(request.context.path("/oauth/sign-in")) {
            input type="hidden" name="next" value=(pending::seal(request, next));
            button.primary name="choice" value="provider" { "Sign in as someone else" }
        }
    };
    let page = page(request, StatusCode::FORBIDDEN, "You are not signed in", body);
    (session::set_switching(request, true), page).into_response()
}

/// The part of a form that asks who someone is.
fn sign_in_fields(has_provider: bool, action: &str, error: Option<&str>) -> Markup {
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

fn page(request: &OAuthRequest, status: StatusCode, heading: &str, body: Markup) -> Response {
    (status, card(request.context.tenant.title(), heading, body)).into_response()
}

fn status(error: Option<&str>) -> StatusCode {
    if error.is_some() { StatusCode::FORBIDDEN } else { StatusCode::OK }
}
