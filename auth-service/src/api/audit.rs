//! The audit log, a page at a time.

use axum::{Json, extract::Query};
use jiff::Timestamp;
use serde::Deserialize;
use serde_json::{Value, json};
use tabwire_proto::audit::{Filter, ListRequest, audit_client::AuditClient};

use super::{backend::Backend, error::ApiError};

const DEFAULT_LIMIT: u32 = 100;
const MAX_LIMIT: u32 = 500;

/// A misspelt filter is refused, since ignoring it would give everyone's records.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Parameters {
    sub: Option<String>,
    page: String,
    tool: String,
    since: Option<String>,
    until: Option<String>,
    order: Order,
    cursor: u64,
    limit: Option<u32>,
}

#[derive(Default, Deserialize, PartialEq, Eq)]
#[serde(rename_all = "lowercase")]
enum Order {
    #[default]
    Oldest,
    Newest,
}

pub async fn list(backend: Backend, Query(given): Query<Parameters>) -> Result<Json<Value>, ApiError> {
    let limit = given.limit.unwrap_or(DEFAULT_LIMIT);
    if !(1..=MAX_LIMIT).contains(&limit) {
        return Err(ApiError::invalid(format!("`limit` is 1 to {MAX_LIMIT}.")));
    }
    let mut filter = Filter {
        page_id: given.page,
        tool: given.tool,
        since_ms: time_ms("since", given.since)?,
        until_ms: time_ms("until", given.until)?,
        ..Filter::default()
    };
    if let Some(sub) = &given.sub {
        filter.user_id = backend.user(sub).await?.to_string();
        // The log's filter trims an id, which would give another user's records, or everyone's.
        if filter.user_id.trim() != filter.user_id {
            return Err(ApiError::invalid("The log cannot be filtered by a sub with a space at either end."));
        }
    }
    let request = ListRequest {
        tenant: backend.tenant.to_string(),
        past_seq: given.cursor,
        filter: Some(filter),
        newest_first: given.order == Order::Newest,
        // One more shows whether another page follows.
        limit: limit + 1,
    };
    let exported =
        AuditClient::new(backend.components.store.audit.clone()).export(request).await?.into_inner();
    let mut records: Vec<Value> = exported.lines.lines().flat_map(serde_json::from_str).collect();
    let has_more = records.len() > limit as usize;
    records.truncate(limit as usize);
    let cursor = records.last().and_then(|last| last["seq"].as_u64()).unwrap_or(given.cursor);
    Ok(Json(json!({"records": records, "cursor": cursor, "hasMore": has_more})))
}

/// 0 is no limit.
fn time_ms(name: &str, given: Option<String>) -> Result<u64, ApiError> {
    let Some(text) = given else { return Ok(0) };
    // A query turns the + of an offset into a space, unless it is escaped.
    match text.parse::<Timestamp>().or_else(|_| text.replace(' ', "+").parse()) {
        Ok(time) => Ok(time.as_millisecond().max(1) as u64),
        Err(_) => Err(ApiError::invalid(format!("`{name}` is a time like 2026-01-31T14:00:00Z."))),
    }
}
