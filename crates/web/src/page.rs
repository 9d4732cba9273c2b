//! The frame around each page, and the headers that protect it.

use std::sync::LazyLock;

use axum::{
    Router,
    extract::{DefaultBodyLimit, Request},
    http::{HeaderValue, StatusCode, header},
    middleware::{self, Next},
    response::{Html, IntoResponse, Response},
};
use base64::{Engine as _, prelude::BASE64_STANDARD};
use maud::{DOCTYPE, Markup, PreEscaped, html};
use sha2::{Digest as _, Sha256};
use tabwire_tenancy::TenantContext;

const MAX_FORM_BYTES: usize = 32 << 10;
static PLAIN: LazyLock<Style> = LazyLock::new(|| Style::new("", None));

/// The shared stylesheet with a part's own additions, and the policy that allows only those.
pub struct Style {
    css: String,
    script: Option<String>,
    policy: String,
}

impl Style {
    /// With `more_script`, which may be empty, a page also gets what [`copyable`] needs.
    pub fn new(more_css: &str, more_script: Option<&str>) -> Self {
        let script = more_script.map(|more| [include_str!("copy.js"), more].concat());
        let css = [include_str!("page.css"), more_css].concat();
        let source = |text: &str| format!("'sha256-{}'", BASE64_STANDARD.encode(Sha256::digest(text)));
        let policy = format!(
            "default-src 'none'; style-src {}; script-src {}; img-src data:; base-uri 'none'; frame-ancestors 'none'",
            source(&css),
            script.as_deref().map_or("'none'".into(), source)
        );
        Self { css, script, policy }
    }

    /// For pages whose forms never lead to another site. A browser applies this rule to redirects too.
    pub fn with_own_forms_only(self) -> Self {
        Self { policy: self.policy + "; form-action 'self'", ..self }
    }

    pub fn page(&self, title: &str, body: Markup) -> Response {
        let page = html! {
            (DOCTYPE)
            html lang="en" {
                head {
                    meta charset="utf-8";
                    meta name="viewport" content="width=device-width, initial-scale=1";
                    title { (title) " · Tabwire" }
                    link rel="icon" href="data:,";
                    style { (PreEscaped(&self.css)) }
                }
                body {
                    (body)
                    @if let Some(script) = &self.script { script type="module" { (PreEscaped(script)) } }
                }
            }
        };
        ([(header::CONTENT_SECURITY_POLICY, &*self.policy)], Html(page.0)).into_response()
    }

    /// A page with one question or message. `above` is the tenant's title.
    pub fn card(&self, above: &str, title: &str, body: Markup) -> Response {
        self.page(title, html! { main.card { p.muted { bdi { (above) } } h1 { (title) } (body) } })
    }
}

/// [`Style::card`], with no script.
pub fn card(above: &str, title: &str, body: Markup) -> Response {
    PLAIN.card(above, title, body)
}

/// The script reveals the button. Without it, one click selects the text.
pub fn copyable(what: &str, text: &str) -> Markup {
    html! {
        div.copyable {
            code { (text) }
            button type="button" hidden { span aria-live="polite" { "Copy" } span.unseen { " " bdi { (what) } } }
        }
    }
}

/// A page that says why a request failed, and what to do.
pub struct Problem {
    pub status: StatusCode,
    pub advice: String,
}

impl Problem {
    pub fn new(status: StatusCode, advice: impl Into<String>) -> Self {
        Self { status, advice: advice.into() }
    }

    pub fn unavailable() -> Self {
        Self::new(
            StatusCode::SERVICE_UNAVAILABLE,
            "The relay cannot do this just now. Try again in a few seconds.",
        )
    }
}

impl IntoResponse for Problem {
    fn into_response(self) -> Response {
        (self.status, card("Tabwire", "That did not work", html! { p role="alert" { (self.advice) } }))
            .into_response()
    }
}

/// For routes that a browser uses. A form is accepted only if the browser says that it came from this
/// origin, which no other site can make it say.
pub fn protect(routes: Router) -> Router {
    let guard = async |site: TenantContext, request: Request, next: Next| {
        let is_ours =
            request.headers().get(header::ORIGIN).is_some_and(|origin| origin == site.origin.as_str());
        let mut response = if request.method().is_safe() || is_ours {
            next.run(request).await
        } else {
            let advice = format!(
                "This form was not sent from {}. Open the page there, and try again.",
                site.origin.as_str()
            );
            Problem::new(StatusCode::FORBIDDEN, advice).into_response()
        };
        if response.status() == StatusCode::PAYLOAD_TOO_LARGE {
            let advice = "This form is over the limit of 32 KiB. Go back, and shorten what you entered.";
            response = Problem::new(StatusCode::PAYLOAD_TOO_LARGE, advice).into_response();
        }
        for (name, value) in [
            (header::CACHE_CONTROL, "no-store"),
            // `no-referrer` would make the browser withhold the Origin of our own forms.
            (header::REFERRER_POLICY, "same-origin"),
            (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        ] {
            response.headers_mut().insert(name, HeaderValue::from_static(value));
        }
        response
    };
    routes.route_layer((middleware::from_fn(guard), DefaultBodyLimit::max(MAX_FORM_BYTES)))
}
