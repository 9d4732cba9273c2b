//! The audit log's page: a search form and its results.

use axum::{extract::Query, response::IntoResponse as _};
use maud::{Markup, html};
use tabwire_proto::audit::Entry;

use super::{criteria::Criteria, evidence, records, service::newest, subjects::Subjects};
use crate::{
    admin::Admin,
    failure::Result,
    layout,
    people::People,
    view::{empty, field, panel},
};

const RECORDS_PER_PAGE: usize = 50;

struct Found {
    subjects: Subjects,
    /// The one past the page says that there are older records.
    entries: Vec<Entry>,
    people: People,
}

pub async fn show(admin: Admin, Query(criteria): Query<Criteria>) -> Result {
    let page = |results| {
        let body = html! {
            (panel("Search", form(&admin, &criteria)))
            (results)
            (panel("Evidence", evidence::forms(&admin)))
        };
        layout::page(
            &admin,
            "Every call, sign-in and change. Arguments and results are never recorded.",
            body,
        )
    };
    match search(&admin, &criteria).await {
        Ok(found) => Ok(page(results(&admin, &criteria, &found))),
        // The form stays, so that they can correct it.
        Err(failure) if failure.status().is_client_error() => {
            Ok((failure.status(), page(layout::alert(&failure))).into_response())
        }
        Err(failure) => Err(failure),
    }
}

async fn search(admin: &Admin, criteria: &Criteria) -> Result<Found> {
    let subjects = Subjects::find(admin, &criteria.user).await?;
    let entries =
        newest(admin, criteria.filter(subjects.ids())?, criteria.before, RECORDS_PER_PAGE + 1).await?;
    let records = entries.iter().filter_map(|entry| entry.record.as_ref());
    let ids: Vec<&str> = records.flat_map(|record| [&*record.user_id, &*record.actor]).collect();
    let people = People::with_ids(admin, ids).await?;
    Ok(Found { subjects, entries, people })
}

fn form(admin: &Admin, criteria: &Criteria) -> Markup {
    let Criteria { user, page, tool, since, until, .. } = criteria;
    html! {
        form.fields role="search" action=(admin.home()) autocapitalize="none" spellcheck="false" {
            (field("Name, email or user id", html! { input name="user" value=(user); }))
            (field("Page id", html! { input name="page" value=(page); }))
            (field("Tool", html! { input name="tool" value=(tool); }))
            (field("From (UTC)", html! { input name="since" type="datetime-local" value=(since); }))
            (field("Before (UTC)", html! { input name="until" type="datetime-local" value=(until); }))
            div.actions.field {
                button.primary { "Search" }
                @if criteria.narrows() { a href=(admin.home()) { "Clear" } }
            }
        }
    }
}

fn results(admin: &Admin, criteria: &Criteria, Found { subjects, entries, people }: &Found) -> Markup {
    let (shown, older) = entries.split_at(entries.len().min(RECORDS_PER_PAGE));
    let older_than = if older.is_empty() { None } else { shown.last().map(|entry| entry.seq.to_string()) };
    let link =
        |route, before| admin.link(route, &[&criteria.parameters()[..], &[("before", before)]].concat());
    let of_one = |id: &str| {
        let parameters =
            criteria.parameters().map(|(name, value)| (name, if name == "user" { id } else { value }));
        admin.link("/console/audit", &parameters)
    };
    html! {
        section.panel {
            div.row {
                h2 { "Records" }
                @if !shown.is_empty() {
                    div.actions { a href=(link("/console/audit/export", "")) { "Export all matches as JSON Lines" } }
                }
            }
            (subjects.summary(of_one))
            @if shown.is_empty() {
                (empty("No record matches", html! { "Part of a name or an email is enough. Ids and tool names must match exactly, and times are in UTC." }))
            } @else {
                (records::table(admin, shown, people))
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
