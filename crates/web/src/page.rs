//! The frame around each page, and its content security policy.

use std::sync::LazyLock;

use axum::{
    http::header,
    response::{Html, IntoResponse as _, Response},
};
use base64::{Engine as _, prelude::BASE64_STANDARD};
use maud::{DOCTYPE, Markup, PreEscaped, html};
use sha2::{Digest as _, Sha256};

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
        let script = more_script.map(|more| [include_str!("page.js"), more].concat());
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

    /// For pages whose script asks the relay for news.
    pub fn with_own_requests(self) -> Self {
        Self { policy: self.policy + "; connect-src 'self'", ..self }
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
