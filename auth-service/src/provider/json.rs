//! A provider's JSON, read leniently.

use anyhow::{Context as _, Result, ensure};
use axum::http::{header, request};
use serde_json::{Map, Value};

use crate::fetch::Fetcher;

pub const MAX_ANSWER_BYTES: usize = 256 << 10;

pub type Claims = Map<String, Value>;

/// Empty if it is missing or not a string.
pub fn text<'a>(object: &'a Claims, name: &str) -> &'a str {
    object.get(name).and_then(Value::as_str).unwrap_or_default()
}

pub async fn get(fetcher: &Fetcher, request: request::Builder) -> Result<Claims> {
    let request = request.header(header::ACCEPT, "application/json").body(Vec::new())?;
    let response = fetcher.send(request, MAX_ANSWER_BYTES).await?;
    ensure!(response.status() == 200, "it answered {}", response.status());
    serde_json::from_slice(response.body()).ok().context("its answer is not a JSON object")
}
