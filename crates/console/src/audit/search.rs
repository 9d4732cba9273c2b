//! The audit log's page: a search form and its results.

use axum::extract::Query;
use maud::{Markup, html};
use tabwire_proto::{audit::Entry, auth::Member};

use super::{criteria::Criteria, evidence, records, service::newest};
use crate::{
    admin::Admin,
    failure::Result,
    layout,
    listing::Listed as _,
    view::{empty, field, panel},
};

const RECORDS_PER_PAGE: usize = 50;

pub async fn show(admin: Admin, Query(criteria): Query<Criteria>) -> Result {
    // The one past the page says that there are older records.
    let found =
        async { newest(&admin, criteria.filter()?, criteria.before, RECORDS_PER_PAGE + 1).await }.await;
    // They are only suggestions, so the search goes on without them.
    let members =
        Member::batch(&admin, &Default::default()).await.map(|batch| batch.items).unwrap_or_default();
    let body = html! {
        (panel("Search", form(&admin, &criteria, &members)))
        @if let Ok(entries) = &found { (results(&admin, &criteria, entries)) }
        (panel("Evidence", evidence::forms(&admin)))
    };
    let lead = "Every call, sign-in and change. Arguments and results are never recorded.";
    Ok(layout::page(&admin, found.as_ref().err(), lead, body))
}

fn form(admin: &Admin, criteria: &Criteria, members: &[Member]) -> Markup {
    let Criteria { user, page, tool, since, until, .. } = criteria;
    html! {
        form.fields role="search" action=(admin.home()) autocapitalize="none" spellcheck="false" {
            (field("User id", html! { input name="user" value=(user) list="members"; }))
            (field("Page id", html! { input name="page" value=(page); }))
            (field("Tool", html! { input name="tool" value=(tool); }))
            (field("From (UTC)", html! { input name="since" type="datetime-local" value=(since); }))
            (field("Before (UTC)", html! { input name="until" type="datetime-local" value=(until); }))
            div.actions.field {
                button.primary { "Search" }
                @if criteria.narrows() { a href=(admin.home()) { "Clear" } }
            }
            datalist #members { @for member in members { option value=(member.id) { (member.name) } } }
        }
    }
}

fn results(admin: &Admin, criteria: &Criteria, entries: &[Entry]) -> Markup {
    let (shown, older) = entries.split_at(entries.len().min(RECORDS_PER_PAGE));
    let older_than = if older.is_empty() { None } else { shown.last().map(|entry| entry.seq.to_string()) };
    let link =
        |route, before| admin.link(route, &[&criteria.parameters()[..], &[("before", before)]].concat());
    html! {
        section.panel {
            div.row {
                h2 { "Records" }
                @if !shown.is_empty() {
                    div.actions { a href=(link("/console/audit/export", "")) { "Export all matches as JSON Lines" } }
                }
            }
            @if shown.is_empty() {
                (empty("No record matches", html! { "Ids and tool names must match exactly, and times are in UTC." }))
            } @else {
                (records::table(admin, shown))
            }
        }
        @if criteria.before > 0 || older_than.is_some() {
            nav.pager aria-label="More records" {
                @if criteria.before > 0 { a href=(link("/console/audit", "")) { "Newest" } }
                @if let Some(seq) = &older_than { a rel="next" href=(link("/console/audit", seq)) { "Older" } }
            }
        }
    }
}
