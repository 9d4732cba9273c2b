//! The first page: how to connect, how busy the tenant is, and what limits it.

mod chart;
mod connecting;
mod limits;

use axum::{extract::Query, response::Response};
use maud::html;
use serde::Deserialize;
use tabwire_platform::clock::now_ms;
use tabwire_proto::audit::{CountCallsRequest, audit_client::AuditClient};

use self::chart::{Chart, Span};
pub use self::connecting::{DOWNLOAD, download};
use crate::{admin::Admin, failure::Result, layout, view::panel};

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
            Err(failure) => p.note.warn { "The calls could not be counted. " (failure.message) " " a href=(admin.context.path(&admin.here)) { "Reload" } },
        }
    };
    let body = html! {
        (panel("Connect", connecting::steps(&admin)))
        (panel("Calls", calls))
        (panel("Limits", limits::describe(&admin.context.tenant.view)))
    };
    layout::page(&admin, "MCP clients call the tools of your live pages through this relay.", body)
}

async fn count_calls(admin: &Admin, span: &'static Span) -> Result<Chart> {
    let Span { period_ms, periods, .. } = *span;
    let since_ms = span.start_ms(now_ms());
    let request = CountCallsRequest { tenant: admin.tenant(), since_ms, period_ms, periods };
    let counted = AuditClient::new(admin.services.audit.clone()).count_calls(request).await?;
    Ok(Chart { span, since_ms, periods: counted.into_inner().periods })
}
