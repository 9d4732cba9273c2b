//! What `/pair` and `/i` share: who asks for a seat, the wait for the tab, and the seat itself.

use std::time::Duration;

use axum::http::{HeaderName, header};
use maud::{Markup, html};
use tabwire_ids::PageId;
use tabwire_proto::{
    auth::Member,
    link::{Reason, Refusal},
    room::{Caller, Page},
};
use tabwire_rules::role_name;
use tabwire_tenancy::TenantContext;

/// The waiting page stays on the screen while its reload waits this long for the answer.
pub const LONG_POLL: Duration = Duration::from_secs(20);
pub const WAITING: &str = "Waiting for the tab";
pub const SEATED: &str = "You are in";

pub fn caller(context: &TenantContext, member: &Member) -> Caller {
    Caller { tenant: context.name().into(), user: Some(member.user()), client: None }
}

/// Keeps only what a code or a page id can hold, which needs no escaping in a URL.
pub fn sanitize(text: &str) -> String {
    text.chars()
        .filter(|character| character.is_ascii_alphanumeric() || "-_".contains(*character))
        .take(32)
        .collect()
}

/// For an id from a URL, a form or a cookie. An empty one is refused as any unknown page is.
pub fn page_id(text: &str) -> Result<PageId, Refusal> {
    Ok(PageId::parse(&sanitize(text)).ok_or(Reason::RequestDenied)?)
}

/// The header that has the browser ask `route` for the answer, and what it shows until then.
pub fn waiting(
    context: &TenantContext,
    route: &str,
    page_id: &PageId,
) -> ([(HeaderName, String); 1], Markup) {
    let again = format!("1; url={}?page={page_id}", context.path(route));
    let body = html! { p role="status" { "Your request is on the tab. The person there has a minute to let you in." } };
    ([(header::REFRESH, again)], body)
}

pub fn details(page: &Page) -> Markup {
    html! {
        dl {
            dt { "Page" } dd { bdi { (page.title) } }
            dt { "Site" } dd { (page.origin) }
            dt { "Your role" } dd { (role_name(page.role())) }
        }
        p.note.good role="status" { "Your MCP clients can use this page now. Ask one to list your pages." }
    }
}
