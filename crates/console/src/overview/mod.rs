//! The first page: how to connect, how busy the tenant is, and what limits it.

mod chart;
mod limits;

use axum::{extract::Query, response::Response};
use maud::{Markup, html};
use serde::Deserialize;
use tabwire_platform::clock::now_ms;
use tabwire_proto::audit::{CountCallsRequest, audit_client::AuditClient};

use self::chart::{Chart, Span};
use crate::{
    admin::Admin,
    failure::Result,
    layout,
    section::Section,
    view::{copyable, panel},
};

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Choice {
    span: String,
}

pub async fn show(admin: Admin, Query(choice): Query<Choice>) -> Response {
    let span = Span::ALL.iter().find(|span| span.key == choice.span).unwrap_or(&Span::ALL[0]);
    let calls = html! {
        nav.switch aria-label="Time span" {
            @for other in &Span::ALL {
                a href=(admin.link("/console", &[("span", other.key)]))
                    aria-current=[(other.key == span.key).then_some("true")] { (other.title) }
            }
        }
        // The rest of the page is of use without the audit service.
        @match count_calls(&admin, span).await {
            Ok(chart) => (chart),
            Err(failure) => p.note.warn { "The calls could not be counted. " (failure.message) },
        }
    };
    let body = html! {
        (panel("Connect", connecting(&admin)))
        (panel("Calls", calls))
        (panel("Limits", limits::describe(&admin.context.tenant.view)))
    };
    layout::page(&admin, None, "MCP clients call the tools of your live pages through this relay.", body)
}

async fn count_calls(admin: &Admin, span: &'static Span) -> Result<Chart> {
    let Span { period_ms, periods, .. } = *span;
    let since_ms = span.start_ms(now_ms());
    let request = CountCallsRequest { tenant: admin.tenant(), since_ms, period_ms, periods };
    let counted = AuditClient::new(admin.services.audit.clone()).count_calls(request).await?;
    Ok(Chart { span, since_ms, periods: counted.into_inner().periods })
}

fn connecting(Admin { context, .. }: &Admin) -> Markup {
    let socket = context.url("/page").replacen("http", "ws", 1);
    let snippet = format!(r#"<script src="/adapter/tabwire.js" data-relay="{socket}"></script>"#);
    html! {
        h3 { "An MCP client" }
        p.muted {
            "Give it this URL. It asks its user to sign in, or sends a "
            a href=(context.path(Section::Tokens.route())) { "bearer token" } "."
        }
        (copyable("the MCP URL", &context.url("/mcp")))
        h3 { "A page" }
        p.muted {
            "Serve the adapter's files from the page's own origin, never from the relay, and add this tag."
            @if context.tenant.view.requires_page_token { " Each page must also bring a page token." }
        }
        (copyable("the page snippet", &snippet))
        @if context.tenant.view.origins.is_empty() {
            p.note.warn {
                "No page can connect until you "
                a href=(context.path(Section::Origins.route())) { "allow its origin" } "."
            }
        }
    }
}
