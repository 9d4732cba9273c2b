//! The page that says why a request failed, and where to go on.

use axum::{
    Extension,
    http::StatusCode,
    response::{IntoResponse, Response},
};
use maud::html;

use crate::page::card;

#[derive(Clone)]
pub struct Problem {
    pub status: StatusCode,
    pub advice: String,
    link: Option<Link>,
}

#[derive(Clone)]
pub struct Link {
    pub label: String,
    pub href: String,
}

impl Problem {
    pub fn new(status: StatusCode, advice: impl Into<String>) -> Self {
        Self { status, advice: advice.into(), link: None }
    }

    pub fn unavailable() -> Self {
        Self::new(
            StatusCode::SERVICE_UNAVAILABLE,
            "The relay cannot do this just now. Try again in a few seconds.",
        )
    }

    /// Where to go on. Without this, [`protect`](crate::protect) chooses by the request.
    pub fn with_link(self, label: impl Into<String>, href: impl Into<String>) -> Self {
        Self { link: Some(Link { label: label.into(), href: href.into() }), ..self }
    }

    /// Whether the same request may work later.
    pub fn is_temporary(&self) -> bool {
        self.status == StatusCode::TOO_MANY_REQUESTS || self.status.is_server_error()
    }

    pub(crate) fn page(&self, above: &str, usual_link: Option<&Link>) -> Response {
        let body = html! {
            p role="alert" { (self.advice) }
            @if let Some(Link { label, href }) = self.link.as_ref().or(usual_link) {
                p { a.button href=(href) { (label) } }
            }
        };
        (self.status, card(above, "That did not work", body)).into_response()
    }
}

/// [`protect`](crate::protect) finds the extension, and draws the page again with what it knows of the request.
impl IntoResponse for Problem {
    fn into_response(self) -> Response {
        let page = self.page("Tabwire", None);
        (Extension(self), page).into_response()
    }
}
